"""Theta over time: reading tracks, and following them in each interface."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from lhotse import CutSet
from scenes import RATE, decibels

import frontend
from frontend import Frontend, FrontendError, ThetaTrack
from frontend.corpora.common import utterance_cut
from frontend.facing.reading import read_track
from frontend.interop.audio import read_audio
from frontend.model import load_model

METHOD = "rtf-gain"
TURN = "time,theta\n0,0\n1.4,0\n1.6,180\n3,180\n"


def track(tmp_path, text, name="track.csv"):
    (path := tmp_path / name).write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        "0,10\n0.5,-30\n1,\n1.5,50",
        "\ufefftime,theta\r\n0,10\r\n\r\n0.5,330\r\n1,NaN\r\n1.5,+50\r\n,\r\n",
        "sep=;\nZeit (s);Winkel\n0;10\n0,5;-30\n1;\n1,5;50,0\n",
        "t\tyaw\n0\t10\n.5\t\u221230\n1\t\n1.5\t50\n",
        '# a camera\n"frame","Yaw [deg]","time_s"\n1,"10",0\n2,-30,0.5\n3,,1\n4,50,1.5\n',
        ",time,theta\n0,0,10\n1,0.5,-30\n2,1,\n3,1.5,50\n",
        "theta, time\n10, 0\n-30, 0.5\nNA, 1\n50, 1.5\n",
        "時刻，角度\n０，１０\n０．５，－３０\n１，\n１．５，５０\n",
    ],
)
def test_a_track_as_users_save_it(tmp_path, text):
    angles = read_track(track(tmp_path, text)).at(np.array([0, 0.25, 1, 1.5]))
    np.testing.assert_allclose(angles, [10, -10, 10, 50])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("time,theta\n", "no rows"),
        ("0,10\n1,30,5\n", r"csv:2: 3 fields"),
        ("0,10,3\n", "header"),
        ("0 10\n1 20\n", "seconds,degrees"),
        ("0,10\n1,left\n", r"csv:2: expected an angle"),
        ("0,10\n00:01,20\n", r"csv:2: expected a time"),
        ("0,10\n#VALUE!,20\n", r"csv:2: expected a time"),
        ("1,10\n0,20\n", r"csv:2: the time is earlier"),
        ("1798761600.0,10\n", "time of day"),
        ("time_ms,theta\n0,10\n", "not ms"),
        ("time,yaw (rad)\n0,1\n", "not rad"),
        ("".join(f"{33 * k},0\n" for k in range(30)), "milliseconds"),
    ],
)
def test_a_track_that_would_mislead_is_refused(tmp_path, text, message):
    with pytest.raises(FrontendError, match=message):
        read_track(track(tmp_path, text))


@given(st.text('0123456789.,;\t\n\r"-+enaft# ', max_size=60))
def test_any_text_gives_a_track_or_one_line(tmp_path_factory, text):
    try:
        angles = read_track(track(tmp_path_factory.mktemp("t"), text)).at(np.arange(5.0))
    except FrontendError as error:
        assert "\n" not in str(error) and "track.csv" in str(error)
    else:
        assert not np.isinf(angles).any()


def test_short_gaps_are_bridged_the_short_way_round_and_long_ones_are_not():
    times = np.r_[0:1:0.1, 2:3:0.1, 10:11:0.1]
    own = ThetaTrack(times, np.repeat([170, -170, 20], 10))
    angles = own.at(np.array([1.45, 3.2, 5, 9.7, 11.2, 13]))
    np.testing.assert_allclose(angles % 360, [180, 190, np.nan, 20, 20, np.nan])
    np.testing.assert_allclose(ThetaTrack([0, 60], [0, 90]).at(np.array([20.0])), 30)
    np.testing.assert_allclose(ThetaTrack([5], [40]).at(np.array([0, 9999.0])), 40)


@given(st.lists(st.floats(0.01, 4), min_size=1, max_size=30), st.floats(0, 20), st.integers(0, 99))
def test_a_span_of_a_track_has_its_angles(steps, start, seed):
    rng = np.random.default_rng(seed)
    angles = np.where(rng.random(len(steps)) < 0.3, np.nan, rng.uniform(-180, 180, len(steps)))
    whole, times = ThetaTrack(np.cumsum(steps), angles), start + rng.uniform(0, 3, 20)
    part = ThetaTrack(**whole.span(start, start + 3).retimed(start).to_dict())
    np.testing.assert_allclose(part.at(times - start), whole.at(times), atol=0.05)


@pytest.mark.parametrize("method", ["learned", METHOD])
def test_each_part_gets_its_own_angles_parameters(tmp_path, distant, method):
    enhance = Frontend(method=method).enhance
    turning, facing, away = (enhance(distant[0], RATE, t) for t in (track(tmp_path, TURN), 0, 180))
    for part, right, wrong in (
        (slice(RATE // 2), facing, away),
        (slice(-RATE // 2, None), away, facing),
    ):
        assert decibels((turning - right)[part], (turning - wrong)[part]) < -6
    np.testing.assert_array_equal(enhance(distant[0], RATE, ThetaTrack([0, 3], [180, -180])), away)


def test_a_jump_in_the_track_is_followed_smoothly():
    tone = np.sin(2 * np.pi * 4000 * np.arange(4 * RATE) / RATE)
    jump = ThetaTrack([0, 2, 2, 4], [0, 0, 180, 180])
    output = Frontend(method="equalization").enhance(tone, RATE, jump)
    levels = output[RATE : 3 * RATE].reshape(-1, 160).std(1)
    assert np.ptp(levels) > 0.1 and abs(np.diff(levels)).max() < 0.06 * np.ptp(levels)


def test_a_gap_gets_the_estimate(distant):
    chain, lost = Frontend(method=METHOD), ThetaTrack([0, 3], [None, None])
    expected = chain.enhance(distant, RATE, chain.orient(distant, RATE).theta)
    for theta in (lost, None):
        np.testing.assert_array_equal(chain.enhance(distant, RATE, theta), expected)


@pytest.fixture
def recording(tmp_path, distant):
    soundfile.write(tmp_path / "one.wav", distant[0], RATE, "FLOAT")
    return tmp_path / "one.wav"


def late(distant, theta):
    return Frontend(method=METHOD).enhance(distant[:1, 2 * RATE :], RATE, theta)


@pytest.mark.parametrize("folder", [False, True])
def test_kaldi_segments_are_on_their_recordings_clock(cli, tmp_path, recording, distant, folder):
    (data := tmp_path / "data").mkdir()
    (data / "wav.scp").write_text(f"take {recording}\n")
    (data / "segments").write_text("late take 2 3\n")
    (data / "utt2theta").write_text("late 90\n")
    path = track(tmp_path, TURN, "take.csv")
    theta = tmp_path if folder else path
    assert cli("enhance", data, tmp_path / "out", "--method", METHOD, "--theta", theta)[0] == 0
    np.testing.assert_allclose(
        read_audio(tmp_path / "out/wav/late.wav")[0], late(distant, 180), atol=1e-4
    )
    assert (tmp_path / "out/utt2theta").read_text() == "late 90\n"


def test_the_command_follows_a_track_as_python_does(cli, tmp_path, recording, distant):
    path = track(tmp_path, TURN)
    assert cli("enhance", recording, tmp_path / "out.wav", "--theta", path)[0] == 0
    np.testing.assert_array_equal(
        read_audio(tmp_path / "out.wav")[0], Frontend().enhance(distant[:1], RATE, path)
    )


@pytest.fixture
def cut(tmp_path, recording):
    return utterance_cut(
        "one", recording, "text", "s", theta=0, theta_track=str(track(tmp_path, TURN))
    )


def test_a_cut_finds_its_place_on_the_track(cli, cut, tmp_path, distant):
    def clean(own, **options):
        return frontend.dereverberate(CutSet([own]), method=METHOD, **options)

    clean(cut).to_file(tmp_path / "saved.jsonl")
    before, after = (
        cut.truncate(offset=2),
        frontend.load_cuts(tmp_path / "saved.jsonl")[0].truncate(offset=2),
    )
    CutSet([before]).to_file(tmp_path / "in.jsonl")
    assert cli("enhance", tmp_path / "in.jsonl", tmp_path / "out.jsonl", "--method", METHOD)[0] == 0
    written = frontend.load_cuts(tmp_path / "out.jsonl")[0]
    padded = clean(before.pad(duration=2, direction="left"))[0]
    for own in (after, clean(before)[0], written, padded):
        np.testing.assert_array_equal(own.load_audio()[:, -RATE:], late(distant, 180))
    assert written.supervisions[0].custom == {"theta": 0}


def test_a_track_keeps_up_with_a_change_of_speed_and_with_a_mix(cut, recording):
    fast = cut.perturb_speed(2).truncate(offset=1.1)
    other = utterance_cut("two", recording, "text", "s")
    mixed = cut.truncate(offset=2).mix(other.truncate(duration=0.5), snr=20)
    for own in (fast, mixed):
        np.testing.assert_array_equal(
            frontend.dereverberate(CutSet([own]), method=METHOD)[0].load_audio(),
            Frontend(method=METHOD).enhance(own.load_audio(), RATE, 180),
        )


def test_a_manifest_from_before_the_estimate_keeps_its_samples(cut, tmp_path, distant):
    saved = {
        "model": None,
        "theta": None,
        "method": METHOD,
        "response": None,
        "sampling_rate": RATE,
    }
    old = cut.to_dict()
    old["recording"]["transforms"] = [
        {"name": "FaceDereverb", "kwargs": saved | {"model_hash": load_model().hash(METHOD)}}
    ]
    CutSet.from_dicts([old]).to_file(tmp_path / "old.jsonl")
    unknown, estimated = (
        Frontend(method=METHOD).enhance(distant[:1], RATE, t) for t in ("unknown", None)
    )
    np.testing.assert_array_equal(
        frontend.load_cuts(tmp_path / "old.jsonl")[0].load_audio(), unknown
    )
    assert decibels(unknown - estimated, unknown) > -40
