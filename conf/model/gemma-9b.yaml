source: google/gemma-2-9b-it
billions: 9.2
