"""The checks that need a model: that a table keeps the promise which its certificate states."""
