"""The whole chain: locate, beamform or separate, dereverberate."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from frontend.angles import parse_angle
from frontend.arrays import load_array
from frontend.chain import Chain, Estimate, Scene
from frontend.dereverb.course import Course
from frontend.dereverb.envelope import response_envelope
from frontend.dereverb.orientation import BASELINES, DEFAULT_METHOD, LEARNED, check_method
from frontend.errors import FrontendError, naming
from frontend.facing.orienter import Orientation, Orienter
from frontend.facing.reading import parse_theta
from frontend.facing.track import Theta
from frontend.files import PathLike
from frontend.model import load_model, network_parameters
from frontend.signal.compute import check_device, cores
from frontend.signal.limits import check_audio
from frontend.signal.stft import Stft
from frontend.signal.stored import Stored, Waveform, pieces
from frontend.spatial.beamform import Beam, steer
from frontend.spatial.geometry import Array
from frontend.spatial.images import BLOCKS_PER_SECOND
from frontend.spatial.localizer import MAX_TALKERS, judge, track
from frontend.spatial.network import Network
from frontend.spatial.separate import SEPARATORS, check_separator, separate
from frontend.spatial.tracking import Track, link, tracks_of

_SHORTEST_NOISE = 0.5


@dataclass(frozen=True)
class Block:
    """Who speaks from `start` to `end` seconds: their `azimuths` and `tracks`, strongest first."""

    start: float
    end: float
    azimuths: list[float]
    tracks: list[int]


class Frontend:
    """Finds talkers in distant speech, and gives each as one dereverberated channel.

    `array` is a preset's name or a file; without it, several channels are combined blindly.
    `model` is a model folder, by default the one in the package. With the `device` cuda, the
    default method's WPE, beam and network run on a GPU.

    In every method, `noise` is a recording of steady noise alone, such as a robot's fan, with the
    same channels, rate and gain as `samples`.
    """

    def __init__(
        self,
        array: PathLike | Array | None = None,
        model: PathLike | None = None,
        method: str = DEFAULT_METHOD,
        device: str = "cpu",
    ) -> None:
        check_device(device)
        check_method(method, has_response=method == "true-response")
        self.array = None if array is None else load_array(array)
        self.model, self.method = load_model(model), method
        self._localizer = network_parameters(self.model, "localizer")
        self._chain = Chain.of(
            network_parameters(self.model, "estimator"), self.model.tuning, device
        )
        self._orienter = Orienter.of(network_parameters(self.model, "orienter"))
        self._arguments = (
            self.array,
            None if model is None else Path(model).absolute(),
            method,
            device,
        )

    def __reduce__(self) -> tuple[type, tuple]:
        """Another process reads the model for itself, which is quicker than sending it."""
        return Frontend, self._arguments

    def enhance(
        self,
        samples: Waveform,
        sampling_rate: int,
        theta: Theta | PathLike = None,
        azimuth: float | None = None,
        response: np.ndarray | None = None,
        noise: np.ndarray | None = None,
    ) -> np.ndarray:
        """Mono float32 of the same length, rate, scale and number of axes as `samples`.

        `theta` is an angle, a `ThetaTrack` or its CSV file, or `"unknown"`. Without it, and in a
        track's gaps, it is estimated. Without `azimuth`, the beam follows the talker who speaks
        most. `response` is for the method `true-response`: the room's impulse response at the same
        rate, in mono or with the channels of `samples`.
        """
        check_method(self.method, response is not None)
        if azimuth is not None and self.array is None:
            raise FrontendError("an azimuth needs an array")
        given, azimuth = parse_theta(theta), None if azimuth is None else parse_angle(azimuth)
        audio, noise = self._microphones(samples, sampling_rate, noise)
        if not any(own.any() for own in pieces(audio)):
            clean = np.zeros((1, audio.shape[1]), np.float32)
        elif self.method == LEARNED:
            clean = self._chain(audio, self._scene(audio, sampling_rate, given, azimuth, noise))
        elif self.method in BASELINES:
            clean = self._baseline(audio, self.steer(audio, sampling_rate, azimuth, noise))
        else:
            beam = self.steer(audio, sampling_rate, azimuth, noise)
            envelope = None
            if response is not None:
                response = check_audio(np.asarray(response), sampling_rate)
                if len(response) not in (1, 1 if np.ndim(samples) == 1 else len(samples)):
                    raise FrontendError(
                        "the room response must be mono or have the audio's channels"
                    )
                if len(response) > 1:
                    response = beam.held()(self._microphones(response, sampling_rate)[0])
                envelope = response_envelope(response, sampling_rate)
            course = self._course(audio, sampling_rate, given)
            clean = self._dereverberate(beam(audio), sampling_rate, course, envelope)
        return clean[0] if np.ndim(samples) == 1 else clean

    def orient(self, samples: Waveform, sampling_rate: int) -> Orientation:
        """How far the talker faces away, from 0 to 180 degrees: left and right sound alike."""
        return self._orienter.orientation(
            self._microphones(samples, sampling_rate)[0], sampling_rate
        )

    def localize(
        self,
        samples: Waveform,
        sampling_rate: int,
        sources: int | None = None,
        tracking: bool = True,
        noise: np.ndarray | None = None,
    ) -> list[Block]:
        """Every 200 ms block from time 0, with at most `sources` talkers in each.

        Without `tracking` each block is judged alone, and its tracks are just 0, 1 and so on.
        """
        array, limit = self._locating(sources), min(sources or MAX_TALKERS, MAX_TALKERS)
        audio, noise = self._microphones(samples, sampling_rate, noise)
        verdicts = judge(Network.of(self._localizer), audio, sampling_rate, array, noise, tracking)
        azimuths = verdicts.azimuths(limit)
        duration = audio.shape[1] / sampling_rate
        return [
            Block(
                k / BLOCKS_PER_SECOND,
                min((k + 1) / BLOCKS_PER_SECOND, duration),
                [round(azimuth, 1) % 360 for azimuth in heard.values()],
                list(heard),
            )
            for k, heard in enumerate(
                link(azimuths) if tracking else (dict(enumerate(own)) for own in azimuths)
            )
        ]

    def separate(
        self,
        samples: Waveform,
        sampling_rate: int,
        sources: int | None = None,
        method: str = SEPARATORS[0],
        noise: np.ndarray | None = None,
    ) -> dict[int, np.ndarray]:
        """Each talker's dereverberated `(sample,)` waveform, by their track's number.

        `sources` is the number of talkers, if it is known. Their orientation counts as unknown.
        """
        array = self._locating(sources)
        check_separator(method)
        check_method(self.method, has_response=False)
        audio, noise = self._microphones(samples, sampling_rate, noise)
        verdicts = judge(Network.of(self._localizer), audio, sampling_rate, array, noise)
        tracks = sorted(tracks_of(track(verdicts, sources))[:sources], key=lambda own: own.number)
        if not tracks:
            return {}
        voices = separate(audio, sampling_rate, array, tracks, method, noise)
        return {
            own.number: self._dereverberate(voice[None], sampling_rate, Course.steady(None))[0]
            for own, voice in zip(tracks, voices, strict=True)
        }

    def steer(
        self,
        audio: Waveform,
        sampling_rate: int,
        azimuth: float | None = None,
        noise: np.ndarray | None = None,
    ) -> Beam:
        """The beam for the microphones' `audio`. If nobody speaks, it takes the loudest sound."""
        tracks = self._tracks(audio, sampling_rate, noise) if azimuth is None else []
        return steer(audio, sampling_rate, self.array, tracks[0] if tracks else azimuth, noise)

    def estimate(self, samples: np.ndarray, sampling_rate: int) -> Estimate:
        """The default chain on one utterance that is not silent, short of the model's tuning."""
        audio = np.asarray(self._microphones(samples, sampling_rate)[0])
        return self._chain.estimate(audio, 0, self._scene(audio, sampling_rate))

    def _course(self, audio: Waveform, sampling_rate: int, theta: Theta) -> Course:
        if self.method == "none":
            return Course.steady(None)
        return self._orienter.course(audio, sampling_rate, theta)

    def _scene(
        self,
        audio: Waveform,
        sampling_rate: int,
        theta: Theta = None,
        azimuth: float | None = None,
        noise: np.ndarray | None = None,
    ) -> Scene:
        course = self._course(audio, sampling_rate, theta)
        tracks = self._tracks(audio, sampling_rate, noise)
        return Scene(sampling_rate, course, self.array, tracks, azimuth, noise)

    def _tracks(self, audio: Waveform, sampling_rate: int, noise: np.ndarray | None) -> list[Track]:
        if self.array is None or len(audio) == 1:
            return []
        network = Network.of(self._localizer)
        with cores:
            return tracks_of(track(judge(network, audio, sampling_rate, self.array, noise)))

    def _dereverberate(
        self,
        audio: np.ndarray,
        sampling_rate: int,
        course: Course,
        envelope: np.ndarray | None = None,
    ) -> np.ndarray:
        if self.method == "none":
            return audio.copy()
        if self.method == LEARNED:
            return self._chain(audio, Scene(sampling_rate, course))
        if self.method in BASELINES:
            return self._baseline(audio, steer(audio, sampling_rate))
        stft = Stft(sampling_rate)
        return self.model.orientation.dereverberate(audio, stft, self.method, course, envelope)

    def _baseline(self, audio: Waveform, beam: Beam) -> np.ndarray:
        from frontend.dereverb.baselines import run_baseline  # scipy.signal is slow to import.

        return run_baseline(self.method, audio, beam.stft.sampling_rate, beam.aligned)

    def _locating(self, sources: int | None) -> Array:
        if self.array is None or len(self.array) < 2:
            raise FrontendError("finding talkers needs an array of two or more microphones")
        if sources is not None and sources < 1:
            raise FrontendError(f"the number of sources must be at least 1, not {sources}")
        return self.array

    def _microphones(
        self, samples: Waveform, sampling_rate: int, noise: np.ndarray | None = None
    ) -> tuple[Waveform, np.ndarray | None]:
        stored = isinstance(samples, Stored)  # It is checked as it is read.
        audio = samples if stored else check_audio(np.asarray(samples), sampling_rate)
        if noise is not None:
            with naming("the noise"):
                noise = check_audio(np.asarray(noise), sampling_rate)
                if len(noise) != len(audio):
                    raise FrontendError(f"it has {len(noise)} channels, and the audio {len(audio)}")
                if noise.shape[1] < _SHORTEST_NOISE * sampling_rate:
                    raise FrontendError(f"it must last at least {_SHORTEST_NOISE} s")
        if self.array is None:
            return audio, noise
        return self.array.select(audio), None if noise is None else self.array.select(noise)
