"""The recipes from end to end, on a tiny synthetic corpus."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from frontend.errors import FrontendError
from frontend.files import read_table
from frontend.interop.kaldi import write_table
from frontend.model import load_model
from frontend.recipe import align, beamform, decode, enhance, fit, prepare, score, simulate
from frontend.recipe.config import Config, read_config
from frontend.recipe.experiment import Experiment, load_cuts
from frontend.recipe.rows import ROWS

RECIPES = Path(__file__).resolve().parents[1] / "recipes"
STEPS = [
    prepare.prepare,
    simulate.simulate,
    beamform.beamform,
    align.align,
    fit.fit,
    enhance.enhance,
    decode.decode,
    score.score,
]
TINY = {
    "synthetic_speakers": 6,
    "synthetic_sentences": 6,
    "array": "respeaker-usb",
    "rt60": [0.5, 0.5],
    "distances": [2],
    "thetas": [0, 180],
    "fit_utterances": 8,
    "test_utterances": 4,
    "hmm_iterations": 8,
    "hmm_components": 2,
    "search_seconds": 10,
}


def run_sh(folder, *options):
    command = [RECIPES / "jnas" / "run.sh", "--exp", "実験 1", "--config", "tiny.yaml", *options]
    environment = os.environ | {"LC_ALL": "C", "PYTHON": sys.executable}
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )


def run_stages(experiment, stages):
    for number in stages:
        experiment.begin(number)
        STEPS[number - 1](experiment)
        experiment.finish(number)


def table(root):
    with (root / "results" / "results.csv").open() as file:
        return {(r["row"], r["distance"], r["theta"]): r for r in csv.DictReader(file)}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    (folder / "tiny.yaml").write_text(json.dumps(TINY))
    result = run_sh(folder, "--nj", "2")
    assert result.returncode == 0, result.stderr
    config = read_config([RECIPES / "jnas/conf/default.yaml", folder / "tiny.yaml"], {})
    return Experiment((folder / "実験 1").resolve(), config, 1), result.stdout


def changed(experiment, root=None, **settings):
    config = Config.model_validate(experiment.config.model_dump() | settings)
    return Experiment(root or experiment.root, config, 1)


def test_the_recipe_ends_with_every_row(finished):
    experiment, output = finished
    assert all(row.title in output for row in ROWS.values())
    cells = table(experiment.root)
    assert cells["rtf-gain", "2", "180"]["utterances"] == "4"
    assert float(cells["dry", "all", "all"]["cer"]) < float(cells["microphone", "2", "180"]["cer"])
    assert (
        len(
            {
                cells[row, "2", "0"]["cer"]
                for row in ("equalization", "rtf-filter", "rtf-gain", "frontal")
            }
        )
        == 1
    )
    assert (experiment.root / "results/results.png").read_bytes().startswith(b"\x89PNG")
    assert load_model(experiment.root / "model").orientation.thetas.tolist() == [0, 180]


def test_the_score_command_agrees_with_the_table(finished, cli):
    folder = finished[0].folder(7)
    lines = cli("score", folder / "text", folder / "none.hyp", "--utt2theta", folder / "utt2theta")[
        1
    ].splitlines()
    assert lines[2].split()[4] == table(finished[0].root)["none", "2", "180"]["wer"]


def test_every_distant_row_has_the_ids_of_the_reference(finished):
    folder = finished[0].folder(7)
    for name in set(ROWS) - {"dry"}:
        assert read_table(folder / f"{name}.hyp").keys() == read_table(folder / "text").keys()


def test_detail_thetas_drops_cells_and_changes_none(finished, tmp_path):
    source = finished[0]
    experiment = changed(
        source, tmp_path, rows=["none", "rtf-gain", "frontal"], detail_thetas=[180]
    )
    for stage in range(1, 7):
        experiment.folder(stage).symlink_to(source.folder(stage))
    for stage in (7, 8):
        experiment.folder(stage).mkdir()
        STEPS[stage - 1](experiment)
    cells, whole = table(tmp_path), table(source.root)
    assert {theta for row, _, theta in cells if row == "frontal"} == {"180"}
    assert {theta for row, _, theta in cells if row == "none"} == {"0", "180", "all"}
    assert all(cell == whole[key] for key, cell in cells.items())


def test_a_changed_setting_makes_its_stage_and_the_later_ones_stale(finished):
    experiment = finished[0]
    assert all(experiment.is_done(stage) for stage in range(1, 9))
    for settings, first_stale in [
        ({"rt60": (0.6, 0.6)}, 2),
        ({"hmm_components": 3}, 4),
        ({"beam": 9}, 7),
    ]:
        other = changed(experiment, **settings)
        assert [other.is_done(stage) for stage in range(1, 9)] == [
            stage < first_stale for stage in range(1, 9)
        ]
        with pytest.raises(FrontendError, match=f"--stage {first_stale}"):
            other.begin(8)


def test_an_interrupted_stage_resumes_to_the_audio_of_an_unbroken_run(
    finished, tmp_path, monkeypatch
):
    """This also reads the synthetic corpus as a user's JNAS tree, and uses one job for two."""
    experiment = changed(finished[0], tmp_path, corpus=finished[0].folder(1) / "synthetic-jnas")
    run_stages(experiment, [1])
    record, calls = simulate._record, []

    def dying(*arguments):
        calls.append(arguments)
        if len(calls) == 10:
            raise KeyboardInterrupt
        return record(*arguments)

    monkeypatch.setattr(simulate, "_record", dying)
    with pytest.raises(KeyboardInterrupt):
        run_stages(experiment, [2])
    assert not experiment.is_done(2)
    run_stages(experiment, [2])
    assert calls[10][2].cut.id == calls[8][2].cut.id
    for ours, theirs in zip(experiment.cuts(2, "train"), finished[0].cuts(2, "train"), strict=True):
        assert ours.id == theirs.id and (ours.load_audio() == theirs.load_audio()).all()


