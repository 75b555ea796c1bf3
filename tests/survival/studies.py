"""Small invented studies, with ties, strata, late entry and competing causes on request."""

import numpy as np
import pandas as pd


def simulated(n=80, seed=0, *, effects=(0.7, -0.5, 0, 0), causes=1):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n, len(effects)))
    rates = [np.exp(x @ effects), *[0.5 * np.exp(0.4 * x[:, 1])] * (causes - 1)]
    times = np.ceil(
        10 * np.array([random.uniform(0, 3, n), *random.exponential(1 / np.array(rates))])
    )
    frame = pd.DataFrame(x, columns=list("abcdefgh")[: len(effects)])
    time = times.min(axis=0)
    return frame.assign(
        time=time,
        status=times.argmin(axis=0),
        entry=np.floor(time * random.uniform(size=n) * random.integers(2, size=n)),
        site=random.choice(["north", "south", "west"], n),
        count=random.integers(1, 4, n),
    )
