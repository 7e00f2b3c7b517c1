description: How power depends on the queries, references, level, temperature and response length.
variants: [nf4]
sweep:
  n: [8, 16, 40]
  m: [2, 5, 10]
  alpha: [0.01, 0.1]
  temperature: [1.0]
  max_new_tokens: [10]
