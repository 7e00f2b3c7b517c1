# An example that has never been queried. Check the address and the name with the provider.
reference: llama-3b
base_url: https://api.novita.ai/v3/openai
model: meta-llama/llama-3.2-3b-instruct
key_variable: NOVITA_API_KEY
