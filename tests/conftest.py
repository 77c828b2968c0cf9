import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings
from scenes import RATE, babble, hall

from frontend.cli.main import main
from frontend.interop.audio import read_audio

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def data():
    """The folder of real speech beside the checkout. CI must have it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("FRONTEND_REQUIRE_DATA") else pytest.skip)(f"no {folder}")
    return folder


@pytest.fixture(scope="session")
def distant():
    """Three seconds at eight microphones, from a talker who faces them in a reverberant room."""
    samples = hall(0, (0,)).render(babble(0, 3 * RATE), 30, np.random.default_rng(0))[0]
    return 0.3 * samples / np.abs(samples).max()


@pytest.fixture(scope="session")
def voices(data):
    """Five seconds each of three tuning speakers."""
    speakers = sorted((data / "LibriSpeech/dev-clean-2").glob("*/"))[:3]
    paths = (sorted(speaker.rglob("*.flac"))[:4] for speaker in speakers)
    return [np.hstack([read_audio(path)[0] for path in own])[:, : 5 * RATE] for own in paths]


@pytest.fixture
def cli(capsys, caplog):
    """Runs the command, and gives its exit status, its output and all that it reported."""

    def run(*arguments):
        caplog.clear()
        status = main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return status, captured.out, captured.err + caplog.text

    return run
