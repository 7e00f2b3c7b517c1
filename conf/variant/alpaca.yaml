train:
  dataset: tatsu-lab/alpaca
