"""Stage 8: recognise each row, with the recipe's own recogniser or a pretrained one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from uuid import uuid4

import kaldifst
import safetensors.numpy
import safetensors.torch
import torch
from lhotse.cut import Cut

from frontend.asr.adaptation import Adapter
from frontend.asr.dnn import Dnn
from frontend.asr.graphs import Graphs
from frontend.asr.hmm import Hmm
from frontend.asr.lexicon import read_lexicon, write_lexicon
from frontend.asr.pretrained import Hypothesis, Pretrained
from frontend.asr.recognizer import Decoder
from frontend.errors import FrontendError
from frontend.files import atomic, read_text, write_text
from frontend.interop.kaldi import write_table
from frontend.parallel import parallel_map
from frontend.recipe.enhance import tested_speech
from frontend.recipe.experiment import Experiment
from frontend.recipe.language import language_model
from frontend.recipe.recognizers import aligning_hmm, model_path
from frontend.recipe.rows import HEADLINE, Row
from frontend.recipe.speech import features

Recognizer = Callable[[Cut], Hypothesis]


def _graph_path(experiment: Experiment, model: str) -> Path:
    """The networks share their states and transitions, and so one graph."""
    return experiment.folder(8) / f"{model if experiment.config.recognizer == 'hmm' else 'dnn'}.fst"


def _write_graph(experiment: Experiment, path: Path) -> None:
    folder = experiment.folder(8)
    if experiment.config.recognizer == "hmm":
        hmm, tying = Hmm.load(model_path(experiment, path.stem)), None
    else:
        hmm = aligning_hmm(experiment)
        tying = safetensors.numpy.load_file(model_path(experiment, "tree"))["tying"]
    graphs = Graphs(hmm, read_lexicon(folder / "lexicon.txt"))
    with atomic(path) as temporary:
        graphs.decoding(read_text(folder / "lm.arpa"), tying).write(str(temporary))


@dataclass(frozen=True)
class _Own:
    """A worker keeps what it has loaded for the same `run`, and only then: it may outlive one."""

    experiment: Experiment = field(compare=False)
    row: Row
    run: str

    def __call__(self, cut: Cut) -> Hypothesis:
        scores, decoder = _load(self)
        return Hypothesis(decoder(scores(features(cut))))


@lru_cache(maxsize=1)
def _load(own: _Own) -> tuple[Callable[[torch.Tensor], torch.Tensor], Decoder]:
    experiment, config = own.experiment, own.experiment.config
    graph = kaldifst.StdVectorFst.read(str(_graph_path(experiment, own.row.model)))
    lexicon = read_lexicon(experiment.folder(8) / "lexicon.txt")
    decoder = Decoder(graph, lexicon, config.acoustic_scale, config.beam)
    model = (Hmm if config.recognizer == "hmm" else Dnn).load(model_path(experiment, own.row.model))
    if not own.row.adapted:
        return model.scores, decoder
    neighbours = safetensors.torch.load_file(model_path(experiment, "neighbours"))["counts"]
    adapter = Adapter(aligning_hmm(experiment), neighbours)
    if config.recognizer == "hmm":
        return lambda fbank: adapter(fbank).hmm.scores(fbank), decoder
    return lambda fbank: model.scores(adapter(fbank).compensated(fbank)), decoder


def _with_pretrained(model: Pretrained, cut: Cut) -> Hypothesis:
    return model(cut.load_audio())


def _decode(recognize: Recognizer, cut: Cut) -> list[Cut]:
    hypothesis, labels = recognize(cut), cut.supervisions[0]
    labels.custom = (labels.custom or {}) | {
        "hypothesis": hypothesis.text,
        "runaway": hypothesis.runaway,
    }
    return [cut]


def decode(experiment: Experiment) -> None:
    config, folder = experiment.config, experiment.folder(8)
    if config.trains_recognizer:
        lexicon, arpa = language_model(experiment)
        write_lexicon(folder / "lexicon.txt", lexicon)
        write_text(folder / "lm.arpa", arpa)
        paths = sorted({_graph_path(experiment, model) for model in config.models})
        missing = [path for path in paths if not path.exists()]
        list(parallel_map(partial(_write_graph, experiment), missing, experiment.local_jobs))
    for name, row in config.table_rows.items():
        recognize: Recognizer = _Own(experiment, row, uuid4().hex)
        if not config.trains_recognizer:
            cache = config.cache or experiment.root / "cache"
            recognize = partial(
                _with_pretrained, Pretrained(config.recognizer, config.language, cache)
            )
        cuts = tested_speech(experiment, name)
        if (detail := config.detail_thetas) and name not in HEADLINE:
            cuts = cuts.filter(lambda cut: cut.supervisions[0].angle in detail)
        if not cuts:
            raise FrontendError("no test utterance has one of the detail_thetas")
        cuts = experiment.make_cuts(8, name, partial(_decode, recognize), cuts, 10)
        write_table(
            folder / f"{name}.hyp",
            {c.id: " ".join(c.supervisions[0].hypothesis.split()) for c in cuts},
        )
        if row.audio == "dry":
            write_table(folder / "dry.text", {cut.id: cut.supervisions[0].text for cut in cuts})
    test = experiment.cuts(3, "test")
    write_table(folder / "text", {cut.id: cut.supervisions[0].text for cut in test})
    write_table(folder / "utt2theta", {cut.id: f"{cut.supervisions[0].angle:g}" for cut in test})
