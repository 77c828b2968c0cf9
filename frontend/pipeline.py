"""The whole chain: locate, beamform, dereverberate."""

import numpy as np

from frontend.angles import parse_angle
from frontend.arrays import load_array
from frontend.dereverb.envelope import response_envelope
from frontend.dereverb.orientation import DEFAULT_METHOD, check_method
from frontend.errors import FrontendError
from frontend.files import PathLike
from frontend.model import load_model
from frontend.signal.stft import Stft
from frontend.spatial.beamform import steer
from frontend.spatial.geometry import MAX_CHANNELS, MicrophoneArray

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


def check_audio(samples: np.ndarray, sampling_rate: int) -> np.ndarray:
    """`samples` as a float32 waveform, if they can be one."""
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "if":
        raise FrontendError(
            "audio must be real, signed and of shape (sample,) or (channel, sample)"
        )
    if not RATES[0] <= sampling_rate <= RATES[1]:
        raise FrontendError(
            f"the sampling rate is {sampling_rate} Hz, not {RATES[0]} to {RATES[1]}"
        )
    samples = np.atleast_2d(samples)
    check_size(*samples.shape)
    samples = samples.astype(np.float32, copy=False)
    if not np.isfinite([samples.min(initial=0), samples.max(initial=0)]).all():
        raise FrontendError("the audio holds NaN or infinite samples")
    return samples


class Frontend:
    """Turns distant speech into one dereverberated channel.

    `array` is a preset's name or a geometry file; without it, several channels are aligned blindly.
    `model` is a model folder, by default the one in the package.
    """

    def __init__(
        self,
        array: PathLike | MicrophoneArray | None = None,
        model: PathLike | None = None,
        method: str = DEFAULT_METHOD,
    ) -> None:
        check_method(method, has_response=method == "true-response")
        self.array = None if array is None else load_array(array)
        self.model, self.method = load_model(model), method

    def enhance(
        self,
        samples: np.ndarray,
        sampling_rate: int,
        theta: float | None = None,
        azimuth: float | None = None,
        response: np.ndarray | None = None,
    ) -> np.ndarray:
        """Mono float32 of the same length, rate, scale and number of axes as `samples`.

        Without `theta`, weights fitted over all orientations apply. Without `azimuth`, the beam
        points at the talker who speaks most. `response` is for the method `true-response`: the
        room's impulse response at the same rate, in mono or with the channels of `samples`.
        """
        check_method(self.method, response is not None)
        if azimuth is not None and self.array is None:
            raise FrontendError("an azimuth needs an array")
        theta, azimuth = (None if a is None else parse_angle(a) for a in (theta, azimuth))
        audio = self._microphones(samples, sampling_rate)
        if audio.any():
            beam = steer(audio, sampling_rate, self.array, azimuth)
            envelope = None
            if response is not None:
                response = check_audio(np.asarray(response), sampling_rate)
                if len(response) not in (1, len(np.atleast_2d(samples))):
                    raise FrontendError(
                        "the room response must be mono or have the audio's channels"
                    )
                if len(response) > 1:
                    response = beam(self._microphones(response, sampling_rate))
                envelope = response_envelope(response, sampling_rate)
            audio = beam(audio)
            if self.method != "none":
                stft = Stft(sampling_rate)
                audio = self.model.orientation.subtraction(
                    audio, stft, self.method, theta, envelope
                )(audio)
        return np.array(audio[0] if np.ndim(samples) == 1 else audio[:1])

    def _microphones(self, samples: np.ndarray, sampling_rate: int) -> np.ndarray:
        audio = check_audio(np.asarray(samples), sampling_rate)
        return audio if self.array is None else self.array.select(audio)
