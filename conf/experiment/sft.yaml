description: The reference after each epoch of LoRA fine-tuning.
variants: [terse, flowery]
