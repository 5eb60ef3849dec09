"""Converts a network for pyAgrum, whose inference is independent of ours."""

from typing import Any

import numpy as np
import pyagrum

from mdrgen.network.model.network import Network


def to_pyagrum(network: Network) -> Any:
    """Build the same network through pyAgrum's API, which its file readers do not always do."""
    made = pyagrum.BayesNet()
    for variable in network:
        made.add(pyagrum.LabelizedVariable(variable.name, "", list(variable.states)))
    for variable in network:
        for parent in reversed(variable.parents):
            made.addArc(parent, variable.name)
        made.cpt(variable.name).fillWith(np.asarray(variable.table).ravel().tolist())
    return made
