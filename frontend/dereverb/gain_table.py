"""Looking up the gains of equation 14.

A table is `(template, band, knot)` log amplitude. Knots are spread evenly over an utterance. The
last template is the back-off: it is the same at every knot, and serves all other durations.
"""

import numpy as np

from frontend.signal.bands import triangles

TEMPLATE_EDGES = np.array([0.5, 2, 4, 8, 16, 32])
BACK_OFF = len(TEMPLATE_EDGES) - 1
KNOTS = 32


def template(duration: float) -> int:
    index = int(np.searchsorted(TEMPLATE_EDGES, duration, side="right")) - 1
    return index if index >= 0 else BACK_OFF


def knot_weights(frames: int) -> np.ndarray:
    """`(frame, knot)`."""
    return triangles(np.linspace(0, KNOTS - 1, frames), np.arange(KNOTS))


def frame_gains(table: np.ndarray, duration: float, frames: int) -> np.ndarray:
    """`(band, frame)` amplitude gains, or a single column where they do not vary."""
    index = template(duration)
    return np.exp(
        table[index, :, :1] if index == BACK_OFF else table[index] @ knot_weights(frames).T
    )
