"""Kaldi's 40-dimensional log mel filterbank, differentiable with respect to the waveform."""

from typing import Any

import torch
from torchaudio.compliance import kaldi

from frontend.signal import SAMPLING_RATE
from frontend.signal.bands import LOWEST_FREQUENCY, MEL_BINS

PCM_SCALE = 32768
"""Kaldi computes on 16-bit sample values."""

OPTIONS = {"num_mel_bins": MEL_BINS, "dither": 0.0, "snip_edges": False}
"""All else is Kaldi's default. Edges are not snipped, so the frames are those Lhotse expects."""


def fbank(samples: torch.Tensor, **options: Any) -> torch.Tensor:
    """`(frame, 40)` features of a 16 kHz mono waveform, unless Kaldi's `options` say otherwise."""
    settings = OPTIONS | {"low_freq": LOWEST_FREQUENCY, "sample_frequency": SAMPLING_RATE} | options
    return kaldi.fbank(samples * PCM_SCALE, **settings)
