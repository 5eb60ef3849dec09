"""The search that goes through every combination of readings: an optimal tree, then annealing."""
