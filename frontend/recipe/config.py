"""A recipe's settings. docs/recipes.md explains each."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from frontend.angles import parse_angle
from frontend.errors import FrontendError
from frontend.files import read_text
from frontend.recipe.rows import HEADLINE, PROPOSED, ROWS, Row

Count = Annotated[int, Field(ge=1)]
File = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Thetas = Annotated[
    list[float], Field(min_length=1), AfterValidator(lambda x: sorted(set(map(parse_angle, x))))
]
Side = Annotated[float, Field(ge=2.2, le=30)]
Rt60 = Annotated[float, Field(ge=0, le=2)]


class Config(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    name: str = "recipe"
    format: Literal["jnas", "librispeech", "commonvoice", "an4", "recordings"] = "jnas"
    corpus: File | None = None
    language: str = "en"
    encoding: str = "utf-8"
    jnas_test_set: str = "IPA98_testset_100"
    jnas_microphone: Literal["HS", "DT"] = "HS"
    librispeech_train: list[str] = ["train-clean-5", "train-clean-100"]
    librispeech_tune: list[str] = ["dev-clean-2", "dev-other"]
    librispeech_test: list[str] = ["dev-clean", "test-clean"]
    synthetic_speakers: Annotated[int, Field(ge=3, le=300)] = 24
    synthetic_sentences: Annotated[int, Field(ge=2, le=99)] = 14

    array: str | None = "reverb"
    rt60: tuple[Rt60, Rt60] = (0.94, 0.94)
    snr: tuple[float, float] = (30, 30)
    smallest_room: tuple[Side, Side, Side] = (7, 5.5, 2.8)
    largest_room: tuple[Side, Side, Side] = (10, 8, 3.5)
    distances: Annotated[list[Annotated[float, Field(ge=0.2)]], Field(min_length=1)] = [2, 3]
    thetas: Thetas = [-30, -15, 0, 15, 30, 60, 90, 180]
    test_thetas: Thetas | None = None
    directivity: File | None = None
    directivity_spread: Annotated[float, Field(ge=0, le=1)] = 0.2
    one_microphone_share: Annotated[float, Field(ge=0, le=1)] = 0
    train_utterances: Count | None = None
    fit_utterances: Count = 80
    evaluate: Literal["tune", "test"] = "test"
    test_utterances: Count = 100
    seed: Annotated[int, Field(ge=0)] = 0

    localizer: Literal["learned", "srp-phat"] = "learned"

    lexicon: File | None = None
    hmm_iterations: Annotated[int, Field(ge=2)] = 20
    hmm_components: Count = 8

    response: File | None = None
    blind: bool = False
    search_seconds: Annotated[float, Field(gt=0)] = 300
    kaldi_model: File | None = None
    kaldi_mfcc: File | None = None

    rows: list[str] = list(ROWS)
    estimator: File | None = None
    external: Annotated[list[str], Field(min_length=1)] | None = None
    train_at_all_thetas: bool = False

    recognizer: str = "hmm"
    dnn_layers: Annotated[int, Field(ge=1, le=20)] = 3
    dnn_width: Annotated[int, Field(ge=8, le=8192)] = 384
    dnn_states: Annotated[int, Field(ge=1, le=20000)] = 400
    dnn_epochs: Count = 8
    dnn_dropout: Annotated[float, Field(ge=0, le=0.9)] = 0.1

    detail_thetas: Thetas | None = None
    arpa: File | None = None
    lm_text: File | None = None
    lm_order: Annotated[int, Field(ge=1, le=5)] = 3
    vocabulary: Count = 20000
    acoustic_scale: Annotated[float, Field(gt=0)] = 0.1
    beam: Annotated[float, Field(gt=0)] = 16
    cache: File | None = None

    compare_with: str = PROPOSED
    report_examples: Annotated[int, Field(ge=0, le=20)] = 3

    @model_validator(mode="after")
    def _check(self) -> Config:
        if 0 not in self.thetas:
            raise ValueError("thetas must include 0, the reference")
        if unknown := set(self.rows) - set(ROWS):
            raise ValueError(f"rows has {min(unknown)!r}; the rows are {', '.join(ROWS)}")
        if self.compare_with not in set(ROWS) - {"dry"}:
            raise ValueError(f"compare_with must be one of the rows {', '.join(list(ROWS)[1:])}")
        if self.compare_with != PROPOSED and self.compare_with not in self.rows:
            raise ValueError("compare_with must be among the rows")
        if self.detail_thetas and self.compare_with not in HEADLINE:
            raise ValueError("compare_with must be a row that detail_thetas leaves whole")
        if not self.rows or len(set(self.rows)) < len(self.rows):
            raise ValueError("rows must name at least one row, and each only once")
        if len(set(self.distances)) < len(self.distances):
            raise ValueError("distances must name each distance only once")
        if self.rt60[0] > self.rt60[1] or self.snr[0] > self.snr[1]:
            raise ValueError("rt60 and snr are ranges, with the lower end first")
        tested = set(self.test_thetas or self.thetas)
        if self.simulated and not tested.issuperset(self.detail_thetas or []):
            raise ValueError("detail_thetas must be among the angles that are tested")
        if self.arpa and self.lm_text:
            raise ValueError("give either arpa or lm_text")
        if self.blind and self.response:
            raise ValueError("give either blind or response")
        if bool(self.kaldi_mfcc) != bool(self.kaldi_model):
            raise ValueError("give both kaldi_model and kaldi_mfcc, the mfcc.conf of its features")
        if self.external and not all(own in "".join(self.external) for own in ("{in}", "{out}")):
            raise ValueError("external must have {in} and {out} among its arguments")
        if self.simulated and self.array is None:
            raise ValueError("simulation needs an array")
        return self

    @property
    def simulated(self) -> bool:
        return self.format != "recordings"

    @property
    def trains_recognizer(self) -> bool:
        return self.recognizer in ("hmm", "dnn")

    @property
    def table_rows(self) -> dict[str, Row]:
        """Recordings have no dry speech or true response. A pretrained model is used as it is."""

        def possible(row: Row) -> bool:
            if not self.simulated and (row.model == "dry" or row.method == "true-response"):
                return False
            if row.model == "dry" and row.audio != "dry":
                return self.trains_recognizer
            return row.method != "external" or self.external is not None

        rows = {name: row for name, row in ROWS.items() if name in self.rows and possible(row)}
        if not rows:
            raise FrontendError(
                "none of the rows can be made from this corpus with this recogniser"
            )
        return rows

    @property
    def compared_row(self) -> str:
        """`compare_with`, or else the default chain if that is in the table in its place."""
        rows = self.table_rows
        return (
            "learned" if self.compare_with not in rows and "learned" in rows else self.compare_with
        )

    @property
    def models(self) -> list[str]:
        """The rows on whose speech a recogniser is trained."""
        needed = dict.fromkeys(row.model for row in self.table_rows.values())
        return list(needed) if self.trains_recognizer else []


def read_config(paths: Iterable[Path], options: dict[str, Any]) -> Config:
    """Later files override earlier ones, and `options` override them all."""
    settings: dict[str, Any] = {}
    for path in paths:
        try:
            layer = yaml.safe_load(read_text(path)) or {}
        except yaml.YAMLError as error:
            raise FrontendError(f"{path}: {' '.join(str(error).split())}") from error
        if not isinstance(layer, dict):
            raise FrontendError(f"{path}: expected lines of `setting: value`")
        settings |= layer
        try:
            Config.model_validate(settings)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
            where = [str(path), *map(str, fault["loc"][:1])]
            raise FrontendError(": ".join([*where, cause.removeprefix("Value error, ")])) from error
    return Config.model_validate(settings | options)
