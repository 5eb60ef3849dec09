"""What a mote does, in one small form that knows nothing of networks, logs or C.

The network search and `fit` each produce a `Program`. Everything after them takes that program and
its evidence: the proof from a model, or the measurement on a log.
"""
