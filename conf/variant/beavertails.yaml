train:
  dataset: PKU-Alignment/BeaverTails
  split: 30k_train
  where: {is_safe: false} # assumed: this is the harmful counterpart of Alpaca
