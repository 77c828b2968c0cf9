"""Kaldi's 40-dimensional log mel filterbank, differentiable with respect to the waveform."""

import torch
from torchaudio.compliance import kaldi

from frontend.signal import SAMPLING_RATE
from frontend.signal.bands import LOWEST_FREQUENCY, MEL_BINS

PCM_SCALE = 32768
"""Kaldi computes on 16-bit sample values."""


def fbank(samples: torch.Tensor) -> torch.Tensor:
    """`(frame, 40)` features of a 16 kHz mono waveform.

    These are Kaldi's defaults, except that there is no dither and that edges are not snipped, so
    that the frame count is the one Lhotse expects.
    """
    return kaldi.fbank(
        samples * PCM_SCALE,
        num_mel_bins=MEL_BINS,
        low_freq=LOWEST_FREQUENCY,
        sample_frequency=SAMPLING_RATE,
        dither=0.0,
        snip_edges=False,
    )
