"""The first front end: from a Bayesian network to a program, with a proof of its promise."""
