"""One module per benchmark: its docstring is the heading, and measure(rounds) yields its figures."""
