quantization: nf4
dtype: bfloat16
