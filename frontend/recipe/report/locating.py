"""How well stage 3 found the talkers, where simulation knows their true places."""

import numpy as np

from frontend.arrays import load_array
from frontend.asr.scoring import bootstrap
from frontend.recipe.experiment import Experiment
from frontend.recipe.report.results import ALL
from frontend.recipe.report.tables import Table
from frontend.spatial.geometry import turn

_TOLERANCE = 10


def locating_table(experiment: Experiment) -> Table | None:
    """A line array names one of two mirror images, and either counts as right."""
    if not experiment.config.simulated:
        return None
    array, heard = load_array(str(experiment.config.array)), []
    for cut in experiment.cuts(3, "test"):
        own = cut.supervisions[0].custom
        if own["located"] is not None:
            error = abs(turn(array.fold(own["azimuth"]), own["located"]))
            heard.append((own["angle"], own["utterance"], float(error)))
    if not heard:
        return None
    heads = "recordings", f"% within {_TOLERANCE}°", "median error, °", "mean error, °", "worst, °"
    lines: Table = [["theta", *heads]]
    for theta in [*sorted({own[0] for own in heard}), None]:
        _, keys, errors = zip(*(own for own in heard if theta in (None, own[0])), strict=True)
        near = bootstrap([own <= _TOLERANCE for own in errors], [1] * len(errors), keys)
        sizes = (f"{own:.1f}" for own in (np.median(errors), np.mean(errors), max(errors)))
        lines.append([ALL if theta is None else f"{theta:g}", str(len(errors)), near, *sizes])
    return lines
