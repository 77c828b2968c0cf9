"""Scoring a file of hypotheses against a file of references."""

import logging
from pathlib import Path

from frontend.angles import read_angles
from frontend.asr.scoring import Unit, bootstrap, count_errors
from frontend.asr.text import is_japanese, normalize
from frontend.errors import FrontendError
from frontend.files import read_table
from frontend.tables import format_table

log = logging.getLogger(__name__)

_MOST_ANGLES, _STEP, _FEW_ROWS = 37, 30, 8


def _stepped(thetas: dict[str, float], step: int | None) -> dict[str, float]:
    """Sizes, to the nearest `step`. Without one, angles stay as they are unless they are many."""
    if step is None and len(set(thetas.values())) > _MOST_ANGLES:
        log.info(
            "there are many angles, so their sizes go to the nearest %d degrees", step := _STEP
        )
    if not step:
        return thetas
    return {key: min(180, (abs(own) + step / 2) // step * step) for key, own in thetas.items()}


def score_files(
    reference: Path, hypothesis: Path, utt2theta: Path | None, unit: Unit, step: int | None = None
) -> str:
    """A table of error rates, with a line for each theta and one for all."""
    wanted, heard = (
        {key: text for key, (_, text) in read_table(path).items()}
        for path in (reference, hypothesis)
    )
    counts = {key: count_errors(text, heard.get(key, ""), unit) for key, text in wanted.items()}
    if not any(length for _, length in counts.values()):
        raise FrontendError(
            f"{reference}: there is no text; expected lines of `utterance words...`"
        )
    if heard and heard.keys().isdisjoint(wanted):
        raise FrontendError(f"{hypothesis}: none of its utterance ids is in {reference}")
    missing = sum(key not in heard for key in wanted)
    empty = sum(key in heard and not normalize(heard[key]) for key in wanted)
    if missing or empty:
        log.warning("%d hypotheses are missing and %d empty: scored as deletions", missing, empty)
    if extra := len(heard.keys() - wanted.keys()):
        log.warning("%d hypotheses have no reference, and are not scored", extra)
    for path, texts in ((reference, wanted), (hypothesis, heard)):
        if (
            unit == "word"
            and all(len(t.split()) <= 1 for t in texts.values())
            and any(map(is_japanese, texts.values()))
        ):
            log.warning(
                "%s is Japanese without spaces, so each line is one word: try --unit char", path
            )

    groups: dict[str, list[str]] = {}
    if utt2theta:
        thetas = _stepped(read_angles(utt2theta), step)
        for key in sorted(wanted, key=lambda key: thetas.get(key, 360)):
            groups.setdefault(f"{thetas[key]:g}" if key in thetas else "unknown", []).append(key)
    if step is None and len(groups) > max(_FEW_ROWS, len(wanted) / 3):
        log.info("most angles have few utterances: --step 60 would group them")
    measure = "WER" if unit == "word" else "CER"
    lines = [["theta", "utterances", f"{unit}s", "errors", f"{measure} %", "95% interval"]]
    for name, keys in (groups | {"all": list(wanted)}).items():
        errors, lengths = zip(*(counts[key] for key in keys), strict=True)
        rate = bootstrap(errors, lengths, keys)
        totals = map(str, (len(keys), sum(lengths), sum(errors)))
        lines.append([name, *totals, f"{rate.value:.2f}", f"[{rate.low:.2f}, {rate.high:.2f}]"])
    return format_table(lines)
