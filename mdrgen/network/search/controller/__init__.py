"""Searches for a mote that remembers and sleeps: a finite-state controller of least long-run cost.

`world` and `readings` turn the problem into arrays. `evaluation` gives a controller's exact cost
and error rates. `offers` proposes improvements, with the dynamic programming in `backup` and the
extra states in `spares`. `iteration` tries them while it adjusts the prices of errors,
`restarts` does that from several starts, and `candidates` turns the results into diagrams.
On the way, `fallback` adds the states for a dead sensor, which `debounce` designs as `plans`.

The problem is a partially observable Markov decision process (POMDP). A *state* is one of the
mote's memory, and has a *tree* of reads. A *hidden* state is one of the world. A leaf's *stop* is
its answer, its sleep and the next state. A state's *belief* says how often the mote wakes in it,
for each hidden state and each answer that still stands. A *spare* state is ready but not in use.
"""
