"""The replay of screening by each term's own score test."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from modelsel.arrays import Floats, Mask
from modelsel.inference.after_selection.rules import Versions, with_margins
from modelsel.solvers.search.expansion import Expansion
from modelsel.solvers.search.space import Terms
from modelsel.solvers.search.submodels import Submodels


@dataclass(frozen=True, eq=False)
class ScreeningRule:
    """The `count` terms with the least p-values in `n` rows, and their margins.

    The real tests are made at the model with no terms, which can be far from the expansion's
    centre. So a replay only says how far the root of each of their `statistics` would move.
    """

    count: int
    n: float
    margins: tuple[Terms, ...]
    statistics: Floats

    keep = ()
    penalty = None

    def choose(
        self, expansion: Expansion, models: Submodels, versions: Versions, offered: Terms
    ) -> Mask:
        null, terms = models.fit((), len(versions.scores)), np.array(offered, dtype=np.intp)
        scores = np.vstack([versions.observed[0], versions.scores])
        gains, dfs = null.gains(scores)
        if expansion.pearson is not None:
            totals = np.append(versions.observed[1], versions.totals)
            gains *= self.n / (totals - null.explained(scores))[:, None]
        roots, dfs = np.sqrt(gains[:, terms]), np.maximum(dfs[terms], 1)
        gains = np.maximum(roots[1:] - roots[0] + np.sqrt(self.statistics[terms]), 0) ** 2
        if len(set(dfs.tolist())) > 1:
            order = np.lexsort((-gains, special.chdtrc(dfs, gains)))
        else:
            order = np.argsort(-gains, kind="stable")
        chosen = np.zeros(versions.required.shape, dtype=bool)
        np.put_along_axis(chosen, terms[order[:, : self.count]], True, axis=1)
        return with_margins(chosen, self.margins)
