"""`asr-frontend adapt`, with closed forms and tiny random models as its recognisers."""

import json

import numpy as np
import pytest
import soundfile
import torch
import transformers
from scenes import RATE, babble, decibels
from scipy import signal

import frontend
from frontend import Frontend, Stream, adapt
from frontend.asr.likelihood import likelihood_of, whisper_features
from frontend.asr.pretrained import load_recognizer, recognize
from frontend.model import load_model, save_with_network
from frontend.training import tuning

LOGS = {
    "exponents": np.linspace(0.5, -0.5, 8, dtype="f"),
    "levels": np.linspace(-1, 0, 8, dtype="f"),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Muffled bursts, a second each."""
    monkeypatch.setattr(tuning, "_STEPS", 12)
    (tmp_path / "in").mkdir()
    for k in range(9):
        muffled = signal.lfilter([0.2], [1, -0.8], babble(k, RATE)[0])
        soundfile.write(tmp_path / f"in/{k}.wav", muffled, RATE)
    (tmp_path / "text").write_text("".join(f"{k} w{k}\n" for k in range(9)))
    return tmp_path / "in"


def brightness(wave):
    return wave.diff().std().log() - wave.std().log()


def dullness(_, __, wave):
    return round(-100 * float(brightness(torch.tensor(wave))))


def test_the_model_gets_what_raises_the_likelihood(cli, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(adapt, "likelihood_of", lambda *_: brightness)
    monkeypatch.setattr(adapt, "_errors", dullness)
    status, _, report = cli("adapt", folder, tmp_path / "model", "--text", tmp_path / "text")
    assert status == 0 and "has the new parameters" in report
    samples = signal.lfilter([0.2], [1, -0.8], babble(99, RATE)[0])
    for run in (
        lambda m: Frontend(model=m).enhance(samples, RATE),
        lambda m: Stream(model=m).process(samples),
    ):
        old, new = (brightness(torch.tensor(run(own))) for own in (None, tmp_path / "model"))
        assert new > old + 0.2
    assert "never overwritten" in cli("adapt", folder, tmp_path / "model")[2]


@pytest.mark.parametrize("worse", ["likelihood", "errors"])
def test_the_old_parameters_stay_if_held_out_speech_does_worse(
    cli, folder, tmp_path, monkeypatch, worse
):
    def likelihood_of(_, __, text):
        fitted = int(text[1]) % 3
        return brightness if fitted or worse == "errors" else lambda wave: -brightness(wave)

    sign = -1 if worse == "errors" else 1
    monkeypatch.setattr(adapt, "likelihood_of", likelihood_of)
    monkeypatch.setattr(adapt, "_errors", lambda *own: sign * dullness(*own))
    save_with_network(tmp_path / "old", None, "tuning", LOGS, {})
    options = "--text", tmp_path / "text", "--model", tmp_path / "old"
    status, _, report = cli("adapt", folder, tmp_path / "new", *options)
    assert status == 0 and "has the old parameters" in report
    assert load_model(tmp_path / "new").hashes == load_model(tmp_path / "old").hashes
    assert load_model(tmp_path / "new").hash("learned") != load_model().hash("learned")


@pytest.mark.parametrize("channels", [1, 2])
def test_what_is_fitted_is_what_enhance_runs(tmp_path, distant, channels):
    save_with_network(tmp_path / "model", None, "tuning", LOGS, {})
    samples = distant[:channels, :RATE] / abs(distant[:channels, :RATE]).max()
    fitted = tuning.waveform(Frontend().estimate(samples, RATE), LOGS).numpy()[:RATE]
    assert (
        decibels(Frontend(model=tmp_path / "model").enhance(samples, RATE) - fitted, fitted) < -60
    )


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder, letters = tmp_path_factory.mktemp("tiny"), ["<pad>", "<unk>", "|", *"ABW"]
    (folder / "vocab.json").write_text(json.dumps({own: k for k, own in enumerate(letters)}))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(
        folder / "vocab.json", bos_token=None, eos_token=None
    )
    transformers.Wav2Vec2Processor(
        transformers.Wav2Vec2FeatureExtractor(), tokenizer
    ).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "conv_dim": [8] * 7}
    config = transformers.Wav2Vec2Config(
        vocab_size=len(letters), num_hidden_layers=1, num_attention_heads=1, **sizes
    )
    torch.manual_seed(0)
    model = transformers.Wav2Vec2ForCTC(config)
    model.lm_head.bias.data[letters.index("<unk>")] = -9
    model.save_pretrained(folder)
    return str(folder)


def test_the_likelihood_is_the_recognisers_own_loss(tiny):
    (processor, model), wave = load_recognizer(tiny), babble(0, RATE)[0]
    inputs = processor(wave, sampling_rate=RATE, return_tensors="pt").to(model.dtype)
    loss = model(**inputs, labels=torch.tensor([[3, 4, 2, 5]])).loss
    assert float(likelihood_of(tiny, "en", "Ab, w!")(torch.tensor(wave))) == pytest.approx(
        -float(loss), rel=0.02
    )
    assert likelihood_of(tiny, "en", "音声") is None and recognize(tiny, "en", wave).text


def test_whispers_features_are_its_extractors():
    extractor, wave = transformers.WhisperFeatureExtractor(), babble(0, RATE)[0]
    expected = extractor(wave, sampling_rate=RATE).input_features[0]
    np.testing.assert_allclose(whisper_features(extractor, torch.tensor(wave)), expected, atol=1e-3)


def test_a_kaldi_folder_and_a_manifest_supply_transcripts_and_a_first_pass_the_rest(
    cli, folder, tmp_path, tiny
):
    (data := tmp_path / "data").mkdir()
    (data / "wav.scp").write_text("".join(f"{k} {folder}/{k}.wav\n" for k in range(9)))
    (data / "text").write_text("".join(f"{k} a b\n" for k in range(4)))
    frontend.load_cuts(data).to_file(tmp_path / "cuts.jsonl")
    for source in (data, tmp_path / "cuts.jsonl"):
        target = tmp_path / f"{source.stem}-model"
        status, _, report = cli("adapt", source, target, "--recognizer", tiny, "--first-pass", tiny)
        assert status == 0 and "9 utterances, of which a first pass transcribed 5" in report
        assert load_model(target).hash("rtf-gain") == load_model().hash("rtf-gain")


def test_too_little_or_the_wrong_input_writes_nothing(cli, folder, tmp_path, tiny):
    (tmp_path / "ja").write_text("".join(f"{k} 音声\n" for k in range(9)), encoding="utf-8")
    for source, options, message in (
        (folder / "0.wav", [], "at least 9"),
        (folder, ["--text", tmp_path / "ja"], "--language"),
        (folder, ["--array", "nao"], "1 channels, but the array has 4"),
    ):
        names = "--recognizer", tiny, "--first-pass", tiny
        status, _, report = cli("adapt", source, tmp_path / "model", *names, *options)
        assert status == 2 and message in report and not (tmp_path / "model").exists()
