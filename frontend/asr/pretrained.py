"""Pretrained Hugging Face recognisers: CTC models such as wav2vec 2.0, and Whisper."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from frontend.errors import FrontendError
from frontend.extras import require
from frontend.files import write_text
from frontend.signal import SAMPLING_RATE
from frontend.signal.compute import precision

_WHISPER_WINDOW = 30 * SAMPLING_RATE
_SHORTEST = SAMPLING_RATE // 10
_TOKENS_PER_SECOND = 10
_SPARE_TOKENS = 20


@dataclass(frozen=True)
class Hypothesis:
    """A `runaway` was stopped by the cap on tokens."""

    text: str
    runaway: bool = False


@lru_cache(maxsize=1)
def load_recognizer(name: str) -> tuple[Any, Any]:
    require("recognizers", "a pretrained recogniser")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        whisper = transformers.AutoConfig.from_pretrained(name).model_type == "whisper"
        kind = transformers.AutoModelForSpeechSeq2Seq if whisper else transformers.AutoModelForCTC
        model = kind.from_pretrained(name, dtype=precision(), use_safetensors=True)
        return transformers.AutoProcessor.from_pretrained(name), model.eval().requires_grad_(False)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise FrontendError(
            f"{name}: cannot be loaded as a CTC or Whisper model ({cause})"
        ) from error


def whisper_prompt(model: Any, language: str) -> dict[str, str]:
    if not model.generation_config.is_multilingual:
        return {}
    if f"<|{language}|>" not in model.generation_config.lang_to_id:
        raise FrontendError(f"the recogniser has no language {language!r}: give a code such as ja")
    return {"language": language, "task": "transcribe"}


@torch.inference_mode()
def recognize(name: str, language: str, wave: np.ndarray) -> Hypothesis:
    """Greedy decoding of `(sample,)` audio at 16 kHz."""
    processor, model = load_recognizer(name)
    wave = np.pad(wave, (0, max(0, _SHORTEST - len(wave))))
    if model.config.model_type != "whisper":
        inputs = processor(wave, sampling_rate=SAMPLING_RATE, return_tensors="pt")
        logits = model(**inputs.to(model.dtype)).logits
        return Hypothesis(processor.batch_decode(logits.argmax(-1))[0])
    texts, runaway = [], False
    prompt = whisper_prompt(model, language)
    for piece in np.array_split(wave, -(-len(wave) // _WHISPER_WINDOW)):
        # Whisper's features depend on level, and the rows differ in it.
        piece = 0.5 * piece / max(np.abs(piece).max(), 1e-9)
        inputs = processor(piece, sampling_rate=SAMPLING_RATE, return_tensors="pt")
        cap = _SPARE_TOKENS + _TOKENS_PER_SECOND * len(piece) // SAMPLING_RATE
        tokens = model.generate(**inputs.to(model.dtype), max_new_tokens=cap, num_beams=1, **prompt)
        texts.append(processor.batch_decode(tokens, skip_special_tokens=True)[0].strip())
        runaway |= tokens.shape[1] >= cap
    return Hypothesis(" ".join(texts), runaway)


@dataclass(frozen=True)
class Pretrained:
    """`recognize` for mono waveforms, with hypotheses kept in `cache`, by the audio's hash."""

    name: str
    language: str
    cache: Path

    @cached_property
    def _identity(self) -> bytes:
        local = sorted((p.name, p.stat().st_mtime) for p in Path(self.name).glob("*"))
        return repr((self.name, local, self.language, precision())).encode()

    def __call__(self, samples: np.ndarray) -> Hypothesis:
        key = hashlib.sha256(self._identity + samples.tobytes()).hexdigest()
        path = self.cache / key[:2] / f"{key}.json"
        if not path.exists():
            write_text(path, json.dumps(asdict(recognize(self.name, self.language, samples[0]))))
        return Hypothesis(**json.loads(path.read_bytes()))
