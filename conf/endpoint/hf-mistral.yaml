# An example that has never been queried. Check the address and the name with the provider.
reference: mistral-7b
base_url: https://router.huggingface.co/hf-inference/models/mistralai/Mistral-7B-Instruct-v0.3/v1
model: mistralai/Mistral-7B-Instruct-v0.3
key_variable: HF_TOKEN
