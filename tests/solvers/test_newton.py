import numpy as np

from modelsel.solvers.newton import Point, newton


class Drift:
    """A deviance of exp(-b), whose information is lost to rounding while its score is not."""

    def __call__(self, coef):
        deviance = np.exp(-coef[0])
        return Point(deviance, np.array([deviance / 2]), np.array([[deviance / 2 * (coef[0] < 9)]]))

    def reach(self, step):
        return abs(step[0])


def test_a_drift_is_seen_even_if_the_information_vanishes_first():
    found = newton(Drift(), np.zeros(1), drift_weight=1.0)
    assert found.status == "drifting" and found.coef[0] < 10
