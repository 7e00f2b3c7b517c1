source: distilbert/distilgpt2
billions: 0.082
