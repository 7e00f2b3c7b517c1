source: HuggingFaceTB/SmolLM3-3B
billions: 3.08
