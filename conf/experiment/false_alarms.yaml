description: How often the default verdict's tests reject an honest provider, on a large pool.
variants: [honest]
more_tests: [pit]
pool: {prompts: 400, responses: 16, references: 36}
