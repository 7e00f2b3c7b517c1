base_url: http://127.0.0.1:8471/v1
model: HuggingFaceTB/SmolLM2-135M-Instruct
