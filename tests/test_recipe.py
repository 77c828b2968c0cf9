"""The recipes from end to end, on a tiny synthetic corpus."""

import base64
import csv
import json
import os
import re
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from browser import showing
from tiny_recipe import TINY, run_stages

from frontend.errors import FrontendError
from frontend.files import read_table, write_text
from frontend.interop.audio import read_audio
from frontend.interop.kaldi import write_table
from frontend.model import load_model
from frontend.recipe import simulate
from frontend.recipe.config import Config, read_config
from frontend.recipe.experiment import Experiment, read_manifest, write_manifest
from frontend.recipe.report.locating import locating_table
from frontend.recipe.rows import ROWS
from frontend.recipe.runner import STEPS

RECIPES = Path(__file__).resolve().parents[1] / "recipes"
COPY = "import soundfile as s, sys, os; os.mkdir(sys.argv[2]); " + (
    "[s.write(f'{sys.argv[2]}/{n}', s.read(f'{sys.argv[1]}/{n}')[0][:-9, 0], 16000, 'FLOAT') "
    "for n in os.listdir(sys.argv[1])]"
)
EXTERNAL = [sys.executable, "-c", COPY, "{in}", "{out}"]
"""A front end that takes the first microphone, less a few samples."""


def run_sh(folder, *options):
    command = [RECIPES / "jnas" / "run.sh", "--exp", "実験 1", "--config", "tiny.yaml", *options]
    environment = os.environ | {"LC_ALL": "C", "PYTHON": sys.executable}
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )


def table(root):
    with (root / "results" / "results.csv").open() as file:
        return {(r["row"], r["distance"], r["theta"]): r for r in csv.DictReader(file)}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    (folder / "tiny.yaml").write_text(json.dumps(TINY | {"external": EXTERNAL}))
    result = run_sh(folder, "--nj", "2")
    assert result.returncode == 0 and "Warning" not in result.stderr, result.stderr
    shipped = [RECIPES / f"jnas/conf/{name}.yaml" for name in ("default", "synthetic")]
    config = read_config([*shipped, folder / "tiny.yaml"], {})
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


def texts(window, selector):
    return [own.text for own in window.find_elements("css selector", selector)]


PLAY = """const players = [...document.querySelectorAll("audio")];
return Promise.all(players.map(own => own.play())).then(() => players.map(own => own.duration));"""


def test_the_report_in_a_browser(finished, tmp_path):
    """It is copied elsewhere, so it can lean on no other file."""
    experiment, cells = finished[0], table(finished[0].root)
    page = Path(shutil.copy(experiment.folder(9) / "report.html", tmp_path))
    with showing(page, tmp_path / "profile") as window:
        script = window.execute_script
        cell = cells["dry-model", "2", "180"]
        shown = window.find_element("xpath", "//tr[th='dry recogniser']/td[2]").text
        assert list(map(float, re.findall(r"[\d.]+", shown))) == pytest.approx(
            [float(cell[own]) for own in ("wer", "wer_low", "wer_high")], abs=0.06
        )
        widths = script("return [...document.images].map(own => own.naturalWidth)")
        durations, names = script(PLAY), texts(window, "article h3")
        assert len(widths) == 6 + 3 * 4 and min(widths) > 500 and len(durations) == 3 * 4
        heard = {cut.id: cut for cut in experiment.cuts(8, "learned")}[names[0].partition(",")[0]]
        assert durations[:4] == pytest.approx([heard.duration] * 4, abs=0.01)
        assert texts(window, "article q")[4] == heard.supervisions[0].hypothesis
        source = window.find_elements("tag name", "audio")[3].get_attribute("src")
        played = read_audio(base64.b64decode(source.partition(",")[2]))[0][0]
        assert np.corrcoef(played, heard.load_audio()[0])[0, 1] > 0.9999

        window.find_element("css selector", "#learned summary").click()
        weights = list(map(float, texts(window, "#learned details[open] td")))
        model = load_model(experiment.folder(5))
        assert weights == pytest.approx(model.orientation.weights.ravel(), abs=0.006)
        assert texts(window, "#locating tbody th") == ["0", "180", "all"]
        listed = dict(zip(texts(window, "dt"), texts(window, "dd"), strict=True))
        assert listed["array"] == '"respeaker-usb"' and listed["numpy"] == np.__version__
        assert model.hashes["parameters"] in listed.values()

        window.set_window_size(400, 800)
        assert script("return document.documentElement.scrollWidth <= innerWidth")
        assert not script("return performance.getEntriesByType('resource')")
        assert not window.get_log("browser")


