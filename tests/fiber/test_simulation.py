import numpy as np
import pytest

from obliq.fiber import simulation
from tests.fiber.peaks import gaussian


@pytest.mark.parametrize("kind", simulation.MATRICES)
def test_a_sampling_matrix_keeps_the_energy_on_average(kind):
    phi = simulation.sampling_matrix(200, 400, kind, seed=1)
    assert np.sum(phi**2) / 400 == pytest.approx(1, rel=0.03)
    assert np.mean(phi == 0) == pytest.approx(
        {"sparse": 2 / 3, "subsample": 1}.get(kind, 0), abs=0.01
    )


def test_frames_hold_their_truth_at_the_stated_signal_to_noise_ratio():
    signal = rest = 0.0
    for seed in range(60):
        frame = simulation.reference_frame(seed, snr_db=20, separation=0.7)
        width = frame.widths[0]
        assert frame.centers[1] - frame.centers[0] == pytest.approx(0.7 * width)
        clean = frame.phi @ sum(
            0.45 / width * gaussian(c, width, frame.axis) for c in frame.centers
        )
        signal, rest = signal + clean @ clean, rest + np.sum((frame.samples - clean) ** 2)
    assert signal / rest == pytest.approx(100, rel=0.1)


def test_a_moving_series_starts_from_its_first_frame():
    first, samples, centers = simulation.moving_series(400, seed=2)
    assert samples.shape == (400, 67)
    assert centers[0] == pytest.approx(first.centers)
    assert np.abs(centers - first.centers).max(axis=0) == pytest.approx([0.06, 0.06, 0.2], rel=1e-3)
