"""One case as C, in each of the forms that the flash and cycle benchmarks compare."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np

from mdrgen.check.verify.agents import c_agents
from mdrgen.check.verify.measure import MeasuredCall, decide_call
from mdrgen.common.arrays import Floats, Ints
from mdrgen.network.problem.reference import grid_readings, tabulate
from mdrgen.program.settings import Settings
from mdrgen.project.build import Mote
from mdrgen.project.compiler import compile_deployment
from mdrgen.project.deployment import network_deployment
from mdrgen.project.output import write_output
from tests.common.networks import Case

SETTINGS = Settings()
MOST_LEAVES = 32_000
"""emlearn's nodes hold 16-bit indexes."""

FEATURE_STEP = 2
"""States reach emlearn doubled, because it truncates a threshold of 0.5 to 0."""


@dataclass(frozen=True, eq=False)
class Forms:
    """Builds each form on demand, in `folder`. All keep the default bound on every combination."""

    case: Case
    folder: Path

    def ours(self) -> tuple[Mote, MeasuredCall]:
        case, output = self.case, self.folder / "ours"
        event = f"{case.variable}={case.state}"
        build = compile_deployment(network_deployment(case.network, [event], case.sensors, "ours"))
        write_output(build, output)
        return build.motes[0], decide_call(c_agents(output, build)[0], output)

    def emlearn(self, method: str) -> MeasuredCall | None:
        """The smallest best-first tree within the bound, as "loadable" or "inline" C."""
        return self._best_first and emlearn_call(self._best_first, method, self.folder)

    def pruned(self) -> MeasuredCall:
        """scikit-learn's tree, cut wherever one byte serves all below: 6 bytes to a node."""
        tree, (low, high) = self._full_tree.tree_, self._ranges
        codes = np.rint((low + high) / 2 * SETTINGS.scale).astype(int)
        leaf = _error(codes / SETTINGS.scale, low, high) <= SETTINGS.bound
        inner = [] if leaf[0] else [0]
        for node in inner:  # The list grows as it is read.
            children = tree.children_left[node], tree.children_right[node]
            inner += [child for child in children if not leaf[child]]
        refs = codes.copy()
        refs[inner] = 256 + np.arange(len(inner))
        nodes = "".join(
            f"{{{tree.feature[n]}, {int(tree.threshold[n] / FEATURE_STEP)}, "
            f"{{{refs[tree.children_left[n]]}, {refs[tree.children_right[n]]}}}}},\n"
            for n in inner or [0]
        )
        code = f"""
            static const struct {{
                uint8_t sensor, most;
                uint{16 if refs.max() < 2**16 else 32}_t next[2];
            }} nodes[] = {{{nodes}}};
            static uint8_t predict(const int16_t *x) {{
                uint32_t at = {refs[0]};
                while (at >= 256) {{
                    at -= 256;
                    at = nodes[at].next[x[nodes[at].sensor] > nodes[at].most];
                }}
                return at;
            }}"""
        return self._call("pruned", code, "*(uint8_t *)mdr_out = predict(mdr_in);")

    def flat(self) -> MeasuredCall:
        """A byte for each combination of readings."""
        arities = self.case.problem(SETTINGS).arities
        codes = np.rint(self._reference[0] * SETTINGS.scale).astype(int)
        code = f"""
            static const uint8_t arities[] = {{{",".join(map(str, arities))}}};
            static const uint8_t codes[{prod(arities)}] = {{{",".join(map(str, codes))}}};
            static uint8_t predict(const int16_t *x) {{
                uint32_t at = 0;
                for (unsigned i = 0; i < sizeof arities; i++) at = at * arities[i] + x[i];
                return codes[at];
            }}"""
        return self._call("flat", code, "*(uint8_t *)mdr_out = predict(mdr_in);")

    def _call(self, name: str, code: str, statement: str) -> MeasuredCall:
        header = self.folder / f"{name}.h"
        header.write_text(code)
        return MeasuredCall(statement, len(self.case.sensors), 1, header)

    @cached_property
    def _reference(self) -> tuple[Floats, Ints]:
        """The posterior of every combination, and which combinations are possible."""
        reference = tabulate(self.case.problem(SETTINGS))
        return reference.posterior[:, 0], np.flatnonzero(reference.mass)

    @cached_property
    def _training(self) -> tuple[Ints, Floats]:
        posterior, rows = self._reference
        return FEATURE_STEP * grid_readings(self.case.problem(SETTINGS), rows), posterior[rows]

    def _fit(self, leaves: int) -> Any:
        from sklearn.tree import DecisionTreeRegressor

        return DecisionTreeRegressor(max_leaf_nodes=leaves, random_state=0).fit(*self._training)

    @cached_property
    def _full_tree(self) -> Any:
        """Grown best first, so its first 2k - 1 nodes are the tree of k leaves."""
        return self._fit(max(len(self._training[1]), 2))

    @cached_property
    def _ranges(self) -> tuple[Floats, Floats]:
        """The least and the greatest posterior under each node of the full tree."""
        tree, (features, posterior) = self._full_tree.tree_, self._training
        low, high = np.ones(tree.node_count), np.zeros(tree.node_count)
        ends = self._full_tree.apply(features)
        np.minimum.at(low, ends, posterior)
        np.maximum.at(high, ends, posterior)
        left, right = tree.children_left, tree.children_right
        for node in np.flatnonzero(left >= 0)[::-1]:
            low[node] = min(low[left[node]], low[right[node]])
            high[node] = max(high[left[node]], high[right[node]])
        return low, high

    @cached_property
    def _best_first(self) -> Any:
        tree = self._full_tree.tree_
        over = _error(tree.value[:, 0, 0], *self._ranges) > SETTINGS.bound
        # A prefix of the nodes keeps the bound once it holds the children of all that are over.
        needed = np.maximum.accumulate(np.where(over, tree.children_right, 0))
        last = np.arange(0, tree.node_count, 2)
        leaves = max(int(np.argmax(needed[last] <= last)) + 1, 2)
        return self._fit(leaves) if leaves <= MOST_LEAVES else None


