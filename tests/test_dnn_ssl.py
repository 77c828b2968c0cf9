"""The localiser of Takeda and Komatani (2016), and the classical ones beside it."""

import json

import numpy as np
import pyroomacoustics as pra
import pytest
import soundfile
import torch
from scenes import RATE, babble, plane_wave

from frontend.errors import FrontendError
from frontend.interop.kaldi import write_table
from frontend.recipe.networks.labelled import label_file, train_on_labels
from frontend.recipe.networks.nao_blocks import true_steering
from frontend.recipe.networks.nao_table import best_threshold_accuracy, network_accuracy
from frontend.simulation.positions import NO_SOURCE, response, take, with_noise
from frontend.simulation.room import Room
from frontend.spatial.geometry import PRESETS
from frontend.spatial.subspace import FREQUENCIES, spatial_spectra, subspaces
from frontend.training.activators import Hierarchical, Naive, Schedule, fit_classifier, posteriors

NAO = PRESETS["nao"]


def heard(azimuth, seed, seconds=2):
    """Steady noise from `azimuth` over sensor noise, or the latter alone."""
    rng = np.random.default_rng(seed)
    source = rng.standard_normal((1, seconds * RATE)) * (azimuth is not None)
    return 0.1 * with_noise(plane_wave(source, NAO.positions, azimuth or 0), 15, rng)


def test_the_network_has_the_papers_sizes_and_its_activator_equation():
    network = Hierarchical(64, 4, 217)
    layers = (network.sub_band, network.partial, network.integrated)
    assert [layer.weight.shape for layer in layers] == [
        (64, 648, 217),
        (8, 1736, 217),
        (1, 1736, 217),
    ]
    vectors = subspaces(heard(40, 0)).noise[:2].copy()
    activators = torch.view_as_complex(network.activators.detach()).numpy()
    expected = 1 - np.abs(np.einsum("fjm,nfkm->fnkj", activators.conj(), vectors))
    image = network.image(torch.from_numpy(vectors)).detach().float()
    np.testing.assert_allclose(image, expected.reshape(64, 2, -1), atol=0.01)


def test_noise_eigenvectors_are_orthogonal_to_the_source():
    steering = NAO.steering(FREQUENCIES, 40, 0) / 2
    overlap = np.einsum("fm,nfkm->nfk", steering.conj(), subspaces(heard(40, 0)).noise)
    assert np.abs(overlap).mean() < 0.03


def test_music_is_that_of_pyroomacoustics():
    samples, azimuths = heard(40, 0, 1), np.arange(0.0, 360, 5)
    steering = NAO.steering(FREQUENCIES, azimuths, 0) / 2
    ours = spatial_spectra(subspaces(samples), steering)[:, 0]
    frames = np.lib.stride_tricks.sliding_window_view(samples, 256, 1)[:, ::80][:, :40]
    peer = pra.doa.MUSIC(NAO.positions[:, :2].T, RATE, 256, azimuth=np.radians(azimuths))
    spectrum = np.fft.rfft(frames * np.hamming(256)).transpose(0, 2, 1)
    peer.locate_sources(spectrum, freq_bins=np.arange(12, 76))
    np.testing.assert_allclose(
        ours[2] / ours[2].max(), peer.grid.values / peer.grid.values.max(), 0.01
    )
    assert ours.argmax(1).tolist() == [8, 8, 8]


LABELS = np.repeat(np.arange(4), 10)


def labelled(seed):
    takes = [heard(azimuth, seed + k) for k, azimuth in enumerate((0, 120, 240, None))]
    return np.concatenate([subspaces(own).noise for own in takes])


def test_activators_learn_from_a_random_start_and_keep_unit_norm():
    network = fit_classifier(
        Hierarchical, (labelled(0), LABELS), 4, Schedule(30, random_start=True)
    )
    assert (posteriors(network, labelled(10)).argmax(1) == LABELS)[LABELS < 3].all()
    np.testing.assert_allclose(network.activators.detach().norm(dim=(2, 3)), 1, 1e-5)


def test_the_naive_network_fits_its_training_data():
    network = fit_classifier(Naive, (labelled(0), LABELS), 4, Schedule(15))
    assert (posteriors(network, labelled(0)).argmax(1) == LABELS).all()


def test_a_simulated_position_is_where_its_label_says():
    rng, room, steering = np.random.default_rng(0), Room(np.array([6.0, 5, 3]), 0), true_steering()
    for position in (3, 100, 215):
        impulse = response(room, rng.random(2), position, rng, None)
        samples, labels = take([lambda: babble(0, 2 * RATE)], impulse, position, 2, 0.5, rng)
        blocks = subspaces(with_noise(samples, 40, rng))
        assert np.mean(labels == NO_SOURCE) == pytest.approx(0.5, abs=0.06)
        assert set(spatial_spectra(blocks, steering)[2].argmax(1)[labels != NO_SOURCE]) == {
            position
        }
        far = NAO.steering(FREQUENCIES, np.arange(0.0, 360, 5), 0) / 2
        if position == 100:
            assert spatial_spectra(blocks, far)[0].sum(0).argmax() in (27, 28, 29)


def test_with_true_activators_the_network_tells_neighbours_apart_in_noise_as_music_does():
    rng, azimuths = np.random.default_rng(0), np.arange(0.0, 360, 5)
    steering, truth = NAO.steering(FREQUENCIES, azimuths, 0) / 2, np.repeat(np.arange(0, 72, 4), 5)
    waves = [plane_wave(rng.standard_normal((1, RATE)), NAO.positions, a) for a in azimuths[::4]]
    blocks = subspaces(with_noise(np.hstack(waves), -11, rng))
    network = Hierarchical(64, 4, 73)
    network.activators.data[:] = torch.view_as_real(torch.from_numpy(steering))
    ours = np.mean(posteriors(network, blocks.noise)[:, :-1].argmax(1) == truth)
    music = np.mean(spatial_spectra(blocks, steering)[2].argmax(1) == truth)
    assert music - 0.05 < ours and 0.4 < music < 0.95, (ours, music)


def test_the_two_measures_of_accuracy():
    labels = np.array([NO_SOURCE, NO_SOURCE, 5, 5, 9])
    found, peaks = np.array([1, 1, 77, 5, 9]), np.array([0.1, 0.5, 0.4, 0.9, 0.3])
    assert best_threshold_accuracy(found, peaks, labels) == [0.8, 0.6]
    assert network_accuracy(np.eye(NO_SOURCE + 1)[[NO_SOURCE, 1, 77, 5, 8]], labels) == (0.6, 0.4)


def test_the_users_own_labels(tmp_path):
    places = {"by the door": 0, "窓": 150, "none": None}
    for seed, part in enumerate(("train", "test")):
        files = {f"u{k}": tmp_path / f"{part}{k}.wav" for k in range(3)}
        for k, (path, azimuth) in enumerate(zip(files.values(), places.values(), strict=True)):
            soundfile.write(path, heard(azimuth, 10 * seed + k).T, RATE)
        write_table(tmp_path / part / "wav.scp", files)
        write_table(tmp_path / part / "utt2label", dict(zip(files, places, strict=True)))
    network = tmp_path / "network.safetensors"
    assert train_on_labels(tmp_path, network, Schedule(30)).split()[-3:] == ["all", "30", "100.0"]
    assert {json.loads(line)["label"] for line in label_file(network, files["u1"])} == {"窓"}
    soundfile.write(tmp_path / "stereo.wav", np.ones((RATE, 2)), RATE)
    with pytest.raises(FrontendError, match="stereo.wav.*2 channels, not 4"):
        list(label_file(network, tmp_path / "stereo.wav"))
