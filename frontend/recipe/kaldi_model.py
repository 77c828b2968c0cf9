"""A user's own Kaldi GMM on MFCC with deltas, and its alignments, read by Kaldi's own programs."""

import gzip
import re
import shutil
import subprocess
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lhotse.cut import Cut
from torch.nn.utils.rnn import pad_sequence

from frontend.asr.features import Mfcc
from frontend.asr.hmm import Mixtures
from frontend.errors import FrontendError, check_status
from frontend.files import read_lines
from frontend.recipe.alignments import Alignments
from frontend.signal import FRAME_SHIFT, SAMPLING_RATE
from frontend.signal.fbank import WINDOWS

_FILTERBANK = {
    "num_mel_bins": 23,
    "low_freq": 20.0,
    "high_freq": 0.0,
    "use_energy": True,
    "raw_energy": True,
    "energy_floor": 0.0,
    "snip_edges": True,
    "frame_length": 25.0,
    "preemphasis_coefficient": 0.97,
    "remove_dc_offset": True,
    "round_to_power_of_two": True,
    "window_type": "povey",
}
_FIXED = {"sample_frequency": float(SAMPLING_RATE), "frame_shift": 1000 * FRAME_SHIFT}
_IGNORED = {"dither": 1.0, "allow_downsample": False, "allow_upsample": False}
_CEPSTRA = {"num_ceps": 13, "cepstral_lifter": 22.0}
_TRUTH = {"": True, "true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_FRAME_SLACK = 3


def _options(path: Path, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A file of `--name=value` options, with `#` comments, over Kaldi's `defaults`."""
    options = dict(defaults)
    for where, line in read_lines(path) if path.exists() else ():
        for word in re.sub(r"\s*=\s*", "=", line.partition("#")[0]).split():
            flag, _, text = word.partition("=")
            name = flag.removeprefix("--").replace("-", "_").lower()
            if not flag.startswith("--") or name not in defaults:
                known = ", ".join(f"--{own.replace('_', '-')}" for own in defaults)
                raise FrontendError(f"{where}: {flag} is not supported; the options are {known}")
            try:
                kind = type(defaults[name])
                options[name] = _TRUTH[text.lower()] if kind is bool else kind(text)
            except (KeyError, ValueError) as error:
                raise FrontendError(f"{where}: {text!r} is not a value for {flag}") from error
    return options


def read_mfcc(folder: Path, config: Path) -> Mfcc:
    """From mfcc.conf, and the `cmvn_opts` and `delta_opts` that Kaldi leaves in `folder`."""
    options = _options(config, _FILTERBANK | _FIXED | _IGNORED | _CEPSTRA)
    if any(options[name] != value for name, value in _FIXED.items()):
        raise FrontendError(f"{config}: the features must be of 16 kHz audio, every 10 ms")
    if options["window_type"] not in WINDOWS:
        raise FrontendError(f"{config}: the window must be one of {', '.join(WINDOWS)}")
    return Mfcc(
        {name: options[name] for name in _FILTERBANK},
        options["num_ceps"],
        options["cepstral_lifter"],
        by_speaker=True,
        **_options(folder / "cmvn_opts", {"norm_means": True, "norm_vars": False}),
        **_options(folder / "delta_opts", {"delta_order": 2, "delta_window": 2}),
    )


def _run(program: str, *arguments: str, given: bytes = b"") -> bytes:
    if not shutil.which(program):
        raise FrontendError(f"kaldi_model needs Kaldi's {program}: put its programs on the PATH")
    result = subprocess.run([program, *arguments], input=given, capture_output=True)
    causes = re.findall(rb"ERROR.*", result.stderr)
    check_status(program, result.returncode, causes[0] if causes else result.stderr)
    return result.stdout


def read_mixtures(path: Path) -> Mixtures:
    """One state for each of Kaldi's pdfs."""
    text = _run("gmm-copy", "--binary=false", str(path.absolute()), "-").decode()

    def field(name: str) -> list[torch.Tensor]:
        found = re.findall(rf"<{name}>\s*\[([^\]]*)\]", text)
        return [torch.tensor(np.loadtxt(own.splitlines(), np.float32, ndmin=2)) for own in found]

    precisions = pad_sequence(field("INV_VARS"), True, 1.0)
    weights = pad_sequence([own[0] for own in field("WEIGHTS")], True)
    return Mixtures(
        weights, pad_sequence(field("MEANS_INVVARS"), True) / precisions, 1 / precisions
    )


@dataclass(frozen=True)
class KaldiModel:
    mixtures: Mixtures
    mfcc: Mfcc
    alignments: Alignments

    @staticmethod
    def read(folder: Path, config: Path, scratch: Path) -> KaldiModel:
        """`folder` has `final.mdl` and `ali.*.gz`. The alignments, as pdfs, go to `scratch`."""
        model, parts = folder / "final.mdl", sorted(folder.glob("ali.*.gz"))
        if not model.exists() or not parts:
            raise FrontendError(f"{folder}: expected final.mdl and ali.*.gz, as align_si.sh leaves")
        if (folder / "final.mat").exists() or (folder / "trans.1").exists():
            raise FrontendError(f"{folder}: LDA and fMLLR are not supported; give a delta model")
        mixtures, mfcc = read_mixtures(model), read_mfcc(folder, config)
        if (size := mfcc.cepstra * (mfcc.delta_order + 1)) != mixtures.means.shape[2]:
            raise FrontendError(
                f"{model}: it has {mixtures.means.shape[2]} dimensions, and the features {size}; "
                "check kaldi_mfcc"
            )
        with scratch.open("wb") as archive:
            for part in parts:
                try:
                    given = gzip.decompress(part.read_bytes())
                except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                    raise FrontendError(f"{part}: the file is damaged") from error
                archive.write(_run("ali-to-pdf", str(model), "ark:-", "ark:-", given=given))
        return KaldiModel(mixtures, mfcc, Alignments(scratch))

    def key(self, cut: Cut) -> str | None:
        """The cut's own id, or that of the dry speech behind it; perhaps after its speaker's."""
        labels = cut.supervisions[0]
        names = (
            f"{start}{own}"
            for own in (cut.id, labels.utterance)
            for start in ("", f"{labels.speaker}-")
        )
        return next((name for name in names if name in self.alignments), None)

    def states(self, cut: Cut) -> np.ndarray:
        """For every frame of the cut: snipped edges get the nearest state."""
        own = self.alignments[str(self.key(cut))]
        missing = round(cut.duration / FRAME_SHIFT) - len(own)
        if abs(missing) > _FRAME_SLACK:
            raise FrontendError(
                f"{cut.id}: Kaldi's alignment has {len(own)} frames, "
                f"but the audio lasts {cut.duration:.2f} s"
            )
        return own.take(np.arange(len(own) + missing) - self.mfcc.snipped, mode="clip")
