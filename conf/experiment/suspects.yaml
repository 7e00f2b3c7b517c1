description: Our tests beside the paper's, on honest providers in three precisions and on the suspected quantizers.
variants: [honest, bf16+honest, fp16, int8, nf4]
more_tests: [combined, lr]
