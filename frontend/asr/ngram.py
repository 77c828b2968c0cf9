"""Interpolated Kneser-Ney n-gram models, written in ARPA format."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from frontend.asr.text import normalize
from frontend.errors import FrontendError
from frontend.files import PathLike, read_lines

START, END = "<s>", "</s>"

Gram = tuple[str, ...]


def _counts(sentences: Iterable[Sequence[str]], known: set[str], order: int) -> list[Counter[Gram]]:
    """For each order, how often an n-gram occurs; below the top, after how many distinct words."""
    raw: list[Counter[Gram]] = [Counter() for _ in range(order)]
    for sentence in sentences:
        words = (START, *sentence, END)
        for n, counts in enumerate(raw, start=1):
            grams = (words[i : i + n] for i in range(len(words) - n + 1))
            counts.update(gram for gram in grams if known.issuperset(gram))
    adjusted = []
    for lower, higher in zip(raw, raw[1:]):  # noqa: B905
        contexts = Counter(gram[1:] for gram in higher)
        adjusted.append(
            Counter({g: c if g[0] == START else contexts[g] or 1 for g, c in lower.items()})
        )
    adjusted.append(raw[-1])
    del adjusted[0][(START,)]
    return adjusted


def _discount(counts: Counter[Gram]) -> float:
    frequency = Counter(counts.values())
    return min(max(frequency[1] / max(frequency[1] + 2 * frequency[2], 1), 0.3), 0.95)


def estimate_arpa(sentences: Iterable[Sequence[str]], vocabulary: Iterable[str], order: int) -> str:
    """A closed-vocabulary model. Every word of `vocabulary` is possible, seen or not."""
    predicted = {*vocabulary, END}
    probability: dict[Gram, float] = {}
    back_off: dict[Gram, float] = {}
    for counts in _counts(sentences, predicted | {START}, order):
        discount = _discount(counts)
        followers: defaultdict[Gram, dict[str, int]] = defaultdict(dict)
        for gram, count in counts.items():
            followers[gram[:-1]][gram[-1]] = count
        for history, seen in followers.items():
            total = sum(seen.values())
            back_off[history] = discount * len(seen) / total
            for word in seen if history else predicted:
                lower = probability[(*history[1:], word)] if history else 1 / len(predicted)
                own = max(seen.get(word, 0) - discount, 0) / total
                probability[(*history, word)] = own + back_off[history] * lower
    probability[(START,)] = 1e-99

    def entry(gram: Gram) -> str:
        weight = f"\t{math.log10(back_off[gram]):.6f}" if gram in back_off else ""
        return f"{math.log10(probability[gram]):.6f}\t{' '.join(gram)}{weight}\n"

    sections = {n: sorted(g for g in probability if len(g) == n) for n in range(1, order + 1)}
    sections = {n: grams for n, grams in sections.items() if grams}
    header = "".join(f"ngram {n}={len(grams)}\n" for n, grams in sections.items())
    body = "".join(f"\n\\{n}-grams:\n{''.join(map(entry, grams))}" for n, grams in sections.items())
    return f"\\data\\\n{header}{body}\n\\end\\\n"


def read_arpa(path: PathLike, encoding: str = "utf-8") -> tuple[str, list[str]]:
    """The model's text with its words normalised as the lexicon's are, and those words."""
    lines: list[str] = []
    words: dict[str, str] = {}
    order = 0
    for where, line in read_lines(path, encoding):
        if line.startswith("\\"):
            section = re.fullmatch(r"\\(\d+)-grams:", line)
            order, line = int(section[1]) if section else 0, f"\n{line}"
        elif order:
            fields = line.split()
            if len(fields) - order not in (1, 2):
                raise FrontendError(f"{where}: expected a log probability and {order} words")
            for k, spelling in enumerate(fields[1 : 1 + order], start=1):
                word = normalize(spelling)
                # Where two spellings become one word, the first keeps it.
                if (
                    word
                    and " " not in word
                    and spelling[0] != "<"
                    and words.setdefault(word, spelling) == spelling
                ):
                    fields[k] = word
                elif spelling not in (START, END):
                    fields[k] = f"<{spelling}>"
            line = "\t".join(fields)
        lines.append(line)
    if not words or lines[-1] != "\n\\end\\":
        raise FrontendError(f"{path}: not a whole ARPA file, which has n-grams and then \\end\\")
    return "\n".join(lines).lstrip() + "\n", list(words)
