# An example that has never been queried. Check the address and the name with the provider.
reference: mistral-7b
base_url: https://api.novita.ai/v3/openai
model: mistralai/mistral-7b-instruct
key_variable: NOVITA_API_KEY