def test_users_text_stays_text_in_the_report(finished, tmp_path):
    odd = "<script>document.title='x'</script>\"'><b>$\\frac$ {{7*7}} &amp;"
    experiment = changed(finished[0], tmp_path, name=odd, rows=["none"], report_examples=1)
    experiment.folder(5).symlink_to(finished[0].folder(5))
    for stage, name in ((2, "test"), (3, "test"), (8, "none")):
        cuts = [cut.with_id(cut.id + odd) for cut in finished[0].cuts(stage, name)]
        for own in (cut.supervisions[0] for cut in cuts):
            own.id, own.text = own.id + odd, odd
            own.custom |= {"hypothesis": odd} if stage == 8 else {}
        write_manifest(experiment.manifest(stage, name), cuts)
    STEPS[8](experiment)
    with showing(experiment.folder(9) / "report.html", tmp_path / "profile") as window:
        assert window.title.startswith(odd) and texts(window, "q") == [odd, odd]
        assert odd in texts(window, "article h3")[0] and not texts(window, "script, b")
    STEPS[8](changed(experiment, report_examples=0))
    assert "data:audio" not in (experiment.folder(9) / "report.html").read_text(encoding="utf-8")


def test_a_line_arrays_mirror_image_is_no_error_of_localisation(finished, tmp_path):
    experiment, cuts = (
        changed(finished[0], tmp_path, array="kinect"),
        list(finished[0].cuts(3, "test")),
    )
    for cut in cuts:
        cut.supervisions[0].custom |= {"azimuth": 300.0, "located": 62.0}
    write_manifest(experiment.manifest(3, "test"), cuts)
    _, count, near, *errors = locating_table(experiment)[-1]
    assert (count, near.value, errors) == ("8", 100, ["2.0"] * 3)


def test_the_paper_sized_network_is_the_default_for_a_real_corpus():
    config = read_config([RECIPES / "jnas/conf/default.yaml"], {})
    sizes = config.dnn_layers, config.dnn_width, config.vocabulary, config.lm_order
    assert config.recognizer == "dnn" and sizes == (6, 2048, 20000, 3)


def test_an_external_commands_output_is_a_row(finished):
    rows = (finished[0].cuts(6, name) for name in ("external", "microphone"))
    for ours, microphone in zip(*rows, strict=True):
        np.testing.assert_array_equal(ours.load_audio()[:, :-9], microphone.load_audio()[:, :-9])


def test_the_alignments_are_written_as_ctm(finished):
    lines = map(str.split, (finished[0].folder(4) / "dry-words.ctm").read_text().splitlines())
    words = {key: list(own) for key, own in groupby(lines, lambda fields: fields[0])}
    for cut in finished[0].cuts(4, "dry"):
        *_, (_, _, start, duration, _) = words[cut.id]
        assert [fields[4] for fields in words[cut.id]] == cut.supervisions[0].text.split()
        assert cut.duration / 2 < float(start) + float(duration) <= cut.duration


def test_the_gmm_decodes_with_and_without_adaptation(finished, tmp_path):
    rows = ["dry-model", "hmm-adaptation", "rtf-gain"]
    experiment = changed(finished[0], tmp_path, rows=rows, recognizer="hmm")
    for stage in range(1, 7):
        experiment.folder(stage).symlink_to(finished[0].folder(stage))
    for stage in (7, 8, 9):
        experiment.folder(stage).mkdir()
        STEPS[stage - 1](experiment)
    dry, adapted, enhanced = (float(table(tmp_path)[row, "all", "all"]["cer"]) for row in rows)
    assert adapted != dry and enhanced < dry


