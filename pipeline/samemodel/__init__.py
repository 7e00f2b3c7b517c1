"""Black-box tests of which language model you were served, and where a model came from."""
