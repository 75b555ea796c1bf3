"""The arithmetic of truncated normals, against numerical integration."""

import numpy as np
import pytest
from scipy import integrate, stats

from modelsel.inference.after_selection import truncated
from modelsel.inference.after_selection.result import FullModel, Truncation, selective
from modelsel.inference.wald import Inference

INF = np.inf
CASES = [
    (2.3, [[-INF, -2], [2, INF]]),
    (-2.01, [[-INF, -2], [2, INF]]),
    (3.0, [[-5, -4], [1, 1.5], [2.5, 3.2]]),
    (9.0, [[8.9, INF]]),
    (0.4, [[-INF, INF]]),
]


def integrated_tail(z, region, mean, reach, density=stats.norm.pdf):
    def mass(start):
        pieces = [(max(a, start, mean - reach), min(b, mean + reach)) for a, b in region]
        areas = (
            integrate.quad(lambda t: density(t - mean), a, b, epsabs=0)[0]
            for a, b in pieces
            if a < b
        )
        return sum(areas)

    return mass(z) / mass(-INF)


@pytest.mark.parametrize(("z", "region"), CASES)
@pytest.mark.parametrize("alpha", [0.05, 0.3])
def test_each_limit_leaves_its_share_in_the_tail(z, region, alpha):
    reach = stats.norm.isf(alpha / 10 / 20 / 2)
    tail = (alpha - alpha / 10) / (1 - alpha / 10) / 2
    (low,), (high,) = truncated.limits(np.array([z]), np.array([region], float), alpha, 1 / 20)
    assert integrated_tail(z, region, low, reach) == pytest.approx(tail, rel=1e-6)
    assert 1 - integrated_tail(z, region, high, reach) == pytest.approx(tail, rel=1e-6)


@pytest.mark.parametrize("side", [1, -1])
def test_far_tails_keep_their_digits(side):
    region = np.sort(side * np.array([[20.0, 30.0]]))
    found = truncated.upper_tail(np.array([side * 20.1]), region[None], 0.0, 35.0)
    assert found[0] == pytest.approx(integrated_tail(side * 20.1, region, 0, 35), rel=1e-8)


def test_a_whole_term_has_the_tail_of_a_truncated_chi():
    region = np.array([[2.5, 3.5], [4, 9]])
    expected = integrated_tail(3.0, region, 0, 9, stats.chi(3).pdf) / 0.9
    assert truncated.chi_p_value(3.0, 3, region, 0.05) == pytest.approx(expected)


def random_truncation(rng):
    z, edges = rng.normal(0, 3), np.sort(rng.normal(0, 4, 6))
    if edges.searchsorted(z) % 2 == 0:
        edges = np.r_[-INF, edges, INF]
    region = edges.reshape(-1, 2) if rng.random() < 0.9 else None
    full = FullModel(z + rng.normal(), 1.2, 30) if rng.random() < 0.2 else None
    return Truncation(z, 1.0, region, full)


@pytest.mark.parametrize("level", [0.5, 0.8, 0.95, 0.999])
def test_an_interval_leaves_out_zero_just_when_p_is_small(level):
    rng = np.random.default_rng(0)
    cases = [random_truncation(rng) for _ in range(1000)]
    z, reach = np.array([case.estimate for case in cases]), stats.norm.isf((1 - level) / 2)
    plain = Inference(z, np.ones(len(z)), z, 2 * stats.norm.sf(abs(z)), z - reach, z + reach)
    found = selective(cases, 0.05, plain, level)
    assert np.array_equal((found.conf_low > 0) | (found.conf_high < 0), found.p_value < 1 - level)
    assert (found.conf_low <= plain.conf_low).all()
    assert (found.conf_high >= plain.conf_high).all()
