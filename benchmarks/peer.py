"""The best chain that users can assemble without this project: nara_wpe, then an MVDR beam."""

import sys
from pathlib import Path

import numpy as np
import soundfile
from nara_wpe.utils import istft, stft
from nara_wpe.wpe import get_power_online, online_wpe_step, wpe_v8

SIZE, SHIFT, DELAY, ITERATIONS = 512, 128, 3, 3
TAPS = {1: 40, 2: 30, 4: 20, 8: 10}
LOADING = 0.01
ONLINE_TAPS = {1: 20, 2: 16, 4: 12, 8: 8}
ONLINE_DELAY, FORGETTING, START = 2, 0.998, 0.01


def mvdr(spectrum, positions, rate):
    """Against diffuse noise, steered by the principal eigenvector of the whitened covariance."""
    spacing = np.linalg.norm(positions[:, None] - positions, axis=2)
    coherence = np.sinc(np.multiply.outer(2 * np.fft.rfftfreq(SIZE, 1 / rate) / 343, spacing))
    root = np.linalg.cholesky(coherence + LOADING * np.eye(len(positions)))
    white = np.linalg.inv(root)
    covariance = white @ (spectrum @ spectrum.conj().mT) @ white.mT
    principal = np.linalg.eigh(covariance)[1][:, :, -1:]
    # This scale gives the talker as the first microphone hears them.
    weights = (root @ principal)[:, :1] * (principal.conj().mT @ white)
    return weights.astype(spectrum.dtype) @ spectrum


def peer_chain(samples, positions, rate=16000, dtype=np.complex128):
    spectrum = stft(samples, SIZE, SHIFT).transpose(2, 0, 1).astype(dtype, order="C")
    spectrum = wpe_v8(spectrum, TAPS[len(samples)], DELAY, ITERATIONS)
    if len(samples) > 1:
        spectrum = mvdr(spectrum, positions, rate)
    return istft(spectrum.transpose(1, 2, 0), SIZE, SHIFT)[:, : samples.shape[1]].astype(np.float32)


def online_wpe(frames):
    """nara_wpe's recursion on `(frame, freq, channel)`. It starts from `START` times identity."""
    _, bins, channels = frames.shape
    taps = ONLINE_TAPS[channels]
    inverse = np.tile(START * np.eye(taps * channels, dtype=complex), (bins, 1, 1))
    filters, output = np.zeros((bins, taps * channels, channels), complex), np.empty_like(frames)
    padded = np.pad(frames, ((taps + ONLINE_DELAY, 0), (0, 0), (0, 0)))
    for k in range(len(frames)):
        window = padded[k : k + taps + ONLINE_DELAY + 1]
        power = get_power_online(window[-1:].transpose(1, 2, 0))
        output[k], inverse, filters = online_wpe_step(
            window, power, inverse, filters, FORGETTING, taps, ONLINE_DELAY
        )
    return output


def main(source, target, geometry, dtype="complex128"):
    """The script that a user would write for a folder."""
    Path(target).mkdir()
    for path in sorted(Path(source).iterdir()):
        samples, rate = soundfile.read(path, always_2d=True)
        clean = peer_chain(samples.T, np.loadtxt(geometry, ndmin=2), rate, dtype)
        soundfile.write(Path(target, path.name), clean[0], rate)


if __name__ == "__main__":
    main(*sys.argv[1:])
