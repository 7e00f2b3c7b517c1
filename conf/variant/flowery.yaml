train:
  file: bundled:training/flowery.jsonl
stand_in: true
