# An example that has never been queried. Check the address and the name with the provider.
reference: llama-3b
base_url: https://api.studio.nebius.ai/v1
model: meta-llama/Llama-3.2-3B-Instruct
key_variable: NEBIUS_API_KEY
