source: HuggingFaceTB/SmolLM2-135M-Instruct
billions: 0.135
