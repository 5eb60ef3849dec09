"""The folder that `fit` writes, and `fit --deployment`, which learns a given model's numbers."""
