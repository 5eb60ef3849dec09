"""Random models through the whole pipeline and the real C, against brute force."""

import pytest

from mdrgen.check.verify import verify_output
from mdrgen.check.verify.agents import AGENTS_PER_FILE
from mdrgen.common.errors import CheckError
from mdrgen.project.output import read_output
from tests.common.stress import BATCH, outcomes
from tests.verify.deployments import edit


@pytest.mark.slow
def test_random_agents_keep_their_promises_and_each_ones_own_c_is_run(tmp_path):
    found = dict(outcomes(range(BATCH, 2 * BATCH), tmp_path))
    assert set(found.values()) == {"kept", "rightly refused"}, found

    folder = tmp_path / "out"
    assert len(read_output(folder).motes) > AGENTS_PER_FILE, "so that sources are compiled together"
    last = [name for name, outcome in found.items() if outcome == "kept"][-1]
    walker = '#include "mdr_walker.h"'
    edit(folder / f"{last}.c", walker, f"#define MDR_OK 3\n{walker}")
    with pytest.raises(CheckError):
        verify_output(folder)
