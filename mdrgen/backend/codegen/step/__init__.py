"""`NAME_step`: an agent's diagram as C that goes from raw values to the answer.

It has three forms, and an agent gets the smallest: `branches` are plain `if` statements,
`comparisons` are rows of thresholds with a short loop, and `converter` feeds the table's walker.
"""
