"""One waveform for each tracked talker, by any of the separators."""

from collections.abc import Sequence

import numpy as np

from frontend.errors import FrontendError
from frontend.signal.stft import Stft
from frontend.signal.stored import Waveform
from frontend.spatial import ghdss
from frontend.spatial.aims import aim
from frontend.spatial.beamform import beam_stft, steer
from frontend.spatial.geometry import Array
from frontend.spatial.interference import live_channels, relative_noise
from frontend.spatial.mvdr import mvdr
from frontend.spatial.tracking import Track

SEPARATORS = ("mvdr", "ghdss", "delay-and-sum")

_SHIFTS = {"mvdr": 0.032, "ghdss": 0.008}
"""Of windows four times as long."""


def check_separator(method: str) -> None:
    if method not in SEPARATORS:
        raise FrontendError(f"there is no method {method!r}; they are {', '.join(SEPARATORS)}")


def separate(
    samples: Waveform,
    sampling_rate: int,
    array: Array,
    tracks: Sequence[Track],
    method: str,
    noise: np.ndarray | None = None,
) -> np.ndarray:
    """`(track, sample)`. GHDSS has no use for `noise`, a recording of noise to discount."""
    check_separator(method)
    if method == "delay-and-sum":
        beams = (steer(samples, sampling_rate, array, track, noise) for track in tracks)
        return np.concatenate([beam(samples) for beam in beams])
    if len(used := live_channels(samples)) < len(array):
        samples, array = samples[used], array.subset(used)
        noise = None if noise is None else noise[used]
    stft = Stft(sampling_rate, shift=_SHIFTS[method])
    aims = aim(samples, beam_stft(sampling_rate), array, tracks)
    field = array.coherence(stft.frequencies)
    if noise is not None:
        field = field + relative_noise(noise, samples, stft)

    def step(
        spectrum: np.ndarray, state: tuple[int, ghdss.State]
    ) -> tuple[np.ndarray, tuple[int, ghdss.State]]:
        own, unmixing = aims[state[0]], state[1]
        steering = array.steering(stft.frequencies, own.azimuths, own.elevations)
        bins, _, frames = spectrum.shape
        output = np.zeros((bins, len(tracks), frames), np.complex64)
        if method == "ghdss":
            output[:, own.talkers], unmixing = ghdss.ghdss(spectrum, steering, unmixing)
        else:
            active = own.active[:, np.arange(frames) * own.active.shape[1] // frames]
            output[:, own.talkers] = mvdr(spectrum, steering, field, active)
        return output, (state[0] + 1, unmixing)

    first: tuple[int, ghdss.State] = 0, None
    return stft.process(samples, step, first, [own.start for own in aims])
