"""Every form of `--array`, against plane waves from known directions."""

import re
import struct
import tracemalloc
import warnings
import zipfile

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scenes import RATE, babble, decibels, plane_wave

from frontend import Frontend, FrontendError
from frontend.arrays import load_array
from frontend.spatial.beamform import steer
from frontend.spatial.geometry import PRESETS, turn

NAO = PRESETS["nao"].positions
EIGHT = range(0, 360, 45)
SOURCE = babble(0, RATE)
ODAS = """# A device with its microphones out of order
raw: { nChannels = 6; interface: { type = "soundcard"; } }
mapping: { map: (5, 2, 3); }
general: { epsilon = 1E-20; mics = (
    { mu = ( -0.032, +0.000, +0.000 ); angle = ( 80.0, 100.0 ); },  // one
    { mu = [ 0.0, -0.032, 0.0 ]; },
    { mu = ( +0.032, 0, 0 ); }
); };
"""


def impulses(azimuth):
    return plane_wave(np.eye(512)[None, 100], NAO, azimuth)


def write_hark(path, azimuths=range(0, 360, 5), polar=False, rate=RATE):
    """Sources are listed backward, and those at the second elevation are wrong on purpose."""
    places = [(azimuth, z) for z in (0.3, 1.5) for azimuth in azimuths]
    with zipfile.ZipFile(path, "w") as archive:
        listed = []
        for k, (azimuth, z) in enumerate(places):
            x, y = np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth))
            place = f'x="{x:f}" y="{y:f}" z="{z}"'
            if polar:
                place = f'azimuth="{turn(0, azimuth)}" elevation="{40 * z}" radius="1000"'
            listed.insert(0, f'<position {place} id="{k}" path=""/>')
            header = b"HARK1.3".ljust(32) + b"complex".ljust(32) + struct.pack("<3i", 2, 4, 257)
            matrix = np.fft.rfft(impulses(azimuth + 90 * (z > 1))).astype("<c8")
            archive.writestr(
                f"transferFunction/localization/tf{k:05}.mat", header + matrix.tobytes()
            )
        archive.writestr(
            "transferFunction/source.xml",
            f'<hark_xml version="1.3"><config><samplingRate>{rate}</samplingRate></config>'
            f'<positions coordinate="{"polar" if polar else "cartesian"}">{"".join(listed)}'
            "</positions></hark_xml>",
        )


def write_sofa(path, azimuths=range(0, 360, 5), listener_turns=False):
    with h5py.File(path, "w") as file:
        file["Data.IR"] = np.stack([impulses(azimuth) for azimuth in azimuths])
        file["Data.SamplingRate"], file["Data.Delay"] = [RATE], np.zeros((1, 4))
        file["ReceiverPosition"], file["ListenerPosition"] = NAO[:, :, None], np.zeros((1, 3))
        still, round_about = [[0, 0, 1]], np.array([[azimuth, 0, 1] for azimuth in azimuths])
        file["SourcePosition"] = still if listener_turns else round_about
        file["ListenerView"] = round_about * [-1, 1, 1] if listener_turns else still
        for name in ("SourcePosition", "ListenerView"):
            file[name].attrs["Type"] = np.bytes_("spherical")


def write_polar_hark(path):
    write_hark(path, polar=True, rate=0)


def write_turning_sofa(path):
    write_sofa(path, listener_turns=True)


def change_sofa(path, name, **dataset):
    with h5py.File(path, "r+") as file:
        attributes = dict(file.pop(name).attrs) if name in file else {}
        file.create_dataset(name, **dataset).attrs.update(attributes)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.zip", write_hark),
        ("a.zip", write_polar_hark),
        ("a.SOFA", write_sofa),
        ("a.sofa", write_turning_sofa),
    ],
)
def test_measured_responses_locate_and_steer(tmp_path, caplog, name, write):
    write(tmp_path / name)
    array = load_array(tmp_path / name)
    for azimuth in (37, 358):
        samples = plane_wave(SOURCE, NAO, azimuth)
        beam = steer(samples, RATE, array)
        assert abs(turn(beam.azimuth, azimuth)) <= 2
        assert decibels(beam(samples) - samples[:1], samples[0]) < -20
    assert not caplog.text


