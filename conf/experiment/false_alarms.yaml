description: How often the default verdict's tests reject an honest provider.
variants: [honest]
more_tests: [pit]
