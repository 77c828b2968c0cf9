"""A pretrained recogniser's log likelihood of a transcript, differentiable in the waveform."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn.functional import ctc_loss, pad

from frontend.asr.pretrained import load_recognizer, whisper_prompt
from frontend.asr.text import normalize


def _ctc_tokens(tokenizer: Any, text: str) -> list[int] | None:
    """In the case that the model spells in."""
    for own in (normalize(text), normalize(text).upper()):
        if tokenizer.unk_token_id not in (tokens := tokenizer(own).input_ids):
            return tokens
    return None


def _ctc(processor: Any, model: Any, tokens: list[int], wave: torch.Tensor) -> torch.Tensor:
    if processor.feature_extractor.do_normalize:
        wave = (wave - wave.mean()) / (wave.var() + 1e-7).sqrt()
    scores = model(wave[None].to(model.dtype)).logits[0].float().log_softmax(1)
    frames, length = torch.tensor(len(scores)), torch.tensor(len(tokens))
    blank = model.config.pad_token_id
    return -ctc_loss(scores, torch.tensor(tokens), frames, length, blank, "sum", zero_infinity=True)


def whisper_features(extractor: Any, wave: torch.Tensor) -> torch.Tensor:
    """What its feature extractor gives, which only takes numpy."""
    wave, window = (
        pad(wave, (0, extractor.n_samples - len(wave))),
        torch.hann_window(extractor.n_fft),
    )
    spectrum = torch.stft(
        wave, extractor.n_fft, extractor.hop_length, window=window, return_complex=True
    )
    powers = torch.view_as_real(spectrum[:, :-1]).square().sum(2)
    logs = (wave.new_tensor(extractor.mel_filters.T) @ powers).clamp(min=1e-10).log10()
    return (logs.maximum(logs.max() - 8) + 4) / 4


def _whisper(processor: Any, model: Any, tokens: list[int], wave: torch.Tensor) -> torch.Tensor:
    features = whisper_features(processor.feature_extractor, 0.5 * wave / wave.abs().max())
    ids = torch.tensor([tokens])
    logits = model(features[None].to(model.dtype), decoder_input_ids=ids[:, :-1]).logits
    first = len(processor.tokenizer.prefix_tokens) - 1
    return logits[0].float().log_softmax(1).gather(1, ids[0, 1:, None])[first:].sum()


def likelihood_of(
    name: str, language: str, text: str
) -> Callable[[torch.Tensor], torch.Tensor] | None:
    """For `(sample,)` waveforms at 16 kHz, of up to 30 s. None if the model cannot spell `text`."""
    if not normalize(text):
        return None
    processor, model = load_recognizer(name)
    if model.config.model_type != "whisper":
        tokens = _ctc_tokens(processor.tokenizer, text)
        return partial(_ctc, processor, model, tokens) if tokens else None
    processor.tokenizer.set_prefix_tokens(**whisper_prompt(model, language))
    spoken = text.capitalize() if text.isupper() else text
    tokens = processor.tokenizer(" " * spoken.isascii() + spoken).input_ids
    fits = len(tokens) <= model.config.max_target_positions
    return partial(_whisper, processor, model, tokens) if fits else None