def test_a_hark_archive_has_its_own_sampling_rate(tmp_path):
    write_hark(tmp_path / "a.zip", EIGHT, rate=48000)
    assert load_array(tmp_path / "a.zip").frequencies[-1] == 24000


def test_a_hark_archive_with_rare_compression_is_explained(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("transferFunction/source.xml", "<hark_xml/>")
    with pytest.raises(FrontendError, match="a.zip.*stored or deflated"):
        load_array(tmp_path / "a.zip")


def assert_is_nao(array):
    frequencies = np.array([500.0, 3000])
    np.testing.assert_allclose(array.azimuths, EIGHT)
    expected = PRESETS["nao"].steering(frequencies, array.azimuths, 0)
    match = (array.steering(frequencies, array.azimuths, 0) * expected.conj()).mean(2)
    np.testing.assert_allclose(np.abs(match), 1, atol=0.01)


@pytest.mark.parametrize("up", [[0, 90, 1], [0, 0, 1]])
@pytest.mark.parametrize("system", ["Spherical", ["spherical"]])
def test_a_spherical_view_as_sofa_writers_store_it(tmp_path, up, system):
    write_sofa(tmp_path / "a.sofa", EIGHT, listener_turns=True)
    with h5py.File(tmp_path / "a.sofa", "r+") as file:
        file["ListenerUp"], file["ListenerView"].attrs["Type"] = [up], system
    assert_is_nao(load_array(tmp_path / "a.sofa"))


def test_sofa_delays_are_added_to_the_responses(tmp_path):
    write_sofa(tmp_path / "a.sofa", EIGHT)
    change_sofa(tmp_path / "a.sofa", "Data.IR", data=np.full((8, 4, 1), 1e30))
    delays = PRESETS["nao"].delays(np.array(EIGHT), 0) * RATE + 20
    change_sofa(tmp_path / "a.sofa", "Data.Delay", data=delays)
    assert_is_nao(load_array(tmp_path / "a.sofa"))


@pytest.mark.parametrize(
    ("name", "dataset", "message"),
    [
        ("Data.IR", {"shape": (8, 4, 512, 2), "dtype": float}, "one emitter"),
        ("Data.IR", {"shape": (8, 4, 2**40), "dtype": float, "chunks": True}, "too large"),
        ("Data.SamplingRate", {"data": [16000] * 7 + [48000]}, "differ in sampling rate"),
        ("SourcePosition", {"data": np.ones((3, 8))}, "SourcePosition.*triples"),
    ],
)
def test_a_bad_sofa_file_is_explained(tmp_path, name, dataset, message):
    write_sofa(tmp_path / "a.sofa", EIGHT)
    change_sofa(tmp_path / "a.sofa", name, **dataset)
    with pytest.raises(FrontendError, match=f"a.sofa.*{message}"):
        load_array(tmp_path / "a.sofa")


def test_sound_above_the_measured_range_is_kept(tmp_path):
    write_sofa(tmp_path / "a.sofa")
    tone = np.sin(2 * np.pi * 15000 * np.arange(24000) / 48000) * np.ones((4, 1))
    tone = tone + 1e-3 * np.random.default_rng(0).standard_normal(tone.shape)
    output = Frontend(tmp_path / "a.sofa", method="none").enhance(tone, 48000, azimuth=10)
    assert decibels(output - tone[:1], tone[0]) < -30


def test_half_a_circle_of_measurements_is_the_sector(tmp_path):
    write_sofa(tmp_path / "a.sofa", range(-90, 91, 5))
    array = load_array(tmp_path / "a.sofa")
    assert array.sector == (270, 180)
    np.testing.assert_allclose(array.fold(np.array([10, 170, 200, 300])), [10, 10, 340, 300])


def test_a_sofa_file_with_clockwise_azimuths_is_pointed_out(data, caplog):
    assert len(load_array(data / "rirs/surrey/UniS_Anechoic_BRIR_16k.sofa")) == 2
    assert "clockwise" in caplog.text


def test_an_odas_configuration(tmp_path):
    (tmp_path / "a.cfg").write_bytes(("\ufeff" + ODAS.replace("\n", "\r\n")).encode())
    array = load_array(tmp_path / "a.cfg")
    np.testing.assert_array_equal(array.positions, PRESETS["respeaker-usb"].positions[:3].round(9))
    assert array.select(np.arange(6)[:, None]).ravel().tolist() == [4, 1, 2]
    assert array.select(np.arange(3)[:, None]).ravel().tolist() == [0, 1, 2]


def test_an_odas_microphone_mapped_to_zero_is_left_out(tmp_path, caplog):
    (tmp_path / "a.cfg").write_text(ODAS.replace("5, 2, 3", "5, 0, 3"))
    array = load_array(tmp_path / "a.cfg")
    assert array.positions.tolist() == [[-0.032, 0, 0], [0.032, 0, 0]]
    assert array.channels(6) == [4, 2]
    assert "left out" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("5, 2, 3", "7, 1, 2", "from 1 to 6"),
        ("5, 2, 3", "5, 2.5, 3", "whole numbers"),
        ("5, 2, 3", "05, 2, 3", "not an ODAS"),
        ("5, 2, 3", "1, 2", "3 different"),
        ("0.032", "32.0", "millimetres"),
        ("mics", "microphones", "general.mics"),
        ("mapping", "MAPPING", "mapping.map"),
        ("); };", "", "not an ODAS"),
    ],
)
def test_a_bad_odas_configuration_is_explained(tmp_path, old, new, message):
    (tmp_path / "a.cfg").write_text(ODAS.replace(old, new))
    with pytest.raises(FrontendError, match=f"a.cfg.*{message}"):
        load_array(tmp_path / "a.cfg")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays")
    write_hark(folder / "a.zip", EIGHT)
    write_sofa(folder / "a.sofa", EIGHT)
    (folder / "a.txt").write_text("# x y z\n0.05 0 0\n-0.05 0.02 0\n0 0 0.01\n")
    (folder / "a.cfg").write_text(ODAS)
    return folder


