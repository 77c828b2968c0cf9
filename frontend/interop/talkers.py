"""Finding and separating the talkers in audio files."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from frontend.errors import FrontendError
from frontend.files import atomic, refuse_to_overwrite
from frontend.interop.audio import audio_files, read_at_rate, sample_type, write_audio
from frontend.interop.inputs import opened
from frontend.interop.tally import Tally
from frontend.pipeline import Block, Frontend
from frontend.spatial.images import BLOCKS_PER_SECOND
from frontend.spatial.separate import check_separator

log = logging.getLogger(__name__)

_PICTURES = (".png", ".svg", ".pdf")


def _points(blocks: Sequence[Block]) -> dict[int, list[tuple[float, float]]]:
    """Each track's times and azimuths."""
    points: dict[int, list[tuple[float, float]]] = {}
    for block in blocks:
        for track, azimuth in zip(block.tracks, block.azimuths, strict=True):
            points.setdefault(track, []).append(((block.start + block.end) / 2, azimuth))
    return points


def _plot(path: Path, blocks: Sequence[Block]) -> None:
    from matplotlib.figure import Figure  # Slow to import.

    points, figure = _points(blocks), Figure(figsize=(9, 4), layout="constrained")
    axes = figure.subplots()
    for track in sorted(points):
        axes.plot(*zip(*points[track], strict=True), ".", label=f"track {track}", clip_on=False)
    axes.set(xlabel="time, s", xlim=(0, blocks[-1].end))
    axes.set(ylabel="azimuth, degrees", ylim=(0, 360), yticks=range(0, 361, 45))
    axes.grid(alpha=0.3)
    if points:
        figure.legend(loc="outside right center")
    with atomic(path) as temporary:
        figure.savefig(temporary, dpi=110)


def localize_file(
    source: Path,
    frontend: Frontend,
    sources: int | None,
    tracking: bool,
    noise: Path | None,
    plot: Path | None,
) -> None:
    if plot and plot.suffix.lower() not in _PICTURES:
        raise FrontendError(f"{plot}: the name must end in one of {' '.join(_PICTURES)}")
    refuse_to_overwrite([plot] if plot else [])
    with opened(str(source)) as (samples, rate, _):
        blocks = frontend.localize(samples, rate, sources, tracking, read_at_rate(noise, rate))
    if plot:
        _plot(plot, blocks)
    print("\n".join(json.dumps(asdict(block)) for block in blocks), flush=True)
    for track, points in sorted(_points(blocks).items()) if tracking else ():
        azimuth = np.median(np.unwrap([own for _, own in points], period=360)) % 360
        log.info(
            "track %d: %.1f s of speech, from about %.0f degrees",
            track,
            len(points) / BLOCKS_PER_SECOND,
            azimuth,
        )


def _separate_file(
    source: Path,
    stem: Path,
    frontend: Frontend,
    sources: int | None,
    method: str,
    noise: Path | None,
) -> None:
    refuse_to_overwrite([stem.with_name(f"{stem.name}-0.wav")])
    with opened(str(source)) as (samples, rate, given):
        voices = frontend.separate(samples, rate, sources, method, read_at_rate(noise, rate))
    if len(voices) < (sources or 1):
        log.warning("%s: %d talkers were found", source, len(voices))
    paths = {track: stem.with_name(f"{stem.name}-{track}.wav") for track in voices}
    refuse_to_overwrite(paths.values())
    for track, voice in voices.items():
        write_audio(paths[track], voice[None], rate, sample_type(given))


def separate_path(
    source: Path,
    target: Path,
    frontend: Frontend,
    sources: int | None,
    method: str,
    noise: Path | None,
) -> None:
    """A folder's tree is kept. A file that fails is passed over, and named in a final error."""
    check_separator(method)
    if target.exists() and not target.is_dir():
        raise FrontendError(f"{target}: OUTDIR must be a folder")
    if not source.is_dir():
        return _separate_file(source, target / source.stem, frontend, sources, method, noise)
    if not (names := audio_files(source)):
        raise FrontendError(f"{source}: there is no audio file here")
    tally = Tally()
    for name in tqdm(names, disable=None, leave=False):
        own, stem = Tally(), target / name.with_suffix("")
        with own.attempt(str(name)):
            _separate_file(source / name, stem, frontend, sources, method, noise)
        tally.add(own)
    return tally.finish()