def test_a_users_own_folder_is_never_cleared(finished, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "mine").touch()
    with pytest.raises(FrontendError, match="another --exp"):
        changed(finished[0], tmp_path).begin(1)
    assert (tmp_path / "corpus" / "mine").exists()


def test_recordings_labelled_by_theta_with_the_users_own_lexicon_and_text(finished, tmp_path):
    source = finished[0]
    for part in ("train", "test"):
        cuts = load_cuts(source.manifest(2, part))
        folder = tmp_path / "data" / part
        write_table(folder / "wav.scp", {cut.id: cut.recording.sources[0].source for cut in cuts})
        for name, label in (("text", "text"), ("utt2spk", "speaker"), ("utt2theta", "theta")):
            write_table(
                folder / name, {cut.id: getattr(cut.supervisions[0], label) for cut in cuts}
            )
    tested = cuts[0].supervisions[0].text
    texts = [cut.supervisions[0].text for cut in source.cuts(1, "train")]
    (tmp_path / "lm.txt").write_text("\n".join([*texts, *[tested] * 50]))
    lexicon = shutil.copy(source.folder(4) / "lexicon.txt", tmp_path)
    settings = {
        "format": "recordings",
        "corpus": tmp_path / "data",
        "lexicon": lexicon,
        "lm_text": tmp_path / "lm.txt",
    }
    experiment = changed(
        source, tmp_path / "exp", rows=["dry", "none", "rtf-gain", "true-response"], **settings
    )
    run_stages(experiment, range(1, 9))
    assert {row for row, _, _ in table(experiment.root)} == {"none", "rtf-gain"}
    assert (experiment.folder(7) / "lm.arpa").read_text() == (
        source.folder(7) / "lm.arpa"
    ).read_text()
    assert load_model(experiment.folder(5)).orientation.gain_tables[1, -1, -1, 0] > 0.3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rt6O: 1", "rt6O: no such setting"),
        ("thetas: [30]", "include 0"),
        ("rows: [G]", "true-response"),
        ("a: [", "line 1"),
        ("distances: [2,5, x]", "distances"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(FrontendError, match=f"mine.yaml.*{message}"):
        read_config([tmp_path / "mine.yaml"], {})


def test_every_shipped_configuration_is_valid():
    paths = sorted(RECIPES.glob("*/conf/*.yaml"))
    assert (
        len({read_config([path.with_name("default.yaml"), path], {}).name for path in paths}) == 5
    )


def test_a_mistake_ends_the_recipe_with_one_line(finished):
    result = run_sh(finished[0].root.parent, "--corpus", "nowhere")
    assert result.returncode == 2 and result.stderr.count("\n") == 1 and "nowhere" in result.stderr
