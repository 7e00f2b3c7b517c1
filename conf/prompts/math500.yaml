dataset: HuggingFaceH4/MATH-500
split: test
column: problem
