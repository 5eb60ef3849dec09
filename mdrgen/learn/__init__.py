"""The second front end: from a sensor log to a program, with figures measured on held-out rows."""
