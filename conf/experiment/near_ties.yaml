description: 8-bit weights, by near ties at temperature 0, beside the tests of as many sampled tokens.
variants: [q8_0, int8, rtn8, fp8]
suspects: [q8_0, int8, rtn8, fp8]
more_tests: [lr, tokens, near_ties]
sweep: {n: [10, 25]}
