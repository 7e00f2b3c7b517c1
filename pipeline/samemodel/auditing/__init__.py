"""One audit, from a file or an endpoint to its verdict. `audit.py` takes the steps in order:

settings -> gather (saved, endpoint) -> score (reference or trusted) -> screen -> test -> explain -> verdict

`judge` takes them from the scores on, `series` does so day after day, and `tokens` needs no references.
"""
