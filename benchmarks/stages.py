"""The default chain with one thing taken away or added. Each takes a model and a recording."""

from unittest.mock import patch

import numpy as np
from common import RATE

from frontend import Frontend, chain


def _patched(owner, name, substitute):
    def run(model, recording):
        with patch.object(owner, name, substitute):
            return Frontend(recording.array, model).enhance(recording.samples, RATE)

    return run


ABLATIONS = {
    "told theta": lambda model, r: Frontend(r.array, model).enhance(r.samples, RATE, r.theta),
    "theta unknown": lambda model, r: Frontend(r.array, model).enhance(r.samples, RATE, "unknown"),
    "no WPE": _patched(chain, "wpe", lambda spectrum, *_: spectrum),
    "no beam": _patched(chain.Stretch, "beam", lambda _, spectrum, __: spectrum[:, 0]),
    "no localiser": lambda model, r: Frontend(None, model).enhance(r.samples, RATE),
    "no learned stage": _patched(chain.Estimator, "gains", lambda _, x, *__: np.ones_like(x[0])),
}
