"""The image sources of a shoebox room.

They are pyroomacoustics', in its order. It builds every image, of which most are then passed over.
"""

from dataclasses import dataclass

import numpy as np

from frontend.spatial.geometry import SPEED_OF_SOUND

_JITTER = 0.08
_IMAGES_PER_SECOND = 30_000


@dataclass(frozen=True)
class Images:
    """Row 0 is the source itself. `mirrors` is -1 on each axis along which an image is flipped."""

    positions: np.ndarray
    mirrors: np.ndarray
    orders: np.ndarray
    weights: np.ndarray


def image_sources(
    size: np.ndarray,
    source: np.ndarray,
    centre: np.ndarray,
    reach: float,
    order: int,
    rng: np.random.Generator,
) -> Images:
    """The images within `reach` metres of `centre`, jittered against sweeping echoes.

    Where they come far denser than samples, a random share stands in for all at equal energy.
    """
    steps = np.arange(-order, order + 1, dtype=np.int16)
    sides, start = (own.astype(np.float32)[:, None] for own in (size, source))
    places = steps * sides + np.where(steps % 2, sides - start, start)
    x, y, z = (places - centre.astype(np.float32)[:, None]) ** 2
    # The images of up to `order` form a run along x, for each z and y.
    spare = order - np.add.outer(abs(steps), abs(steps))
    layers, rows = np.nonzero(spare >= 0)
    counts = 2 * spare[layers, rows].astype(int) + 1
    ends = counts.cumsum()
    columns = np.arange(ends[-1]) + (order - ends + counts // 2 + 1).repeat(counts)
    distance = np.sqrt(x.take(columns) + y[rows].repeat(counts) + z[layers].repeat(counts))

    density = 4 * np.pi * distance**2 * SPEED_OF_SOUND / float(size.prod())
    chance = np.minimum(1, _IMAGES_PER_SECOND / density)
    kept = np.flatnonzero((distance < reach) & (rng.random(len(chance)) < chance))
    runs = np.arange(len(counts), dtype=np.int16).repeat(counts)[kept]
    cells = np.stack([columns[kept], rows[runs], layers[runs]])
    orders = abs(steps)[cells].sum(0, np.int16)
    rising = np.argsort(orders, kind="stable")
    cells, jitter = cells.take(rising, 1), rng.uniform(-_JITTER, _JITTER, (len(kept), 3))
    jitter[0] = 0
    return Images(
        positions=np.take_along_axis(places, cells, 1).T + jitter,
        mirrors=(1.0 - 2 * (steps % 2))[cells.T],
        orders=orders[rising],
        weights=chance[kept[rising]] ** -0.5,
    )
