"""Every scene of the contact table, at the default settings, over the range of sizes, headings, steps and masses."""

import re
import warnings

import pytest

import torsor as ts
from tests.support.contact_table import CONDITIONS, ROWS

HULL_WARNING = re.compile("concave|hull|overlap at the start")  # which the meshes of real robots deserve


@pytest.mark.parametrize("conditions", CONDITIONS, ids=str)
@pytest.mark.parametrize("row", ROWS)
def test_scene_holds_without_a_warning(row, conditions):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ts.TorsorWarning)
        trial = ROWS[row](conditions)
        if trial.may_jam:
            warnings.filterwarnings("ignore", "the contact solver did not converge")
        run = trial.simulate()
    faults = [str(measure) for measure in trial.measures(run) if not measure.holds]
    faults += [str(warning.message) for warning in caught if not HULL_WARNING.search(str(warning.message))]
    assert not faults, "; ".join(faults)
