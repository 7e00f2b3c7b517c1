# Far cooler, though not enough to do that for nf4: see cool.yaml.
temperature_factor: 0.75
