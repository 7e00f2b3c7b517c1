# An example that has never been queried. Check the address and the name with the provider.
reference: gemma-9b
base_url: https://api.studio.nebius.ai/v1
model: google/gemma-2-9b-it
key_variable: NEBIUS_API_KEY
