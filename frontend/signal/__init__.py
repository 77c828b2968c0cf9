"""Time-frequency analysis.

Throughout the package, waveforms are float32 `(channel, sample)` and spectra are complex64
`(freq, channel, frame)`. Band powers are `(band, frame)`; features are `(frame, dimension)`.
"""

SAMPLING_RATE = 16000
"""The rate at which models are fitted and features are extracted, in Hz."""

FRAME_SHIFT = 0.01
"""Seconds between frames, for features and for the face-orientation stage alike."""
