"""The RTF filter's taps, and the response that it corrects: equations 6 and 12.

The filter acts on each band's power, with one tap a frame. Tap 0 is 1, which fixes its scale. The
others follow the reflections of the room's own envelope, times one `strength` a band. A turned
head weakens the direct sound by a factor that does not depend on the room, and neither does this.
"""

import numpy as np
from numpy import fft

from frontend.dereverb.envelope import LAGS, normalized

_DIRECT_LAGS = 2
_MEMORY = 20
_STABLE_SUM = 0.8
_FFT_SIZE = 2048

_TAPER = np.exp(-np.arange(LAGS) / _MEMORY) * (np.arange(LAGS) >= _DIRECT_LAGS)


def reflection_taps(envelope: np.ndarray) -> np.ndarray:
    """`(band, lag)`: what a strength of 1 takes away from the identity."""
    return envelope * _TAPER


def corrected_envelope(envelope: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """The response at theta, from that at 0.

    The filter makes speech at theta sound frontal, so the response goes through its *inverse*.
    """
    taps = strengths[:, None] * reflection_taps(envelope)
    taps /= np.maximum(np.abs(taps.sum(1, keepdims=True)) / _STABLE_SUM, 1)
    spectrum = fft.rfft(envelope.astype(float), _FFT_SIZE) / (1 - fft.rfft(taps, _FFT_SIZE))
    return normalized(np.maximum(fft.irfft(spectrum)[:, :LAGS], 0))
