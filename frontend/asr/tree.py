"""Tying the states of phones in context, by a decision tree for each state of each phone.

A *tying* is `(left phone, phone, right phone, position)`, and holds the index of a tied state.
Phone 0 is silence, which does not depend on its neighbours.
"""

import heapq
from dataclasses import dataclass, field

import numpy as np
from scipy.cluster import hierarchy

from frontend.asr.hmm import STATES_PER_PHONE

_LEAST_FRAMES = 100
_VARIANCE_FLOOR = 0.01


def phone_starts(states: np.ndarray) -> np.ndarray:
    """Whether each frame of an alignment is the first of a phone."""
    return (np.diff(states, prepend=-1) != 0) & (states % STATES_PER_PHONE == 0)


def contexts(states: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each frame of an alignment, its index into a tying."""
    starts = phone_starts(states)
    phones, visit = np.pad(states[starts] // STATES_PER_PHONE, 1), starts.cumsum()
    return phones[visit - 1], phones[visit], phones[visit + 1], states % STATES_PER_PHONE


@dataclass(frozen=True)
class Statistics:
    """The summed `moments` of the frames in each of `contexts`, which are rows of four indices."""

    contexts: np.ndarray
    sums: np.ndarray

    @staticmethod
    def pooled(parts: "list[Statistics]") -> "Statistics":
        rows = np.concatenate([part.contexts for part in parts])
        distinct, owners = np.unique(rows, axis=0, return_inverse=True)
        sums = np.zeros((len(distinct), parts[0].sums.shape[1]))
        np.add.at(sums, owners.ravel(), np.concatenate([part.sums for part in parts]))
        return Statistics(distinct, sums)


def _fit(sums: np.ndarray, floor: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    means, squares = np.split(sums[..., 1:] / sums[..., :1].clip(1), 2, axis=-1)
    return means, np.maximum(squares - means**2, floor)


def _questions(statistics: Statistics, phones: int, variance: np.ndarray) -> np.ndarray:
    """`(question, phone)`: each cluster of phones that sound alike, down to single ones."""
    sums = np.zeros((phones, STATES_PER_PHONE, statistics.sums.shape[1]))
    np.add.at(sums, (statistics.contexts[:, 1], statistics.contexts[:, 3]), statistics.sums)
    points = (_fit(sums, 0)[0] / np.sqrt(variance)).reshape(phones, -1)
    sets = list(np.eye(phones, dtype=bool))
    for first, second in hierarchy.linkage(points, "ward")[:, :2].astype(int):
        sets.append(sets[first] | sets[second])
    return np.array(sets[:-1])


@dataclass(order=True)
class _Leaf:
    """`sides` is `(left or right, phone)`: the neighbours that lead here. `rows` were seen."""

    loss: float
    phone: int
    position: int
    sides: np.ndarray = field(compare=False)
    rows: np.ndarray = field(compare=False)
    side: int = field(compare=False)
    question: int = field(compare=False)


def grow_tree(statistics: Statistics, phones: int, states: int) -> np.ndarray:
    """A tying with up to `states`. Each split is the one that raises the likelihood most."""
    variance = _fit(statistics.sums.sum(0), 1e-6)[1]
    questions, neighbours = _questions(statistics, phones, variance), statistics.contexts[:, [0, 2]]

    def cost(sums: np.ndarray) -> np.ndarray:
        return sums[..., 0] * np.log(_fit(sums, _VARIANCE_FLOOR * variance)[1]).sum(-1)

    def leaf(phone: int, position: int, sides: np.ndarray, rows: np.ndarray) -> _Leaf:
        sums = statistics.sums[rows]
        yes = np.stack([questions[:, own] @ sums for own in neighbours[rows].T])
        no = sums.sum(0) - yes
        allowed = (np.minimum(yes, no)[..., 0] >= _LEAST_FRAMES) & (phone > 0)
        losses = np.where(allowed, cost(yes) + cost(no) - cost(sums.sum(0)), 0)
        side, question = divmod(int(losses.argmin()), len(questions))
        return _Leaf(float(losses.min()), phone, position, sides, rows, side, question)

    owners = statistics.contexts[:, 1] * STATES_PER_PHONE + statistics.contexts[:, 3]
    leaves = sorted(
        leaf(*divmod(k, STATES_PER_PHONE), np.ones((2, phones), bool), np.flatnonzero(owners == k))
        for k in range(phones * STATES_PER_PHONE)
    )
    while len(leaves) < states and leaves[0].loss < 0:
        old = heapq.heappop(leaves)
        for answer in (questions[old.question], ~questions[old.question]):
            sides, rows = old.sides.copy(), old.rows[answer[neighbours[old.rows, old.side]]]
            sides[old.side] &= answer
            heapq.heappush(leaves, leaf(old.phone, old.position, sides, rows))
    tying = np.zeros((phones, phones, phones, STATES_PER_PHONE), np.int32)
    for index, own in enumerate(leaves):
        tying[:, own.phone, :, own.position][np.outer(*own.sides)] = index
    return tying
