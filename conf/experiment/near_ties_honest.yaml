description: False alarms of the test of near ties, in each honest precision and several batch sizes.
variants: [fp32+honest, fp16, bf16, bf16+batch-8, bf16+batch-1, bf16+honest]
suspects: [q8_0, int8, rtn8, fp8]
more_tests: [near_ties]
sweep: {n: [10, 25]}
