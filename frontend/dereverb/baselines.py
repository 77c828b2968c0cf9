"""Running the paper's rows C and D on a recording of any length and level."""

from collections.abc import Callable

import numpy as np

from frontend.dereverb.extrema import cluster_extrema
from frontend.dereverb.residual_weighting import weight_residual
from frontend.signal.stored import Waveform, in_stretches


def run_baseline(
    method: str,
    samples: Waveform,
    sampling_rate: int,
    align: Callable[[np.ndarray, float], np.ndarray],
) -> np.ndarray:
    """One channel, no louder than the input. `align` takes a stretch and its start in seconds."""

    def process(own: np.ndarray, first: int) -> np.ndarray:
        aligned = align(own, first / sampling_rate) if len(own) > 1 else own
        if method == "wavelet-extrema":
            return cluster_extrema(aligned, sampling_rate)
        return weight_residual(aligned.mean(0, keepdims=True), sampling_rate)

    return in_stretches(samples, sampling_rate, process)
