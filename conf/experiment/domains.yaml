description: Quantization, audited with code and maths prompts.
variants: [nf4]
prompts: [code, maths]
