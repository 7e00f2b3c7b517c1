description: How well each of five scores tells a 4-bit model from the reference.
family: score_selection
variants: [nf4]
