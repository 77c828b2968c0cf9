import kaldi_native_fbank
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scenes import RATE, babble

from frontend.signal.bands import BANDS_TO_MEL, bands_to_bins
from frontend.signal.fbank import fbank
from frontend.signal.stft import Stft


@given(
    st.integers(1, 200_000), st.sampled_from([8000, 16000, 22050, 44100]), st.sampled_from([2, 4])
)
def test_the_stft_gives_back_its_input(length, rate, overlap):
    samples = np.random.default_rng(length).standard_normal((1, length), np.float32)
    output = Stft(rate, overlap).process(samples, lambda spectrum, state: (spectrum, state), None)
    np.testing.assert_allclose(output, samples, atol=1e-5)


@pytest.mark.parametrize("length", [4000, 16000, 16079, 16081])
def test_fbank_equals_kaldi_native_fbank(length):
    samples = babble(1, length)
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, False
    options.mel_opts.num_bins = 40
    peer = kaldi_native_fbank.OnlineFbank(options)
    peer.accept_waveform(RATE, (samples[0] * 32768).tolist())
    peer.input_finished()
    expected = [peer.get_frame(k) for k in range(peer.num_frames_ready)]
    np.testing.assert_allclose(fbank(torch.from_numpy(samples)), expected, atol=2e-3)


def test_one_value_for_all_bands_is_that_value_at_every_frequency():
    np.testing.assert_allclose(BANDS_TO_MEL.sum(1), 1, atol=1e-6)
    np.testing.assert_allclose(bands_to_bins(Stft(48000)).sum(1), 1, atol=1e-6)
