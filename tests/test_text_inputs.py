"""Text and manifests as people really save them, through each interface that reads them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
from scenes import RATE

import frontend
from frontend import Frontend, FrontendError
from frontend.corpora.recordings import prepare_recordings
from frontend.interop.kaldi import read_values
from frontend.model import SHIPPED

ODD = ["a;touch x", "$(touch x)", "../../x", "<script>", "=1+1"]
ODD_IDS = [own.replace(" ", "${IFS}") for own in ODD]
CLEAN = {
    "wav.scp": "r1 {wav}\nr2 cat '{wav}' |\n",
    "segments": "u1 r1 0.5 2\nu2 r2 1 2.5\nu3 r1 2 3\n",
    "text": "u1 one\nu2 two\nu3 three\n",
    "utt2spk": "u1 s\nu2 s\nu3 s\n",
    "utt2theta": "u1 30\nu2 -30\n",
}
MESSY = {
    "wav.scp": "\ufeffr2\tcat '{wav}' | \r\n\r\nr1\u3000{wav}\r\n",
    "segments": "\ufeffu1\tr1\t０.５\t２\r\n\r\nu2\u3000r2  1.0 2.5 \r\n u3 r1 2 3",
    "text": "\ufeffu1\u3000one\r\n\r\nu2\ttwo \r\nu3 three",
    "utt2spk": "\ufeffu1\ts\r\nu2\u3000s\r\n\r\nu3 s\r\n",
    "utt2theta": "\ufeffu1\t+３０.0\r\n\r\nu2\u3000330\r\n",
}


@pytest.fixture
def folder(tmp_path, distant):
    """Makes a Kaldi folder of tables."""
    soundfile.write(wav := tmp_path / "遠い 声.wav", distant[:2].T, RATE)

    def make(name, tables):
        (tmp_path / name).mkdir(parents=True)
        for table, text in tables.items():
            (tmp_path / name / table).write_bytes(text.replace("{wav}", str(wav)).encode())
        return tmp_path / name

    return make


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return {p.relative_to(root): p.read_bytes().replace(bytes(root), b"") for p in files}


def test_a_messy_folder_gives_the_same_as_a_clean_one(cli, folder, tmp_path):
    """The utterance without a theta is counted, and is not given 0."""
    clean, messy = folder("clean", CLEAN), folder("messy", MESSY)
    for source in (clean, messy):
        status, _, report = cli("enhance", source, tmp_path / f"{source.name}-out")
        assert status == 0 and "1 of 3 have no theta" in report
    assert contents(tmp_path / "clean-out") == contents(tmp_path / "messy-out")
    ours, theirs = (sorted(frontend.load_cuts(own), key=lambda c: c.id) for own in (clean, messy))
    assert ours == theirs and ours[2].supervisions[0].custom is None
    output = soundfile.read(tmp_path / "clean-out/wav/u3.wav")[0]
    unknown, zero = (Frontend().enhance(ours[2].load_audio(), RATE, t)[0] for t in (None, 0))
    assert abs(output - unknown).max() < 1e-4 < abs(output - zero).max()
    tables = [cli("score", clean / "text", own / "text")[1] for own in (clean, messy)]
    assert tables[0] == tables[1] and " 0.00 " in tables[0]


def test_a_recipe_reads_a_messy_folder_as_a_clean_one(folder, tmp_path):
    found = []
    for name, tables in (("clean", CLEAN), ("messy", MESSY)):
        for part in ("train", "test"):
            folder(f"{name}/{part}", tables | {"utt2theta": tables["utt2theta"] + "u3 0"})
        listed = prepare_recordings(tmp_path / name, tmp_path / f"{name}-copies")["train"]
        cuts = sorted((own.cut() for own in listed), key=lambda cut: cut.id)
        found.append([(cut.supervisions, cut.load_audio().tolist()) for cut in cuts])
    assert found[0] == found[1] and [own[0][0].theta for own in found[0]] == [30, -30, 0]


@pytest.mark.parametrize(
    ("table", "text", "message"),
    [
        ("utt2theta", "u1 0\n\nu2 30,5\n", "utt2theta:3: expected an angle"),
        ("segments", "u1 r1 0,5 2\n", "segments:1: expected `utterance recording"),
        ("segments", "u1 r1 0 2 1.5\n", "segments:1: expected `utterance recording"),
        ("wav.scp", "r1 a\nr1 b\n", "wav.scp:2: 'r1' is already listed"),
    ],
)
def test_a_bad_line_is_named_by_its_number(cli, folder, tmp_path, table, text, message):
    source = folder("data", CLEAN | {table: text})
    status, _, report = cli("enhance", source, tmp_path / "out")
    assert status == 2 and message in report and not (tmp_path / "out").exists()
    with pytest.raises(FrontendError, match=message):
        frontend.load_cuts(source)


def test_odd_ids_and_paths_stay_text_in_the_c_locale_from_elsewhere(folder, tmp_path):
    segments = "".join(f"{key} r1 0 1\n" for key in [*ODD_IDS, "声"])
    source = folder("$(touch x); データ", {"wav.scp": CLEAN["wav.scp"], "segments": segments})
    (here := tmp_path / "else" / "where").mkdir(parents=True)
    output, archive = source.with_name("<b>; 出力"), source.with_name("$(touch x) 声.ark")
    program = Path(sys.executable).with_name("asr-frontend")
    for arguments in (
        ["enhance", source, f"ark,scp:{archive},{source}/out.scp", "--method", "none"],
        ["enhance", f"scp:{source}/out.scp", output, "--method", "none"],
        ["features", output],
    ):
        subprocess.run(
            [program, *arguments], cwd=here, env=os.environ | {"LC_ALL": "C"}, check=True
        )
    assert set(read_values(output / "feats.scp")) == {*ODD_IDS, "声"}
    assert len(list((output / "wav").iterdir())) == 6
    shutil.copy(source / "out.scp", folder("stored", {}) / "wav.scp")
    cuts = frontend.load_cuts(tmp_path / "stored")
    stored = frontend.store_features(frontend.dereverberate(cuts), here / "features")
    assert [cut.load_features().shape for cut in stored] == [(100, 40)] * 6
    assert not [*tmp_path.rglob("x"), *tmp_path.rglob("x.*"), *Path().glob("x")]


def test_odd_ids_stay_text_in_the_scores(cli, tmp_path):
    (tmp_path / "ref").write_text("".join(f"{key} one two\n" for key in ODD_IDS))
    (tmp_path / "hyp").write_text(f"{ODD_IDS[0]} one two\n{ODD_IDS[1]}\n")
    status, table, report = cli("score", tmp_path / "ref", tmp_path / "hyp")
    assert status == 0 and "3 hypotheses are missing and 1 empty" in report
    assert table.splitlines()[1].split()[:4] == ["all", "5", "10", "8"]


@pytest.mark.parametrize("other", ["wav.scp", "segments", "text", "wav/u2.wav"])
def test_nothing_in_the_way_is_overwritten(cli, folder, other):
    source, target = folder("data", CLEAN), folder("out", {"notes": "mine"})
    (target / other).parent.mkdir(exist_ok=True)
    (target / other).write_text("mine")
    before = contents(source), contents(target)
    assert cli("enhance", source, target)[0] == cli("enhance", source, source)[0] == 2
    with pytest.raises(FrontendError, match="never overwritten"):
        frontend.to_kaldi(frontend.load_cuts(source), target)
    assert (contents(source), contents(target)) == before


@pytest.mark.parametrize(("version", "message"), [(1, "damaged"), (2, "newer")])
def test_a_model_that_is_damaged_or_too_new_says_so(cli, folder, tmp_path, version, message):
    source, model = folder("data", CLEAN), shutil.copytree(SHIPPED, tmp_path / "model")
    description = json.loads((model / "model.json").read_text())
    (model / "model.json").write_text(json.dumps(description | {"format": version}))
    (model / "estimator.safetensors").write_bytes(b"cut short")
    status, _, report = cli("enhance", source, "ark:-", "--model", model)
    assert status == 2 and message in report
    with pytest.raises(FrontendError, match=message):
        frontend.dereverberate(frontend.load_cuts(source), model, out_dir=tmp_path / "out")