@given(st.sampled_from(["a.zip", "a.sofa", "a.cfg"]), st.floats(0, 0.9))
def test_a_file_that_is_cut_short_gets_a_one_line_error(files, name, share):
    whole = (files / name).read_bytes()
    (files / f"cut-{name}").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(FrontendError, match=f"cut-{name}") as caught:
        load_array(files / f"cut-{name}")
    assert "\n" not in str(caught.value)


def assert_usable_or_explained(path):
    tracemalloc.start()
    with warnings.catch_warnings(action="error"):
        try:
            array = load_array(path)
        except FrontendError as error:
            assert str(error).startswith(str(path))
            assert "\n" not in str(error)
            return
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert peak < 2**28
        frequencies = np.array([0.0, 440, 1900])
        vectors = array.steering(frequencies, array.fold(np.array([0.0, 200])), 0)
        np.testing.assert_allclose(np.mean(np.abs(vectors) ** 2, 2), np.ones((3, 2)), rtol=0.01)
        assert np.isfinite(array.coherence(frequencies)).all()


FIELDS = st.one_of(
    st.sampled_from(["", ".", "08", "1e999", "-1e308", "9" * 400, "()", "{}", '"1"', "(" * 2000]),
    st.integers().map(str),
    st.floats().map(str),
    st.text(max_size=5),
)
SIZES = st.sampled_from([0, 1, 2, 3, 4, 8, 257, 2**31 - 1])
TABLES = arrays.arrays(
    st.sampled_from(["f8", "f4", "i1", "u8", "c8", "?", "S3"]),
    st.sampled_from([(), (0,), (1,), (3,), (1, 3), (1, 4), (8, 3), (4, 3, 1), (8, 4, 2)]),
)
DECLARED = st.lists(SIZES, min_size=1, max_size=3).filter(
    lambda sizes: np.prod(sizes, 0, float) < 2**59
)
VARIABLES = st.sampled_from(
    ["Data.IR", "Data.Delay", "Data.SamplingRate", "SourcePosition", "ReceiverPosition"]
    + ["ListenerPosition", "ListenerView", "ListenerUp"]
)


