source: meta-llama/Llama-3.2-3B-Instruct
billions: 3.2
