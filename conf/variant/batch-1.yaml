# One prompt at a time, as a quiet server answers.
batch_size: 1
