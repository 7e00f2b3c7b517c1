description: Another model served under the reference's name.
references: [smollm2-135m-instruct, distilgpt2]
variants: [smollm2-135m-instruct, smollm2-360m-instruct, distilgpt2]
