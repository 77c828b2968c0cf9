"""Randomness that does not depend on the order of work, or on the number of jobs."""

import hashlib

import numpy as np


def random_source(*keys: object) -> np.random.Generator:
    """Draws that depend on `keys` alone."""
    return np.random.default_rng(list(hashlib.sha256(repr(keys).encode()).digest()))
