"""The estimator's losses and its training loop."""

import numpy as np
import pytest
import torch
import toy

from frontend.asr.recognizer import Aligner
from frontend.dereverb.estimator import FINE_BANDS, Estimator, band_centres, conditions
from frontend.signal.bands import MEL_EDGES, mel
from frontend.signal.context import Whole
from frontend.training import estimator, optimize
from frontend.training.estimator import UNALIGNED, Plan, fit_estimator, lesson, state_loss


def echoing(seed):
    """Sparse bursts, and the same with an exponential tail."""
    rng = np.random.default_rng(seed)
    dry = np.repeat(rng.random((40, 8)) ** 8, 16, 1).repeat(4, 0).astype(np.float32)
    wet = np.apply_along_axis(np.convolve, 0, dry, 0.85 ** np.arange(40))[:160].astype(np.float32)
    return lesson(np.stack([wet] * 3), conditions(0, 1), dry, np.full(160, UNALIGNED))


def held_out_loss(parameters):
    own = echoing(99)
    powers = np.exp(own.logs.astype(np.float32))
    gains = Estimator.of(parameters).gains(powers[:3], own.told, Whole()) if parameters else 1
    parts = powers[0] * gains**2, powers[3], powers[0]
    return float(estimator.signal_loss(*(torch.tensor(part[None]) for part in parts)))


def test_training_lowers_the_loss_on_new_input():
    trained = fit_estimator([echoing(k) for k in range(20)], Plan(40, 1, 0.004))
    assert held_out_loss(trained) < 0.5 * held_out_loss(None)


def test_an_interrupted_run_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(optimize, "_SECONDS_A_CHECKPOINT", 0)
    steps, batch = [], estimator._batch

    def recorded(lessons, plan, step):
        steps.append(step)
        if steps.count(3) == 1 and step == 3:
            raise KeyboardInterrupt
        return batch(lessons, plan, step)

    monkeypatch.setattr(estimator, "_batch", recorded)
    arguments = [echoing(0)], Plan(5, 1, 0.004), None, None, tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        fit_estimator(*arguments)
    resumed = fit_estimator(*arguments)
    assert steps == [0, 0, 1, 2, 3, 0, 3, 4]
    np.testing.assert_equal(resumed, fit_estimator(*arguments[:2]))


def test_dry_speech_is_its_own_target():
    dry = np.random.default_rng(0).random((160, FINE_BANDS), np.float32)
    logs = lesson(np.stack([7 * dry] * 3), conditions(0, 1), dry, np.zeros(160)).logs
    np.testing.assert_allclose(logs[3], logs[0], atol=0.01)


def test_the_state_loss_is_lowest_for_the_true_states():
    hmm = toy.trained()[0]
    words, fbank, _ = toy.speak(100)
    states = Aligner(hmm, toy.LEXICON)(fbank, words)
    frames = np.arange(0, len(states) - 1, 1.6).round().astype(int)
    logs = [np.interp(mel(band_centres()), MEL_EDGES[1:-1], row) for row in fbank.numpy()[frames]]
    output = torch.tensor(np.exp(logs), dtype=torch.float32)[None]
    true = torch.tensor(states[frames])[None]
    assert state_loss(output, true, hmm) < 0.3 * state_loss(output, true.roll(10), hmm)
    assert state_loss(output, torch.full_like(true, UNALIGNED), hmm) == 0
