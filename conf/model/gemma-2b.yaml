source: google/gemma-2-2b-it
billions: 2.6
