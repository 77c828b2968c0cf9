"""The room's response at theta 0, for stage 5: measured, simulated or estimated blindly."""

import heapq
import logging

import numpy as np
from lhotse.cut import Cut

from frontend.dereverb.decay import RoomDecay, decay_statistics
from frontend.dereverb.envelope import response_envelope
from frontend.interop.audio import read_audio
from frontend.model import load_model
from frontend.parallel import parallel_map
from frontend.recipe.experiment import Cuts, Experiment
from frontend.recipe.speech import frontal
from frontend.seeds import random_source
from frontend.signal import SAMPLING_RATE
from frontend.signal.stft import Stft
from frontend.spatial.beamform import steer
from frontend.training.decay import fit_room_decay

log = logging.getLogger(__name__)

_MAX_EXAMPLES = 1000


def true_envelope(cut: Cut) -> np.ndarray:
    return response_envelope(*read_audio(cut.supervisions[0].response))


def _statistics(cut: Cut) -> np.ndarray:
    return decay_statistics(cut.load_audio(), Stft(SAMPLING_RATE))


def _rt60s(cuts: list[Cut]) -> np.ndarray:
    return np.array([(cut.supervisions[0].custom or {}).get("rt60", 0.0) for cut in cuts])


def _some(cuts: Cuts) -> list[Cut]:
    return heapq.nsmallest(_MAX_EXAMPLES, cuts, lambda cut: random_source(cut.id).random())


def room_decay(experiment: Experiment, cuts: Cuts) -> RoomDecay:
    config = experiment.config
    if config.response:
        response, rate = read_audio(config.response)
        return RoomDecay.known(response_envelope(steer(response, rate)(response), rate))
    if not config.simulated:
        log.info("  no response was given, so each utterance's decay is estimated blindly")
        return load_model().orientation.room
    facing = _some(frontal(cuts))
    envelopes = np.array(list(parallel_map(true_envelope, facing, experiment.workers, "responses")))
    if not config.blind:
        return RoomDecay.known(envelopes.mean(0))
    heard = [*_some(cuts), *_some(experiment.cuts(4, "dry"))]
    statistics = np.array(list(parallel_map(_statistics, heard, experiment.workers, "decay")))
    return fit_room_decay(statistics, _rt60s(heard), envelopes, _rt60s(facing))
