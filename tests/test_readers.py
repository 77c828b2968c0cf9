"""Whatever a file holds, its reader gives a result or one line that names it, quickly."""

import hashlib
import json
import shutil
import time
from contextlib import contextmanager

import numpy as np
import pytest
import safetensors.numpy
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import RATE, babble
from test_corpora import TEST_SET, jnas_tree

import frontend
from frontend import FrontendError
from frontend.corpora.jnas import prepare_jnas
from frontend.facing.reading import read_track
from frontend.model import SHIPPED, load_model, save_with_network

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MANY = settings(max_examples=150)

NUMBERS = "0 0.2 -1 1e308 1e999 nan ３ ²"
TOKENS = f'{NUMBERS} u1 r1 , ; : " # a:1 NF001001 time theta'.split()
PIECES = st.sampled_from([*TOKENS, *" \t\n\r\0\u3000\ufeff\u2028", "9" * 5000, "x" * 300])
BYTES = st.binary(max_size=3) | PIECES.map(str.encode)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), BYTES), min_size=1, max_size=4)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("sha256"), inner),
    max_leaves=3,
)


@contextmanager
def edited(path, edits):
    """Each edit puts some bytes in place of others. None adds a `|`, which would be run."""
    original = data = path.read_bytes()
    for share, length, new in edits:
        place = int(share * len(data))
        data = data[:place] + new.replace(b"|", b"") + data[place + length :]
    path.write_bytes(data)
    try:
        yield
    finally:
        path.write_bytes(original)


@contextmanager
def result_or_one_line(name):
    start = time.process_time()
    try:
        yield
    except FrontendError as error:
        assert "\n" not in str(error) and str(name) in str(error)
    assert time.process_time() - start < 5


@pytest.fixture(scope="module")
def kaldi_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kaldi")
    soundfile.write(folder / "a.wav", babble(0, RATE)[0], RATE)
    tables = {
        "wav.scp": f"r1 {folder}/a.wav\n",
        "segments": "u1 r1 0 0.5\nu2 r1 0.5 -1 0\n",
        "text": "u1 one\nu2 two\n",
        "utt2spk": "u1 s\nu2 s\n",
        "utt2theta": "u1 30\n",
    }
    for name, text in tables.items():
        (folder / name).write_text(text)
    return folder


@MANY
@given(st.sampled_from(["wav.scp", "segments", "text", "utt2spk", "utt2theta"]), EDITS)
def test_a_kaldi_folder(kaldi_folder, name, edits):
    named = "" if name == "wav.scp" else kaldi_folder  # Its own entry may be what is wrong.
    with edited(kaldi_folder / name, edits), result_or_one_line(named):
        for cut in frontend.load_cuts(kaldi_folder):
            assert 0 <= cut.start < cut.end <= 1 and cut.load_audio().shape == (1, cut.num_samples)
            assert -180 < (cut.supervisions[0].custom or {}).get("theta", 0) <= 180


@pytest.fixture(scope="module")
def jnas(tmp_path_factory):
    jnas_tree(root := tmp_path_factory.mktemp("jnas"), "euc-jp")
    return root


@given(st.integers(0, 10), EDITS)
def test_jnas_text(jnas, which, edits):
    with edited(sorted(jnas.rglob("*.txt"))[which], edits), result_or_one_line(jnas):
        parts = prepare_jnas(jnas, TEST_SET, "HS", "euc-jp")
        speakers = [{own.speaker for own in part} for part in parts.values()]
        assert parts["test"] and sum(map(len, speakers)) == len(set().union(*speakers))
        assert all(own.text for part in parts.values() for own in part)


@MANY
@given(EDITS)
def test_a_theta_track(tmp_path_factory, edits):
    path = tmp_path_factory.getbasetemp() / "track.csv"
    path.write_text("time,theta\n0,10\n0.5,\n1,350\n1.5,20\n")
    with edited(path, edits), result_or_one_line(path):
        assert not (abs(read_track(path).at(np.linspace(0, 3, 31))) > 360).any()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return shutil.copytree(SHIPPED, tmp_path_factory.mktemp("model") / "model")


def use(model):
    samples = babble(0, RATE // 2)
    for method in ("learned", "rtf-gain"):
        clean = frontend.Frontend(None, model, method).enhance(samples, RATE)
        assert np.isfinite(clean).all()


@given(st.sampled_from(sorted(own.name for own in SHIPPED.glob("*.[js]*"))), EDITS)
def test_a_model_with_other_bytes(model, name, edits):
    with edited(model / name, edits), result_or_one_line(model):
        use(model)


@given(st.sampled_from(["format", "sha256", "estimator", "tuning", "parameters"]), JSON)
def test_a_model_with_any_value_in_its_description(model, key, value):
    text = json.dumps(json.loads((model / "model.json").read_text()) | {key: value})
    with edited(model / "model.json", [(0, 10**6, text.encode())]), result_or_one_line(model):
        use(model)


DAMAGES = [
    lambda values: None,
    lambda values: values[:-1],
    lambda values: values[:0],
    lambda values: values[None],
    lambda values: values * np.nan,
    lambda values: values.astype(np.complex64),
]


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("part", ["estimator", "live", "localizer", "orienter", "tuning"])
def test_a_network_with_the_right_hash_and_the_wrong_arrays_is_refused(tmp_path, part, damage):
    arrays = dict(load_model().networks.get(part) or load_model().tuning)
    name = min(arrays)
    if (changed := damage(arrays.pop(name))) is not None:
        arrays[name] = changed
    save_with_network(tmp_path / "model", None, part, arrays, {})
    with pytest.raises(FrontendError, match=f"model: the model is damaged.*{part}"):
        load_model(tmp_path / "model")


@given(st.integers(0, 8), st.sampled_from(DAMAGES))
def test_parameters_with_the_right_hash_and_the_wrong_arrays(model, which, damage):
    arrays = safetensors.numpy.load_file(model / "parameters.safetensors")
    name = sorted(arrays)[which]
    if (changed := damage(arrays.pop(name))) is not None:
        arrays[name] = changed
    data = safetensors.numpy.save(arrays)
    description = json.loads((model / "model.json").read_text())
    text = json.dumps(description | {"sha256": hashlib.sha256(data).hexdigest()})
    with edited(model / "model.json", [(0, 10**6, text.encode())]):
        original = (path := model / "parameters.safetensors").read_bytes()
        path.write_bytes(data)
        with pytest.raises(FrontendError, match="damaged"):
            load_model(model)
        path.write_bytes(original)
