"""A model folder and a manifest as version 0.4.0 stored them, with the audio that it made of them.

The speech is synthetic. Never make these files anew: a change that fails here needs a migration.
"""

from pathlib import Path

import numpy as np
import pytest
from scenes import RATE, decibels

import frontend
from frontend.interop.audio import read_audio

STORED = Path(__file__).parent / "fixtures" / "format-1"
CUTS = ["estimated", "own-model", "papers-method", "track", "room", "mix"]


@pytest.fixture
def expected(monkeypatch):
    """The manifest's paths start from its folder."""
    monkeypatch.chdir(STORED)
    return dict(zip([*CUTS, "array", "stream"], read_audio("expected.flac")[0], strict=True))


@pytest.mark.parametrize("name", CUTS)
def test_a_stored_manifest_gives_the_same_audio(expected, name):
    cut = frontend.load_cuts("cuts.jsonl")[name]
    assert decibels(cut.load_audio()[0] - expected[name], expected[name]) < -60
    assert cut.supervisions[0].text == "text"


def test_a_stored_model_gives_the_same_audio_offline_and_live(expected):
    samples, stream = read_audio("array.flac")[0], frontend.Stream("array.txt", model="model")
    outputs = {
        "array": frontend.Frontend("array.txt", "model").enhance(samples, RATE)[0],
        "stream": np.concatenate([stream.process(samples), stream.flush()]),
    }
    for name, output in outputs.items():
        assert decibels(output - expected[name], expected[name]) < -50
