"""How many times something happened."""

from typing import ClassVar

import numpy as np

from modelsel.arrays import Floats
from modelsel.outcomes.kind import RATE_RATIO
from modelsel.outcomes.measurement import Measurement


class Count(Measurement):
    scales: ClassVar = Measurement.scales | {"log": RATE_RATIO}
    tallied = ("Rows", "Events")
    can_overdisperse = True

    def check_range(self, y: Floats) -> None:
        self.refuse(y[y < 0], "counts")
        if not self.outcome.family.is_quasi:
            self.refuse(fractions_in(y), 'whole numbers (family="quasipoisson" does not)')


def fractions_in(numbers: Floats) -> Floats:
    return numbers[~(np.abs(numbers - numbers.round()) < 1e-7)]
