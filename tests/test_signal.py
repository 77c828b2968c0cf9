import kaldi_native_fbank
import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import babble

from frontend.signal.bands import BANDS_TO_MEL, bands_to_bins
from frontend.signal.fbank import WINDOWS, Filterbank, fbank
from frontend.signal.stft import Stft


@given(
    st.integers(1, 200_000), st.sampled_from([8000, 16000, 22050, 44100]), st.sampled_from([2, 4])
)
def test_the_stft_gives_back_its_input(length, rate, overlap):
    samples = np.random.default_rng(length).standard_normal((1, length), np.float32)
    output = Stft(rate, overlap).process(samples, lambda spectrum, state: (spectrum, state), None)
    np.testing.assert_allclose(output, samples, atol=1e-5)


def peer_fbank(samples, bank):
    options = kaldi_native_fbank.FbankOptions()
    frame, mel = options.frame_opts, options.mel_opts
    frame.dither, frame.samp_freq, frame.frame_length_ms = (
        0,
        bank.sample_frequency,
        bank.frame_length,
    )
    frame.preemph_coeff, mel.num_bins = bank.preemphasis_coefficient, bank.num_mel_bins
    for name, value in vars(bank).items():
        for group in (options, frame, mel):
            if hasattr(group, name):
                setattr(group, name, value)
    peer = kaldi_native_fbank.OnlineFbank(options)
    peer.accept_waveform(bank.sample_frequency, (samples[0] * 32768).tolist())
    peer.input_finished()
    return [peer.get_frame(k) for k in range(peer.num_frames_ready)]


BANKS = st.builds(
    Filterbank,
    sample_frequency=st.sampled_from([8000, 16000, 22050, 44100]),
    num_mel_bins=st.sampled_from([23, 40]),
    high_freq=st.sampled_from([0, -400, 3700]),
    use_energy=st.booleans(),
    raw_energy=st.booleans(),
    energy_floor=st.sampled_from([0, 1e6]),
    snip_edges=st.booleans(),
    frame_length=st.sampled_from([20, 25]),
    remove_dc_offset=st.booleans(),
    window_type=st.sampled_from(list(WINDOWS)),
)


@settings(max_examples=100)
@given(st.integers(1, 500) | st.integers(1, 30000), st.just(Filterbank()) | BANKS)
def test_fbank_equals_kaldi_native_fbank(length, bank):
    samples = babble(1, length) + 0.001
    ours = fbank(samples, **vars(bank))
    expected = np.reshape(peer_fbank(samples, bank), (-1, ours.shape[1]))
    assert ours.dtype == np.float32
    np.testing.assert_allclose(ours, expected, atol=2e-3)


def test_fbank_is_differentiable_in_torch():
    samples = torch.tensor(babble(1, 500), dtype=torch.float64, requires_grad=True)
    np.testing.assert_allclose(fbank(samples).detach(), fbank(babble(1, 500)), atol=1e-3)
    assert torch.autograd.gradcheck(fbank, samples, fast_mode=True)


def test_one_value_for_all_bands_is_that_value_at_every_frequency():
    np.testing.assert_allclose(BANDS_TO_MEL.sum(1), 1, atol=1e-6)
    np.testing.assert_allclose(bands_to_bins(Stft(48000)).sum(1), 1, atol=1e-6)
