"""Tables, figures, the HTML page and the terminal summary of a run, from its folder alone."""
