description: The reference against its quantized forms, with an honest control.
variants: [honest, int8, nf4]
