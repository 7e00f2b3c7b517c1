quantization: fp4
dtype: bfloat16
