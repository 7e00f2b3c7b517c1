# About what brings the mean rank of SmolLM2-135M-Instruct's int8 form back to a half.
temperature_factor: 0.95
