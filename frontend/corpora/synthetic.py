"""A small Japanese corpus in JNAS layout, spoken by Open JTalk, for a first run without JNAS.

Open JTalk has one voice. Speakers differ in pitch, speed and, through resampling, the length of
the vocal tract.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import signal

from frontend.files import write_text
from frontend.interop.audio import write_audio
from frontend.parallel import Workers, parallel_map
from frontend.signal import SAMPLING_RATE

TEST_SET = "IPA98_testset_100"

_WORDS = {
    "誰": "先生 学生 医者 記者 社長 選手 市長 友達 子供 母 父 兄 姉 弟 妹 店員",
    "時": "今日 昨日 今朝 昨夜 先週 先月 去年 夕方 午前 午後",
    "所": "駅 学校 病院 公園 銀行 工場 会社 空港 図書館 教室 京都 東京 大阪 海 山 町",
    "物": "本 新聞 手紙 写真 地図 切符 時計 鞄 傘 鍵 箱 靴 机 椅子 野菜 魚 薬 花",
    "為": "買った 売った 借りた 貸した 探した 作った 送った 運んだ 選んだ 見た 忘れた 拾った",
    "行": "行った 来た 帰った 戻った 走った 歩いた 急いだ 向かった",
    "様": "赤い 青い 白い 黒い 古い 新しい 大きい 小さい 高い 安い 重い 軽い",
}
_PATTERNS = [
    "誰 が 所 で 物 を 為",
    "時 誰 が 様 物 を 為",
    "誰 と 誰 が 所 に 行",
    "時 所 の 誰 が 物 を 為",
    "誰 が 様 物 と 物 を 為",
    "時 誰 も 所 から 所 まで 行",
    "所 で 為 物 が 様",
]
_NOISE_FLOOR = 10 ** (-50 / 20)


@dataclass(frozen=True)
class _Speaker:
    name: str
    sentences: list[str]
    tested: bool
    seed: int


def _sentences(count: int, rng: np.random.Generator) -> list[str]:
    found: dict[str, None] = {}
    while len(found) < count:
        slots = _PATTERNS[rng.integers(len(_PATTERNS))].split()
        found[" ".join(rng.choice(_WORDS.get(slot, slot).split()) for slot in slots)] = None
    return list(found)


def _record(root: Path, speaker: _Speaker) -> None:
    """Every fourth sentence of a training speaker is filed as a balanced one, as in JNAS."""
    import pyopenjtalk

    rng, name = np.random.default_rng(speaker.seed), speaker.name
    female = name.startswith("F")
    pitch = rng.uniform(-3, 1) if female else rng.uniform(-11, -6)
    tract = rng.integers(97, 105) if female else rng.integers(86, 95)
    speed = rng.uniform(0.9, 1.15) * 100 / tract
    lines: dict[Path, str] = {}
    for number, sentence in enumerate(speaker.sentences, start=1):
        wave, rate = pyopenjtalk.tts(sentence.replace(" ", ""), speed=speed, half_tone=pitch)
        wave = signal.resample_poly(wave, 100 * SAMPLING_RATE, tract * rate)
        wave += _NOISE_FLOOR * wave.std() * rng.standard_normal(len(wave))
        wave *= rng.uniform(0.3, 0.8) / np.abs(wave).max()
        kind = "PB" if number % 4 == 0 and not speaker.tested else "NP"
        key = f"N{name}{number:03d}" if kind == "NP" else f"B{name}A{number:02d}"
        places = [(f"WAVES_HS/{name}/{kind}", f"Transcription/KANJI/{kind}/{name}")]
        if speaker.tested:
            base, group = f"DOCS/Test_set/{TEST_SET}", "female" if female else "male"
            places.append((f"{base}/WAVES/{group}", f"{base}/Transcription/KANJI/{group}/{name}"))
        for waves, stem in places:
            write_audio(root / waves / f"{key}_HS.wav", wave[None], SAMPLING_RATE)
            table = root / f"{stem}_KAN.txt"
            lines[table] = lines.get(table, "") + f"{key} {sentence}\n".replace(" ", "\u3000")
    for table, text in lines.items():
        write_text(table, text)


def synthesize_jnas(root: Path, speakers: int, sentences: int, workers: Workers) -> None:
    """Each speaker reads `sentences` that nobody else does. One in six is in the test set."""
    texts = _sentences(speakers * sentences, np.random.default_rng(0))
    cast = [
        _Speaker(f"{'FM'[k % 2]}{k + 1:03d}", texts[k::speakers], k < max(1, speakers // 6), k)
        for k in range(speakers)
    ]
    list(parallel_map(partial(_record, root), cast, workers, "synthesis"))
