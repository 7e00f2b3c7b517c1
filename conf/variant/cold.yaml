# About what does so for its nf4 form: see cool.yaml.
temperature_factor: 0.75
