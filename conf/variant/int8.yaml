quantization: int8
dtype: bfloat16
