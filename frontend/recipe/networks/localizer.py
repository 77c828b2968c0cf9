"""The recipe that trains a localiser for any array, from dry speech and recorded noise."""

import argparse
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from frontend.files import refuse_to_overwrite
from frontend.parallel import parallel_map
from frontend.recipe.networks.common import Arrays, recorded, rooms_folder, save_trained, simulated
from frontend.recipe.networks.sounds import SoundFile, sound_files
from frontend.simulation.excerpts import Excerpt, room_excerpts
from frontend.spatial.images import Scanner, analysis
from frontend.spatial.interference import relative_noise
from frontend.spatial.network import Network, relative_levels
from frontend.training.localizer import Lessons, fit_directness, fit_talkers, targets

log = logging.getLogger(__name__)

_EXCERPTS_A_ROOM = 7
_BINS_AN_EXCERPT = 6000


@dataclass(frozen=True)
class _Rooms:
    """Room `k` is the same whenever and wherever it is made."""

    speech: Sequence[SoundFile]
    noises: Sequence[SoundFile]
    seed: int

    def _scanned(self, room: int, count: int) -> Iterator[tuple[Excerpt, Scanner]]:
        rng = np.random.default_rng([self.seed, room])
        for e in room_excerpts(self.speech, self.noises, count, rng):
            stft = analysis(e.sampling_rate)
            noise = None if e.noise is None else relative_noise(e.noise, e.samples, stft)
            yield e, Scanner(e.array, e.sampling_rate, noise)

    def bins(self, room: int) -> np.ndarray:
        """`(bin, cue)`, with each bin's match to the talkers who speak as one more column."""
        rng, rows = np.random.default_rng(room), []
        for excerpt, scanner in self._scanned(room, 3):
            parts = list(scanner.bins(excerpt.samples))
            cues = np.concatenate([part.cues for part in parts], 2)
            matches = [scanner.match(p, excerpt.azimuths, excerpt.elevations) for p in parts]
            match = np.einsum("dfnt,dn->fnt", np.concatenate(matches, 2), excerpt.active)
            table = np.concatenate([cues, match[None]], dtype=np.float32).reshape(len(cues) + 1, -1)
            rows.append(table[:, rng.integers(table.shape[1], size=_BINS_AN_EXCERPT)].T)
        return np.concatenate(rows)

    def lessons(self, directness: Arrays, room: int) -> Arrays:
        rows = []
        for e, scanner in self._scanned(room, _EXCERPTS_A_ROOM):
            images = scanner.images(e.samples, Network.of(directness).weigh)
            truth = targets(e.array, e.azimuths, e.active)
            rows.append((images.maps, images.summaries, relative_levels(images.powers), truth))
        columns = zip(fields(Lessons), zip(*rows, strict=True), strict=True)
        return {field.name: np.array(own) for field, own in columns}


def train(options: argparse.Namespace) -> None:
    refuse_to_overwrite([options.exp / "model"])
    rooms = _Rooms(sound_files(options.speech), sound_files(options.noise), options.seed)
    log.info("Learning which bins hold direct sound")
    some = range(-(-options.rooms // 8))
    table = np.concatenate(list(parallel_map(rooms.bins, some, options.nj, "rooms")))
    directness = fit_directness(table[:, :-1], table[:, -1], 40 * len(some))
    folder = rooms_folder(options, rooms, directness)
    shards = list(simulated(partial(rooms.lessons, directness), options.rooms, folder, options.nj))
    lessons = Lessons(*(np.concatenate([s.pop(f.name) for s in shards]) for f in fields(Lessons)))
    log.info("Learning who speaks where")
    parameters = directness | fit_talkers(lessons, options.steps, options.batch, options.device)
    save_trained(options, "localizer", parameters, recorded(options))
