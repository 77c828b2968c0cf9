"""Every form of `--array`, against plane waves from known directions."""

import struct
import zipfile

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import RATE, babble, decibels, plane_wave

from frontend import Frontend, FrontendError
from frontend.arrays import load_array
from frontend.spatial.beamform import steer
from frontend.spatial.geometry import PRESETS, turn

NAO = PRESETS["nao"].positions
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


def write_hark(path, azimuths=range(0, 360, 5)):
    """Sources are listed backward, and those at the second elevation are wrong on purpose."""
    places = [(azimuth, z) for z in (0.3, 1.5) for azimuth in azimuths]
    with zipfile.ZipFile(path, "w") as archive:
        listed = []
        for k, (azimuth, z) in enumerate(places):
            x, y = np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth))
            listed.insert(0, f'<position x="{x:f}" y="{y:f}" z="{z}" id="{k}" path=""/>')
            header = b"HARK1.3".ljust(32) + b"complex".ljust(32) + struct.pack("<3i", 2, 4, 257)
            matrix = np.fft.rfft(impulses(azimuth + 90 * (z > 1))).astype("<c8")
            archive.writestr(
                f"transferFunction/localization/tf{k:05}.mat", header + matrix.tobytes()
            )
        archive.writestr(
            "transferFunction/source.xml",
            f'<hark_xml version="1.3"><positions coordinate="cartesian">{"".join(listed)}'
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


def write_turning_sofa(path):
    write_sofa(path, listener_turns=True)


@pytest.mark.parametrize(
    ("name", "write"),
    [("a.zip", write_hark), ("a.SOFA", write_sofa), ("a.sofa", write_turning_sofa)],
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


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("5, 2, 3", "0, 1, 2", "from 1 to 6"),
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
    write_hark(folder / "a.zip", range(0, 360, 45))
    write_sofa(folder / "a.sofa", range(0, 360, 45))
    (folder / "a.cfg").write_text(ODAS)
    return folder


@given(st.sampled_from(["a.zip", "a.sofa", "a.cfg"]), st.floats(0, 0.9))
def test_a_file_that_is_cut_short_gets_a_one_line_error(files, name, share):
    whole = (files / name).read_bytes()
    (files / f"cut-{name}").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(FrontendError, match=f"cut-{name}") as caught:
        load_array(files / f"cut-{name}")
    assert "\n" not in str(caught.value)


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
    ],
)
def test_a_bad_array_file_is_explained(tmp_path, text, message):
    (tmp_path / "array.txt").write_text(text)
    with pytest.raises(FrontendError, match=message):
        load_array(tmp_path / "array.txt")
