"""What counts as audio."""

import numpy as np

from frontend.errors import FrontendError

MAX_CHANNELS = 64
RATES = (8000, 192000)
MAX_SAMPLES = 2**31
"""Over all channels: 37 hours of one channel at 16 kHz, or 4.6 hours of eight."""


def check_size(channels: int, length: int) -> None:
    if not 1 <= channels <= MAX_CHANNELS:
        raise FrontendError(
            f"the audio has {channels} channels, not 1 to {MAX_CHANNELS}; "
            "in Python, its shape must be (channel, sample)"
        )
    if channels * length > MAX_SAMPLES:
        raise FrontendError(f"the audio has over {MAX_SAMPLES:,} samples in all: split it")


def check_rate(sampling_rate: int) -> None:
    if not RATES[0] <= sampling_rate <= RATES[1]:
        raise FrontendError(
            f"the sampling rate is {sampling_rate} Hz, not {RATES[0]} to {RATES[1]}"
        )


def check_audio(samples: np.ndarray, sampling_rate: int) -> np.ndarray:
    """`samples` as a float32 waveform, if they can be one."""
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "if":
        raise FrontendError(
            "audio must be real, signed and of shape (sample,) or (channel, sample)"
        )
    check_rate(sampling_rate)
    samples = np.atleast_2d(samples)
    check_size(*samples.shape)
    samples = samples.astype(np.float32, copy=False)
    if not np.isfinite([samples.min(initial=0), samples.max(initial=0)]).all():
        raise FrontendError("the audio holds NaN or infinite samples")
    return samples