def test_a_folder_from_before_the_recognisers_had_a_stage_is_taken_over(finished, tmp_path):
    folders = ["corpus", "rooms", "beams", "hmm", "model", "enhanced", "decoded", "results"]
    for number, name in enumerate(folders, start=1):
        (tmp_path / name).mkdir()
        stamp = {"inputs": {"version": "0.2.0"}, "done": True}
        write_text(tmp_path / f"stamps/{number}.json", json.dumps(stamp))
    experiment = changed(finished[0], tmp_path)
    for stage in range(1, 10):
        assert not experiment.is_done(stage)
        experiment.begin(stage)
        experiment.finish(stage)


def test_the_score_command_agrees_with_the_table(finished, cli):
    folder = finished[0].folder(8)
    lines = cli("score", folder / "text", folder / "none.hyp", "--utt2theta", folder / "utt2theta")[
        1
    ].splitlines()
    assert lines[2].split()[4] == table(finished[0].root)["none", "2", "180"]["wer"]


def test_the_dry_row_has_a_reference_of_its_own(finished, cli):
    folder = finished[0].folder(8)
    line = cli("score", folder / "dry.text", folder / "dry.hyp")[1].splitlines()[1]
    assert line.split()[4] == table(finished[0].root)["dry", "all", "all"]["wer"]


def test_without_the_papers_row_the_default_chain_is_compared():
    assert Config(rows=["none", "learned"]).compared_row == "learned"
    assert Config().compared_row == "rtf-gain"


def test_every_distant_row_has_the_ids_of_the_reference(finished):
    folder = finished[0].folder(8)
    for name in set(ROWS) - {"dry"}:
        assert read_table(folder / f"{name}.hyp").keys() == read_table(folder / "text").keys()


def test_detail_thetas_drops_cells_and_changes_none(finished, tmp_path):
    source = finished[0]
    experiment = changed(
        source, tmp_path, rows=["none", "rtf-gain", "frontal"], detail_thetas=[180]
    )
    for stage in range(1, 8):
        experiment.folder(stage).symlink_to(source.folder(stage))
    for stage in (8, 9):
        experiment.folder(stage).mkdir()
        STEPS[stage - 1](experiment)
    cells, whole = table(tmp_path), table(source.root)
    assert {theta for row, _, theta in cells if row == "frontal"} == {"180"}
    assert {theta for row, _, theta in cells if row == "none"} == {"0", "180", "all"}
    assert all(cell == whole[key] for key, cell in cells.items())


def test_a_changed_setting_makes_its_stage_and_the_later_ones_stale(finished):
    experiment = finished[0]
    assert all(experiment.is_done(stage) for stage in range(1, 10))
    for settings, first_stale in [
        ({"rt60": (0.6, 0.6)}, 2),
        ({"hmm_components": 3}, 4),
        ({"recognizer": "a/pretrained-model"}, 6),
        ({"recognizer": "hmm"}, 7),
        ({"beam": 9}, 8),
    ]:
        other = changed(experiment, **settings)
        assert [other.is_done(stage) for stage in range(1, 10)] == [
            stage < first_stale for stage in range(1, 10)
        ]
        with pytest.raises(FrontendError, match=f"--stage {first_stale}"):
            other.begin(9)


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
        cuts = list(read_manifest(source.manifest(2, part)))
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
        source,
        tmp_path / "exp",
        rows=["dry", "none", "hmm-adaptation", "rtf-gain", "true-response"],
        **settings,
    )
    run_stages(experiment, range(1, 10))
    assert {row for row, _, _ in table(experiment.root)} == {"none", "rtf-gain"}
    assert (experiment.folder(8) / "lm.arpa").read_text() == (
        source.folder(8) / "lm.arpa"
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
