temperature_factor: 0.97
