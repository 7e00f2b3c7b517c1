description: The provider's quantizer is not among the suspects.
variants: [fp4, rtn8]
more_tests: [combined, lr]