def emlearn_call(model: Any, method: str, folder: Path) -> MeasuredCall:
    """Write a scikit-learn tree as emlearn's "loadable" or "inline" C, on int16 features."""
    with np.errstate():  # Importing emlearn makes numpy raise on every underflow.
        import emlearn

    header, features = folder / f"{method}.h", model.n_features_in_
    with patch("emlearn.trees.remove_duplicate_leaves", _remove_duplicate_leaves):
        header.write_text(emlearn.convert(model, method=method).save(name="model"))
    # Its headers include a libc's, of which the trees use only NAN.
    libc = folder / "libc"
    libc.mkdir(exist_ok=True)
    for name in ("math.h", "stdio.h", "stdlib.h"):
        (libc / name).write_text('#include <stddef.h>\n#define NAN __builtin_nanf("")\n')
    kind = "uint8_t" if hasattr(model, "classes_") else "float"
    statement = f"*({kind} *)mdr_out = model_predict(mdr_in, {features});"
    options = ("-I", emlearn.includedir, "-idirafter", str(libc), "-w")
    return MeasuredCall(statement, features, 1, header, (), options)


@contextmanager
def forms_of(case: Case) -> Iterator[Forms]:
    with TemporaryDirectory(prefix="mdrgen-") as folder:
        yield Forms(case, Path(folder))


def _error(answers: Floats, low: Floats, high: Floats) -> Floats:
    return np.maximum(high - answers, answers - low)


def _remove_duplicate_leaves(forest: Any) -> Any:
    """The result of emlearn's function of this name, whose quadratic search takes many minutes."""
    nodes, roots, leaves = forest
    refs = {leaf: -1 - index for index, leaf in enumerate(dict.fromkeys(leaves))}
    for node in nodes:
        node[2:] = [ref if ref >= 0 else refs[leaves[-1 - ref]] for ref in node[2:]]
    return nodes, roots, list(refs)
