"""The best chain that users can assemble without this project: nara_wpe, then an MVDR beam."""

import sys
from pathlib import Path

import numpy as np
import soundfile
from nara_wpe.utils import istft, stft
from nara_wpe.wpe import wpe_v8

SIZE, SHIFT, DELAY, ITERATIONS = 512, 128, 3, 3
TAPS = {1: 40, 2: 30, 4: 20, 8: 10}
LOADING = 0.01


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


def main(source, target, geometry, dtype="complex128"):
    """The script that a user would write for a folder."""
    Path(target).mkdir()
    for path in sorted(Path(source).iterdir()):
        samples, rate = soundfile.read(path, always_2d=True)
        clean = peer_chain(samples.T, np.loadtxt(geometry, ndmin=2), rate, dtype)
        soundfile.write(Path(target, path.name), clean[0], rate)


if __name__ == "__main__":
    main(*sys.argv[1:])
