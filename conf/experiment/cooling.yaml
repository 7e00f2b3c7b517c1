description: A provider who lowers the temperature to hide a substitute.
variants: [int8+cool, nf4+cold]
more_tests: [combined, lr]
