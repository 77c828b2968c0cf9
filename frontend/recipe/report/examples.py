"""A few test utterances, before and after the front end."""

from dataclasses import dataclass

import numpy as np
from lhotse.cut import Cut

from frontend.recipe.experiment import Experiment
from frontend.recipe.rows import HEADLINE, ROWS
from frontend.recipe.speech import first_microphone
from frontend.seeds import random_source
from frontend.signal import SAMPLING_RATE

_LONGEST = 15 * SAMPLING_RATE
_PEAK = 0.9


@dataclass(frozen=True)
class Clip:
    """`hypothesis` is None if this audio was not decoded."""

    title: str
    samples: np.ndarray
    hypothesis: str | None

    @staticmethod
    def of(title: str, cut: Cut) -> Clip:
        samples = cut.load_audio()[:, :_LONGEST]
        hypothesis = cut.supervisions[0].custom.get("hypothesis")
        return Clip(title, samples * (_PEAK / max(np.abs(samples).max(), 1e-9)), hypothesis)


@dataclass(frozen=True)
class Example:
    id: str
    theta: float
    text: str
    clips: list[Clip]


def _chosen(experiment: Experiment) -> list[str]:
    """From the most frontal angle to the most turned, by lot and never by how well they did."""
    config = experiment.config
    labels = [cut.supervisions[0] for cut in experiment.cuts(3, "test")]
    labels.sort(key=lambda own: random_source(config.seed, "example", own.id).random())
    angles, chosen = sorted({own.angle for own in labels}, key=abs), dict[str, str]()
    for k in np.linspace(len(angles) - 1, 0, config.report_examples).round().astype(int):
        unused = [own for own in labels if own.angle == angles[k] and own.id not in chosen]
        if unused:
            own = min(unused, key=lambda own: own.utterance in chosen.values())
            chosen[own.id] = own.utterance
    return list(reversed(chosen))


def examples(experiment: Experiment) -> list[Example]:
    config, keys = experiment.config, _chosen(experiment)

    def found(stage: int, name: str) -> dict[str, Cut]:
        return {cut.id: cut for cut in experiment.cuts(stage, name) if cut.id in keys}

    treated = [name for name in config.table_rows if name not in ("dry", "microphone")]
    shown = [name for name in treated if name in (*HEADLINE, config.compared_row)] or treated[:1]
    before = found(8, "microphone") if "microphone" in config.table_rows else found(2, "test")
    after, chosen = {name: found(8, name) for name in shown}, []
    for key in keys:
        labels = before[key].supervisions[0]
        clips = [Clip.of("Before: one microphone", first_microphone(before[key], config))]
        clips += [
            Clip.of(f"After: {ROWS[n].label}", own[key]) for n, own in after.items() if key in own
        ]
        chosen.append(Example(key, labels.angle, labels.text, clips))
    return chosen
