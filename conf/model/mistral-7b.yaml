source: mistralai/Mistral-7B-Instruct-v0.3
billions: 7.2
