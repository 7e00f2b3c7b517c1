train:
  file: bundled:training/terse.jsonl
stand_in: true
