"""The shipped localiser beside pyroomacoustics', on real speech in simulated and measured rooms."""

import common

import time
from collections import Counter
from itertools import product

import numpy as np
import pyroomacoustics as pra
from common import RATE
from conditions import BOTH
from scipy import signal

from frontend import Frontend
from frontend.arrays import load_array
from frontend.asr.scoring import bootstrap
from frontend.interop.audio import read_audio
from frontend.simulation.meeting import speech_blocks
from frontend.spatial.geometry import PRESETS, turn
from frontend.tables import format_table

BLOCK, SECONDS, TOLERANCE = RATE // 5, 10, 10
ARRAYS = {
    "8, 20 cm ring": np.arange(8),
    "4, 20 cm ring": np.arange(0, 8, 2),
    "4, ReSpeaker": np.arange(8, 12),
}
PEERS = ("MUSIC", "NormMUSIC", "SRP")
PEER_SETTINGS = list(product((256, 512), ((300, 4000), (500, 7500))))


class Peer:
    def __init__(self, name, array, size, band):
        grid = np.radians(np.arange(0, 360, 5))
        self.doa = pra.doa.algorithms[name](array.positions[:, :2].T, RATE, size, azimuth=grid)
        self.size, self.band = size, band
        self.window = signal.get_window("hann", size)

    def __call__(self, samples, blocks):
        found = []
        for k in blocks:
            block = samples[:, k * BLOCK : (k + 1) * BLOCK]
            frames = np.lib.stride_tricks.sliding_window_view(block, self.size, 1)
            spectrum = np.fft.rfft(frames[:, :: self.size // 2] * self.window).transpose(0, 2, 1)
            self.doa.locate_sources(spectrum, num_src=1, freq_range=self.band)
            found.append(np.degrees(self.doa.azimuth_recon[:1]))
        return found


def misses(found, azimuth):
    """Saying "no source" is a miss."""
    return [not len(own) or abs(turn(own[0], azimuth)) > TOLERANCE for own in found]


def scenes(options, part, rooms):
    """Each has three seats, 30 degrees or more apart, and another speaker's speech for each."""
    talkers = common.speakers(options.data, part)
    for room in range(rooms):
        rng, voices = common.random_source(part, room), []
        for k in rng.permutation(len(talkers))[:3]:
            cuts = [talkers[k][j] for j in rng.permutation(len(talkers[k]))[:4]]
            voices.append(np.hstack([cut.load_audio() for cut in cuts])[:, : SECONDS * RATE])
        voices = [np.pad(dry, ((0, 0), (0, SECONDS * RATE - dry.shape[1]))) for dry in voices]
        yield common.hall(BOTH, 3, 30, rng), voices, rng


def takes(rooms, seconds):
    """One talker at a time: their room, recording, azimuth and speech blocks."""
    for room, (meeting, voices, rng) in enumerate(rooms):
        for seat, voice in enumerate(voices):
            dry = voice[:, : seconds * RATE]
            samples = common.recording(meeting, {seat: dry}, rng)
            yield room, samples, meeting.azimuths[seat], np.flatnonzero(speech_blocks(dry))


def best_peer(name, microphones, tuning):
    def errors(peer):
        return sum(sum(misses(peer(x[microphones], own[::4]), true)) for _, x, true, own in tuning)

    array = BOTH.subset(microphones)
    return min((Peer(name, array, *settings) for settings in PEER_SETTINGS), key=errors)


def one_talker(options, rooms):
    tuning, tested = list(takes(scenes(options, "tune", 10), 4)), list(takes(rooms, 4))
    owners, blocks = [take[0] for take in tested], [len(take[3]) for take in tested]
    errors = [[f"% of {sum(blocks)} blocks missed", *PEERS, "ours", "ours, % of best", "tracked"]]
    speeds = [["ms a block", *PEERS, "ours", "tracked", "MUSIC / ours"]]
    for title, microphones in ARRAYS.items():
        chain = Frontend(BOTH.subset(microphones), options.model)
        systems = [best_peer(name, microphones, tuning) for name in PEERS]
        counts, seconds = np.zeros((5, len(tested)), int), np.zeros(5)
        for k, (_, samples, true, own) in enumerate(tested):
            for row in range(5):
                start = time.process_time()
                if row < len(systems):
                    found, judged = systems[row](samples[microphones], own), len(own)
                else:
                    heard = chain.localize(samples[microphones], RATE, tracking=row == 4)
                    found, judged = [heard[block].azimuths for block in own], len(heard)
                seconds[row] += (time.process_time() - start) / judged / len(tested)
                counts[row, k] = sum(misses(found, true))
        rates = [f"{100 * row.sum() / sum(blocks):.1f}" for row in counts]
        ratio = bootstrap(counts[3], min(counts[:3], key=sum), owners)
        errors.append([title, *rates[:4], str(ratio), rates[4]])
        speeds.append(
            [title, *(f"{1000 * s:.2f}" for s in seconds), f"{seconds[0] / seconds[3]:.1f}"]
        )
    return [format_table(errors), format_table(speeds)]


def several_talkers(options, rooms):
    """A swap is a talker's change from one track to another."""
    chain = Frontend(PRESETS["reverb"], options.model)
    lines = [["talkers, 8 microphones", "precision %", "recall %", "swaps a minute"]]
    for count in (1, 2, 3):
        tally = Counter()
        for meeting, voices, rng in rooms:
            samples = common.recording(
                meeting.subset(np.arange(8)), dict(enumerate(voices[:count])), rng
            )
            active, last = np.array([speech_blocks(dry) for dry in voices[:count]]), {}
            for block, speaking in zip(chain.localize(samples, RATE), active.T, strict=True):
                tally.update(said=len(block.tracks), true=int(speaking.sum()))
                for seat in np.flatnonzero(speaking) if block.tracks else ():
                    gaps = np.abs(turn(meeting.azimuths[seat], np.array(block.azimuths)))
                    if gaps.min() <= TOLERANCE:
                        track = block.tracks[gaps.argmin()]
                        tally.update(right=1, swaps=int(last.get(seat, track) != track))
                        last[seat] = track
        precision, recall = (100 * tally["right"] / tally[key] for key in ("said", "true"))
        swaps = tally["swaps"] * 60 / (len(rooms) * SECONDS)
        lines.append([str(count), *(f"{value:.1f}" for value in (precision, recall, swaps))])
    return format_table(lines)


def false_alarms(options, rooms):
    noises = {"steady": None, "recorded": common.recorded_noise(options.data, options.part)}
    lines = [["% of noise blocks called speech", "alone", "tracked"]]
    for (kind, noise), title in product(noises.items(), list(ARRAYS)[::2]):
        chain, said = Frontend(BOTH.subset(ARRAYS[title]), options.model), []
        for meeting, _, rng in rooms:
            samples = meeting.subset(ARRAYS[title]).background(3 * RATE, rng, noise)
            runs = (chain.localize(samples, RATE, tracking=own) for own in (False, True))
            said.append([np.mean([bool(block.tracks) for block in run]) for run in runs])
        lines.append([f"{kind}; {title}", *(f"{100 * share:.1f}" for share in np.mean(said, 0))])
    return format_table(lines)


def located(chain, response, dry, rng):
    """The median azimuth of the main track, for speech through a measured response."""
    wet = signal.fftconvolve(dry, response, axes=1)
    wet += wet.std() * 10 ** (-common.SNR / 20) * rng.standard_normal(wet.shape)
    found = [block.azimuths[0] for block in chain.localize(wet, RATE) if block.tracks]
    return min(found, key=lambda a: np.abs(turn(a, np.array(found))).sum(), default=np.nan)


def measured_rooms(options, rooms):
    import h5py

    rng, errors = common.random_source(options.part), {}
    voices = [dry[:, : 4 * RATE] for _, own, _ in rooms for dry in own]
    chain = Frontend("reverb", options.model)
    for k, path in enumerate(sorted((options.data / "rirs/reverb2014").glob("*.wav"))):
        if ("Medium" in path.name) == (options.part == "tune"):
            found = located(chain, read_audio(path)[0], voices[k % len(voices)], rng)
            errors.setdefault("REVERB", []).append(turn(found, 45 if "AnglA" in path.name else 135))
    if options.part == "test":
        folder = options.data / "rirs/surrey"
        chain = Frontend(load_array(folder / "UniS_Anechoic_BRIR_16k.sofa"), options.model)
        with h5py.File(folder / "UniS_Room_A_BRIR_16k.sofa") as file:
            pairs = enumerate(zip(file["Data.IR"], file["SourcePosition"], strict=True))
            errors["Surrey room A"] = [
                turn(located(chain, response, voices[k % len(voices)], rng), place[0])
                for k, (response, place) in pairs
            ]
    lines = [["measured room", "responses", "mean error", "worst", "within 10 degrees"]]
    for name, own in errors.items():
        own = np.abs(own)
        figures = f"{own.mean():.1f}", f"{own.max():.1f}", str(np.sum(own <= TOLERANCE))
        lines.append([name, str(len(own)), *figures])
    return format_table(lines)


def main():
    options = common.parser(__doc__).parse_args()
    rooms = list(scenes(options, options.part, options.rooms))
    print(*one_talker(options, rooms), sep="\n\n", flush=True)
    for table in (several_talkers, false_alarms, measured_rooms):
        print(f"\n{table(options, rooms)}", flush=True)


if __name__ == "__main__":
    main()
