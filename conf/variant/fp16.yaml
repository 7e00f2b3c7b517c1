dtype: float16
