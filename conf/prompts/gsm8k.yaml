# GSM8K's test questions (Cobbe et al., 2021). `make gsm8k_test.jsonl` fetches the first 500.
file: gsm8k_test.jsonl
