"""The replay of screening by each term's own score test."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from modelsel.arrays import Mask
from modelsel.inference.after_selection.rules import Versions, with_margins
from modelsel.solvers.search.expansion import Expansion
from modelsel.solvers.search.space import Terms
from modelsel.solvers.search.submodels import Submodels


@dataclass(frozen=True)
class ScreeningRule:
    """The `count` terms with the least p-values in `n` rows, and their margins."""

    count: int
    n: float
    margins: tuple[Terms, ...]

    keep = ()
    penalty = None

    def choose(
        self, expansion: Expansion, models: Submodels, versions: Versions, offered: Terms
    ) -> Mask:
        null, terms = models.fit((), len(versions.scores)), np.array(offered, dtype=np.intp)
        gains, dfs = null.gains(versions.scores)
        gains, dfs = gains[:, terms], np.maximum(dfs[terms], 1)
        if len(set(dfs.tolist())) > 1:
            if expansion.pearson is not None:
                gains *= self.n / (versions.totals - null.explained(versions.scores))[:, None]
            order = np.lexsort((-gains, special.chdtrc(dfs, gains)))
        else:
            order = np.argsort(-gains, kind="stable")
        chosen = np.zeros(versions.required.shape, dtype=bool)
        np.put_along_axis(chosen, terms[order[:, : self.count]], True, axis=1)
        return with_margins(chosen, self.margins)
