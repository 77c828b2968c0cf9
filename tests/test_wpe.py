"""WPE against nara_wpe, and against an echo whose cancellation is known."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from nara_wpe.utils import stft
from nara_wpe.wpe import wpe_v8
from scenes import decibels
from threadpoolctl import threadpool_limits

from frontend.dereverb.wpe import wpe


def gap(ours, truth):
    return decibels(np.abs(ours - truth), np.abs(truth))


def spectrum_of(samples):
    return stft(samples, 512, 128).transpose(2, 0, 1)[::8].astype(np.complex64)


@pytest.mark.parametrize(("channels", "taps"), [(1, 20), (2, 15), (4, 10), (8, 5)])
def test_it_agrees_with_nara_wpe(distant, channels, taps):
    spectrum = spectrum_of(distant[:channels])
    assert gap(wpe(spectrum, taps, 3, 3), wpe_v8(spectrum.astype(complex), taps, 3, 3)) < -40


@given(st.integers(1, 4), st.integers(1, 3), st.integers(0, 99))
def test_a_recursive_echo_is_cancelled(channels, delay, seed):
    rng = np.random.default_rng(seed)
    dry = rng.standard_normal((2, channels, 3000, 2), np.float32).view(np.complex64)[..., 0]
    dry *= (level := rng.uniform(0.2, 1, 3000).astype(np.float32))
    echo, wet = 0.7 * np.linalg.qr(rng.standard_normal((channels, channels)))[0], dry.copy()
    for frame in range(delay + 1, 3000):
        wet[:, :, frame] += wet[:, :, frame - delay - 1] @ echo
    assert gap(wet, dry) > -3 and gap(wpe(wet, 2, delay, 1, np.tile(level**2, (2, 1))), dry) < -18


def test_threads_and_torch_give_the_same(distant):
    spectrum = spectrum_of(distant)
    with threadpool_limits(1):
        expected = wpe(spectrum, 5, 3)
    with threadpool_limits(2):
        np.testing.assert_array_equal(wpe(spectrum, 5, 3), expected)
    assert gap(wpe(torch.from_numpy(spectrum), 5, 3).numpy(), expected) < -60


def test_a_copied_or_silent_channel_changes_nothing(distant):
    spectrum = spectrum_of(distant[:2])
    more = np.concatenate([spectrum, spectrum, 0 * spectrum], 1)
    assert gap(wpe(more, 5, 3)[:, :2], wpe(spectrum, 5, 3)) < -30
