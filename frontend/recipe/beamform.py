"""Stage 3: locate the talker and beamform to one channel."""

from functools import partial
from pathlib import Path

from lhotse.cut import Cut

from frontend.arrays import load_array
from frontend.corpora.common import utterance_cut
from frontend.errors import naming
from frontend.files import wave_name
from frontend.interop.audio import read_audio, write_audio
from frontend.pipeline import Frontend
from frontend.recipe.config import Config
from frontend.recipe.experiment import Experiment
from frontend.signal import SAMPLING_RATE
from frontend.spatial.beamform import steer
from frontend.spatial.geometry import Array


def _beamform(config: Config, array: Array | None, folder: Path, cut: Cut) -> list[Cut]:
    """A simulated room's response goes through the same beam, to be row G's truth."""
    source, samples = cut.supervisions[0], cut.load_audio()
    if array is not None and not config.simulated:
        with naming(cut.id):
            samples = array.select(samples)
    if config.localizer == "learned":
        beam = Frontend(array).steer(samples, SAMPLING_RATE)
    else:
        beam = steer(samples, SAMPLING_RATE, array)
    path, labels = folder / wave_name(cut.id), source.custom | {"located": beam.azimuth}
    write_audio(path, beam(samples), SAMPLING_RATE, "FLOAT")
    if config.simulated:
        labels["response"] = str(folder / "responses" / path.name)
        write_audio(
            labels["response"], beam.held()(read_audio(source.response)[0]), SAMPLING_RATE, "FLOAT"
        )
    return [utterance_cut(cut.id, path, source.text, source.speaker, **labels)]


def beamform(experiment: Experiment) -> None:
    config = experiment.config
    array = load_array(config.array) if config.array else None
    for part in ("train", "test"):
        work = partial(_beamform, config, array, experiment.folder(3) / part)
        experiment.make_cuts(3, part, work, experiment.cuts(2, part))
