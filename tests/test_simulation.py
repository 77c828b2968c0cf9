import numpy as np
import pyroomacoustics as pra
import pytest
from scenes import RATE, hall, late_share

from frontend.dereverb.envelope import response_envelope
from frontend.errors import FrontendError
from frontend.simulation.directivity import SPEECH, Directivity
from frontend.simulation.images import image_sources
from frontend.simulation.room import LEAD, Room, impulse_responses

SOURCE, MICROPHONE = np.array([2.0, 3, 1.5]), np.array([[4.0, 3, 1.5]])


def responses(rt60, thetas, source=SOURCE, microphones=MICROPHONE):
    room = Room(np.array([8.0, 6, 3]), rt60)
    return impulse_responses(room, source, microphones, SPEECH, thetas, np.random.default_rng(0))


@pytest.mark.parametrize("rt60", [0.4, 0.94])
def test_the_room_decays_as_asked_by_a_peers_measure(rt60):
    measured = pra.experimental.measure_rt60(responses(rt60, [0])[0, 0], RATE, decay_db=30)
    assert measured == pytest.approx(rt60, rel=0.1)


@pytest.mark.parametrize(
    ("theta", "hertz", "level"),
    [(0, 1000, 0), (90, 2000, -7.0), (-90, 500, -1.6), (180, 4000, -18.9)],
)
def test_the_direct_sound_follows_distance_and_directivity(theta, hertz, level):
    response = responses(0, [theta])[0, 0]
    assert np.abs(response).argmax() == LEAD
    assert 20 * np.log10(2 * abs(np.fft.rfft(response, RATE)[hertz])) == pytest.approx(
        level, abs=0.2
    )


def test_positive_theta_turns_the_talker_toward_a_wall_on_their_left():
    # The talker faces +x, and the wall is at y = 6. Its echo travels 0.44 m further.
    left, right = responses(0.3, [90, -90], np.array([2, 5.3, 1.5]), np.array([[4, 5.3, 1.5]]))[
        :, 0
    ]
    echo = slice(LEAD + 12, LEAD + 30)
    assert (left[echo] ** 2).sum() > 4 * (right[echo] ** 2).sum()


def test_turning_away_raises_the_late_share():
    shares = [
        late_share(response_envelope(r[:1], RATE))[4:].mean()
        for r in hall(0, (0, 90, 180)).responses
    ]
    assert shares[0] < shares[1] < shares[2]


def test_a_users_directivity_table(tmp_path):
    path = tmp_path / "voice.txt"
    path.write_bytes("\ufeffHz\t0 90 180\r\n\r\n500 0 -2 -6\r\n4000 0 -6 -20\r\n".encode())
    np.testing.assert_allclose(
        20 * np.log10(Directivity.read(path).gains(np.array([135]))), [[-4, -13]]
    )
    path.write_text("Hz 0 90 180\n500 0 -2,5 -6\n")
    with pytest.raises(FrontendError, match="voice.txt:2"):
        Directivity.read(path)


def test_the_images_are_those_of_pyroomacoustics():
    size, source, centre = np.array([[6, 4.5, 3], [1.2, 3.1, 1.6], [4, 2, 1.1]])
    shoebox = pra.ShoeBox(size, max_order=5).add_source(source).add_microphone(centre)
    shoebox.image_source_model()
    theirs = shoebox.sources[0]
    ours, order = (
        image_sources(size, source, centre, 99, 5, np.random.default_rng(0)),
        theirs.orders.argsort(kind="stable"),
    )
    np.testing.assert_allclose(ours.positions, theirs.images.T[order], atol=0.081)
    np.testing.assert_array_equal(ours.mirrors, (-1.0) ** theirs.orders_xyz.T[order])
    np.testing.assert_array_equal(ours.orders, theirs.orders[order])
