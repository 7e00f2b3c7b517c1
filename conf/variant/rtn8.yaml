quantization: rtn8
dtype: bfloat16
