"""Steps for ``prepare=[...]``, learned from training rows alone and again in every fold."""

from modelsel.prep.balancing import balance
from modelsel.prep.discretizing import discretize
from modelsel.prep.filters import prune, screen
from modelsel.prep.imputation import impute
from modelsel.prep.rescaling import pca, scale

__all__ = ["balance", "discretize", "impute", "pca", "prune", "scale", "screen"]
