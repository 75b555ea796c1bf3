"""What it costs the coefficients' tests that the groups' covariance was only estimated."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from modelsel.arrays import Floats

_BEYOND_ANY_STUDY = 1e7  # degrees of freedom


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Contrasts times `whitener` have a covariance near the identity, and that is in doubt.

    It errs by the sum of the `wobbles`, each times an independent standard normal, and on average
    falls short by `bias`. `covariance_root` has a row for each entry of the groups' covariance.
    Its first columns are those of the coefficients' own root, so it gives their correlation too.
    `nodes` are those of a quadrature, or 0. `restricted` is a linear model's REML criterion.
    """

    whitener: Floats
    wobbles: Floats
    firm_wobbles: Floats
    bias: Floats
    covariance_root: Floats
    nodes: int
    restricted: float

    @property
    def firm(self) -> "Uncertainty":
        """Still in doubt of a variance that is estimated as 0, which lmerTest takes as known."""
        return replace(self, wobbles=self.firm_wobbles)

    def dfs(self, contrasts: Floats) -> Floats:
        """Satterthwaite's degrees of freedom for each row of weights.

        Where the variance is biased they are fewer: those that give the 95% interval which his
        would give with an unbiased one.
        """
        with np.errstate(all="ignore"):
            unit = contrasts @ self.whitener
            unit /= np.linalg.norm(unit, axis=1, keepdims=True)
            dfs = 2 / np.square(np.vecdot(unit @ self.wobbles, unit)).sum(axis=0)
        if not self.bias.any():
            return dfs
        shortfall = np.maximum(np.vecdot(unit @ self.bias, unit), 0)
        reach = special.stdtrit(np.clip(dfs, 1, _BEYOND_ANY_STUDY), 0.975) * np.sqrt(1 + shortfall)
        return special.stdtridf(0.975, reach)

    def joint_df(self, contrasts: Floats) -> float:
        """The denominator's, for an F test of them all, by lmerTest's rule."""
        whitened = contrasts @ self.whitener
        dfs = self.dfs(np.linalg.svd(whitened, full_matrices=False)[0].T @ contrasts)
        if dfs.max() <= dfs.min() + 1e-8 or (dfs.min() <= 2 and self.bias.any()):
            return float(dfs.min())
        if dfs.min() <= 2:
            return 2.0
        return float(2 + 1 / np.mean(1 / (dfs - 2)))
