source: HuggingFaceTB/SmolLM2-360M-Instruct
billions: 0.362