def with_a_field_changed(text, data):
    field = data.draw(st.sampled_from(list(re.finditer(r"[-+.\w]+", text))))
    return text[: field.start()] + data.draw(FIELDS) + text[field.end() :]


@given(st.sampled_from(["a.txt", "a.cfg", "a.zip", "a.sofa"]), st.text() | st.binary())
def test_any_content_is_usable_or_explained(files, name, content):
    (files / f"any-{name}").write_bytes(content.encode() if isinstance(content, str) else content)
    assert_usable_or_explained(files / f"any-{name}")


@pytest.mark.parametrize("name", ["a.txt", "a.cfg", "a.zip", "a.sofa"])
@given(st.data())
def test_flipped_bytes_are_usable_or_explained(files, name, data):
    content = bytearray((files / name).read_bytes())
    reach = min(len(content), 2000)  # The structure is at the ends.
    places = st.integers(-reach, reach - 1)
    for place, mask in data.draw(st.lists(st.tuples(places, st.integers(1, 255)), min_size=1)):
        content[place] ^= mask
    (files / f"flipped-{name}").write_bytes(content)
    assert_usable_or_explained(files / f"flipped-{name}")


@pytest.mark.parametrize("name", ["a.txt", "a.cfg"])
@settings(max_examples=60)
@given(st.data())
def test_a_changed_field_is_usable_or_explained(files, name, data):
    text = with_a_field_changed((files / name).read_text(), data)
    (files / f"changed-{name}").write_bytes(text.encode())
    assert_usable_or_explained(files / f"changed-{name}")


@given(st.none() | st.tuples(SIZES | st.just(-1), SIZES | st.just(-1)), st.data())
def test_a_changed_hark_archive_is_usable_or_explained(files, shape, data):
    with zipfile.ZipFile(files / "a.zip") as old, zipfile.ZipFile(files / "b.zip", "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name.endswith(".xml") and not shape:
                content = with_a_field_changed(content.decode(), data)
            elif name.endswith(".mat") and shape:
                content = content[:68] + struct.pack("<2i", *shape) + content[76:]
            new.writestr(name, content)
    assert_usable_or_explained(files / "b.zip")


@settings(max_examples=60)
@given(VARIABLES, TABLES | DECLARED)
def test_a_changed_sofa_variable_is_usable_or_explained(files, name, value):
    (files / "a.sofa").copy(files / "b.sofa")
    declared = {"shape": value, "dtype": float, "chunks": True}
    change_sofa(files / "b.sofa", name, **declared if isinstance(value, list) else {"data": value})
    assert_usable_or_explained(files / "b.sofa")


def test_an_array_file_as_people_type_it(tmp_path):
    path = tmp_path / "array.txt"
    path.write_bytes(
        "\ufeff# x y z\r\n０.０５\t0 0\r\n\r\n\u22120.05,\u30000, 0  # left\r\n".encode()
    )
    np.testing.assert_array_equal(load_array(path).positions, [[0.05, 0, 0], [-0.05, 0, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("32 0 0\n-32 0 0", "millimetres"),
        ("0 0 0\n0,05 0 0", "array.txt:2"),
        ("0,05 0", "array.txt:1"),
        ("", "x y z"),
        ("nan 0 0", "finite"),
        ("1e308 0 0\n1e308 0.1 0", "from the origin"),
    ],
)
def test_a_bad_array_file_is_explained(tmp_path, text, message):
    (tmp_path / "array.txt").write_text(text)
    with pytest.raises(FrontendError, match=message):
        load_array(tmp_path / "array.txt")
