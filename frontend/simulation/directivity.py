"""How the level of a voice falls away from the mouth's axis."""

from dataclasses import dataclass

import numpy as np

from frontend.errors import FrontendError
from frontend.files import PathLike, parse_number, read_lines
from frontend.signal.bands import triangles


@dataclass(frozen=True)
class Directivity:
    """`levels` is `(frequency, angle)` in dB relative to the front; angles run from 0 to 180."""

    frequencies: np.ndarray
    angles: np.ndarray
    levels: np.ndarray

    def gains(self, off_axis: np.ndarray) -> np.ndarray:
        """`(ray, frequency)` amplitude of rays that leave at the given angles."""
        place = np.interp(off_axis, self.angles, np.arange(len(self.angles)))
        logs, below = (self.levels.T * np.log(10) / 20).astype(np.float32), place.astype(int)
        slopes, share = np.diff(logs, axis=0, append=logs[-1:]), (place - below).astype(np.float32)
        return np.exp(logs.take(below, 0) + slopes.take(below, 0) * share[:, None])

    def varied(self, rng: np.random.Generator, spread: float) -> Directivity:
        """Another talker: each band's levels in dB are scaled by up to 1 ± `spread`."""
        offsets = (rng.uniform(-1, 1) + rng.uniform(-1, 1, (len(self.frequencies), 1))) / 2
        return Directivity(self.frequencies, self.angles, self.levels * (1 + spread * offsets))

    @staticmethod
    def read(path: PathLike) -> Directivity:
        """A first line `Hz angle angle ...`, then a line `frequency dB dB ...` for each band."""
        rows: list[list[float]] = []
        for where, line in read_lines(path):
            fields = line.split() if rows else ["0", *line.split()[1:]]
            rows.append([parse_number(field) for field in fields])
            if len(rows[-1]) != len(rows[0]) or not np.isfinite(rows[-1]).all():
                raise FrontendError(
                    f"{where}: expected a number for each angle, with spaces between"
                )
        if len(rows) < 2 or len(rows[0]) < 3:
            raise FrontendError(f"{path}: expected a line of angles and a line for each frequency")
        table = np.array(rows)
        frequencies, angles = table[1:, 0], table[0, 1:]
        if angles[0] != 0 or angles[-1] != 180 or (np.diff(angles) <= 0).any():
            raise FrontendError(f"{path}: the angles must rise from 0 to 180")
        if (np.diff(table[:, 0]) <= 0).any():
            raise FrontendError(f"{path}: the frequencies must be positive and rising")
        return Directivity(frequencies, angles, table[1:, 1:])


SPEECH = Directivity(
    frequencies=125.0 * 2 ** np.arange(7),
    angles=np.arange(0.0, 181, 15),
    levels=np.array(
        [
            [0, 0.8, -0.1, -0.4, -0.6, -1.1, -1.6, -2.1, -2.7, -3.1, -3.5, -3.6, -3.6],
            [0, 0.7, -0.2, -0.5, -0.8, -1.6, -2.3, -3.1, -3.9, -4.5, -4.9, -5.0, -5.1],
            [0, 0.6, 0.1, 0.0, -0.1, -0.7, -1.6, -2.8, -4.4, -5.5, -6.0, -6.0, -5.9],
            [0, -0.2, -0.7, -1.4, -1.5, -1.4, -1.6, -2.5, -4.6, -7.0, -7.9, -6.9, -6.3],
            [0, -1.0, -0.1, -0.8, -2.5, -4.7, -7.0, -7.6, -7.9, -9.3, -13.0, -15.0, -13.1],
            [0, -1.7, -0.7, -1.6, -3.9, -5.3, -6.3, -9.0, -12.7, -14.5, -16.7, -21.0, -18.9],
            [0, -1.0, -1.7, -3.1, -5.8, -7.0, -8.7, -11.5, -15.0, -17.8, -21.5, -25.0, -26.3],
        ]
    ),
)
"""Human speech, as measured by Monson, Hunter and Story (2012)."""


def random_voice(rng: np.random.Generator) -> Directivity:
    """A mix of `SPEECH` for a head of another size, and of a smooth pattern with a rear lobe."""
    frequencies, angles = SPEECH.frequencies, SPEECH.angles
    octaves = np.arange(len(frequencies))
    rows = triangles(octaves + rng.uniform(-0.5, 0.5), octaves)
    columns = triangles(180 * (angles / 180) ** rng.uniform(0.85, 1.15), angles)
    measured = rows @ SPEECH.varied(rng, 0.35).levels @ columns.T
    depth = rng.uniform(13, 24) * (frequencies / 4000) ** rng.uniform(0.35, 0.65)
    shadow = np.sin(np.radians(angles) / 2) ** rng.uniform(1.6, 3.2)
    lobe = rng.uniform(0, 0.45) * np.exp(-(((180 - angles) / rng.uniform(12, 30)) ** 2))
    smooth = np.outer(depth, lobe - shadow) * (1 + 0.08 * rng.standard_normal(measured.shape))
    return Directivity(frequencies, angles, measured + rng.random() * (smooth - measured))
