temperature_factor: 0.75
