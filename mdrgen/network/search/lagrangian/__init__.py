"""The search for `errors` and `accuracy`: put a price on errors, and tune it until the limits hold.

This is Lagrangian relaxation. At fixed prices the best tree follows from dynamic programming
(`policy`) over the readings explored so far (`graph`). The search (`search`) alternates between
tuning the prices (`prices`) and exploring further, either exactly (`all_trees`) or by a heuristic
(`greedy`). An integer program then picks one diagram that keeps the limits (`rounding`), and branch
and bound proves how near the least cost it is (`branching`).

An *option* is the choice to read one more sensor at a node of the graph. A *policy* has an option
or an answer for every node. Its *value* is its expected cost plus the price of its errors. A
choice's *regret* is how much it adds to the best value. A *floor* is a proved lower bound on cost.
"""
