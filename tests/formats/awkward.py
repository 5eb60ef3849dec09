"""A network whose names and states are awkward for BIF readers."""

import numpy as np

from mdrgen.network.model.network import Network, Variable

NAMES = [
    *("hears(ann,lab)", "hears_ann_lab", "hears_ann_lab_2", "t(a_b,c)", "t(a,b_c)", "Heat", "heat"),
    *("table", "table1", "stable.e", "default-2", "variable", "my_probability", "property"),
    *("0", "1e5", "2nd", "é", "温度", "湿度", "very low", 'a"; } */ // \\\n%41=', " x", "-"),
]
STATES = [
    ("<5", "5-12", "12+", ">=7.5", "<=5"),
    ("very low", "very_low", "é", "e", "a/b"),
    ("3", "1", "7", "-1", "007", "1.5", "1e5"),
    ("table", "default", "table1", "type", "variable"),
    ("'(-inf-20.045]'", "(0,5]", 'a"; } */ // \\\n%41=', "温", "湿", "A", "a"),
]


def awkward_network():
    rng = np.random.default_rng(0)
    variables = []
    for index, name in enumerate(NAMES):
        states, parents = STATES[index % len(STATES)], variables[-1:-3:-1]
        table = rng.dirichlet([0.3] * len(states), [len(parent.states) for parent in parents])
        variables.append(Variable(name, states, tuple(p.name for p in parents), table))
    return Network.of(variables)


def assert_same_but_for_names(found, expected, tolerance):
    renamed = dict(zip(expected.names(), found.names(), strict=True))
    for variable in expected:
        other = found[renamed[variable.name]]
        parents = [renamed[parent] for parent in variable.parents]
        axes = [*map(other.parents.index, parents), len(other.parents)]
        np.testing.assert_allclose(other.table.transpose(axes), variable.table, atol=tolerance)
