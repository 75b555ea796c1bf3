"""The cross of features: a cell is one outcome, weighting, clustering, filling and search."""

from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd

import modelsel as ms

ROWS, SITES, FOLDS = 180, 12, 3
TERMS = {
    "plain": "x + arm + z + noise",
    "curved": "ns(x, 2) + arm * z + noise",
    "singular": "x + arm + z + noise + rare + flat",
}

# Each is the formula's left side, what follows the predictors, and options.
OUTCOMES = {
    "measurement": ("level", "", {}),
    "binary": ("ill", "", {}),
    "trials": ("cbind(hits, misses)", "", {}),
    "count": ("visits", " + offset(log(years))", {"family": "poisson"}),
    "negative_binomial": ("visits", "", {"family": "negative_binomial"}),
    "multinomial": ("kind", "", {}),
    "ordinal": ("grade", "", {"family": "ordinal"}),
    "matched": ("ill", " + strata(trio)", {}),
    "survival": ("Surv(stop, died)", "", {}),
    "start_stop": ("Surv(start, stop, died)", "", {}),
    "competing": ("Surv(stop, cause)", "", {"event": "relapse"}),
    "mixed": ("level", " + (1 | site)", {}),
    "mixed_binary": ("ill", " + (1 | site)", {}),
}
# The outcomes of the rare rows, which separate them from the rest.
EXTREME = {"ill": 1, "hits": 4, "misses": 0, "visits": 0, "kind": "q", "grade": 3}
EXTREME |= {"start": 0, "stop": 0.5, "died": 1, "cause": "relapse"}
LEVELS = {
    "outcome": tuple(OUTCOMES),
    "weights": (None, "frequency", "sampling", "precision"),
    "cluster": (None, "site"),
    "gaps": ("dropped", "imputed"),
    "search": (None, "step", "subsets", "swap", "lasso", "screen"),
    "terms": tuple(TERMS),
}


@cache
def _patients(seed):
    random = np.random.default_rng(seed)
    normal, site = random.normal(size=(6, ROWS)), np.arange(ROWS) * SITES // ROWS
    arm = random.integers(3, size=ROWS)
    x, z = normal[0], 0.4 * normal[0] + normal[1]
    eta = 0.8 * x - 0.6 * z + 0.7 * arm - 0.7 + 0.6 * random.normal(size=SITES)[site]
    latent, years = eta + random.logistic(size=ROWS), random.uniform(1, 3, ROWS)
    times = random.exponential([np.exp(-eta), 3 + 0 * eta, 3 + 0 * eta])
    stop, hits = np.ceil(times.min(axis=0) * 50), random.binomial(4, 1 / (1 + np.exp(-eta)))
    utility = np.outer(eta, [0, 1, -1]) + random.gumbel(size=(ROWS, 3))
    rows = pd.DataFrame(
        {
            "x": x,
            "arm": np.array(["a", "b", "c"])[arm],
            "z": np.where(random.random(ROWS) < 0.15, np.nan, z),
            "noise": normal[2],
            "sex": random.choice(["f", "m"], ROWS),
            "level": 10 + eta + normal[3],
            "ill": (latent > 0).astype(int),
            "hits": hits,
            "misses": 4 - hits,
            "visits": random.poisson(years * np.exp(eta / 2) * random.gamma(3, 1 / 3, ROWS)),
            "years": years,
            "kind": np.array(["p", "q", "r"])[utility.argmax(axis=1)],
            "grade": np.digitize(latent, [-1.2, 0, 1.2]),
            "start": np.floor(stop * random.uniform(0, 0.5, ROWS)),
            "stop": stop,
            "died": (times.argmin(axis=0) == 0).astype(int),
            "cause": np.array(["relapse", "death", "censored"])[times.argmin(axis=0)],
            "site": site,
            "trio": np.arange(ROWS) // 3,
            "fold": site % FOLDS + 1,
            "region": site * FOLDS // SITES,
            "w": random.integers(1, 4, ROWS),
            "flat": 1.0,
            "rare": np.arange(ROWS) % 61 == 0,
        }
    )
    rows.loc[rows["rare"], list(EXTREME)] = list(EXTREME.values())
    return rows


class Cell(NamedTuple):
    outcome: str
    weights: str | None
    cluster: str | None
    gaps: str
    search: str | None
    terms: str = "plain"
    seed: int = 0

    def __str__(self):
        return "-".join(filter(None, self[:-1]))

    @property
    def data(self):
        return _patients(self.seed).copy()

    @property
    def formula(self):
        left, more, _ = OUTCOMES[self.outcome]
        return f"{left} ~ {TERMS[self.terms]}{more}"

    @property
    def steps(self):
        imputing = [ms.prep.impute(m=3)] * (self.gaps == "imputed")
        return imputing + [ms.prep.screen(3)] * (self.search == "screen")

    @property
    def options(self):
        weighting = {"weights": self.weights and "w", "weight_type": self.weights}
        return OUTCOMES[self.outcome][2] | weighting | {"cluster": self.cluster}

    def fit(self, data=None, formula=None, **changes):
        function, own = {
            "step": (ms.step, {}),
            "subsets": (ms.subsets, {}),
            "swap": (ms.subsets, {"method": "swap"}),
            "lasso": (ms.lasso, {"folds": "fold", "lambdas": [0.1, 0.03, 0.01], "n_jobs": 1}),
        }.get(self.search, (ms.cox if "Surv" in self.formula else ms.glm, {}))
        options = self.options | own | {"prepare": self.steps}
        data = self.data if data is None else data
        return function(formula or self.formula, data, **options | changes)


def every_cell(seed=0):
    return [Cell(*levels, seed) for levels in product(*LEVELS.values())]


def covering(cases, strength=2):
    """Few of these tuples, among which any `strength` values that ever meet still do."""
    order = np.random.default_rng(0).permutation(len(cases))
    meetings = {cases[k]: set(combinations(enumerate(cases[k]), strength)) for k in order}
    chosen = []
    while meetings:
        chosen.append(max(meetings, key=lambda case: len(meetings[case])))
        met = meetings[chosen[-1]]
        meetings = {case: left for case, own in meetings.items() if (left := own - met)}
    return chosen


def refusal(cell):
    """Words of the error that the manual promises for this cell, or None if it must be fitted."""
    is_mixed = cell.outcome.startswith("mixed")
    promised = {
        "has no weights": cell.outcome == "matched" and cell.weights,
        "cannot fit the negative_binomial": (cell.outcome, cell.search)
        == ("negative_binomial", "lasso"),
        "groups|[Rr]andom effects": is_mixed
        and (
            cell.cluster
            or cell.weights == "sampling"
            or cell.gaps == "imputed"
            or cell.search in ("lasso", "screen")
        ),
    }
    return next((words for words, applies in promised.items() if applies), None)
