"""Another front end as a row of the table: a command from a folder of recordings to another."""

import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from lhotse.cut import Cut

from frontend.errors import FrontendError, check_status
from frontend.files import wave_name
from frontend.interop.audio import read_at_rate, write_audio
from frontend.interop.cuts import on_new_recording

_SLACK = 0.1
"""Seconds by which an output's length may differ, as it does when whole frames are kept."""


def through_command(command: Sequence[str], cuts: Sequence[Cut], folder: Path) -> list[Cut]:
    """`{in}` in its arguments is a folder of WAV files. It makes `{out}`, with the same names."""
    done, names = [], [wave_name(cut.id) for cut in cuts]
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "in"), Path(scratch, "out")
        for cut, name in zip(cuts, names, strict=True):
            write_audio(source / name, cut.load_audio(), cut.sampling_rate, "FLOAT")
        words = [own.replace("{in}", str(source)).replace("{out}", str(target)) for own in command]
        result = subprocess.run(words, capture_output=True, stdin=subprocess.DEVNULL)
        check_status(shlex.join(command), result.returncode, result.stderr)
        for cut, name in zip(cuts, names, strict=True):
            samples = np.asarray(read_at_rate(target / name, cut.sampling_rate))
            missing = cut.num_samples - samples.shape[1]
            if len(samples) > 1 or abs(missing) > _SLACK * cut.sampling_rate:
                raise FrontendError(f"{command[0]}: its {name} must be mono, and as long as before")
            samples = np.pad(samples, ((0, 0), (0, max(missing, 0))))[:, : cut.num_samples]
            done.append(on_new_recording(cut, folder / name, samples))
    return done
