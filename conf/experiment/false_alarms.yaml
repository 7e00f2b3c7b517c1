description: How often the default verdict's tests reject an honest provider, on a large pool.
variants: [honest]
more_tests: [pit]
pool: {prompts: 200, responses: 10, references: 30}
