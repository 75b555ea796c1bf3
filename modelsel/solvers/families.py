"""R's families and links by name, as plain data over statsmodels' objects.

Linear and logistic fits do without those, whose import would take a quarter of a short command.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from modelsel.arrays import Floats
from modelsel.errors import ModelselError, choice, listing
from modelsel.process import caught_warnings
from modelsel.solvers.counts import half_deviances
from modelsel.solvers.cumulative import level_chances, level_slopes, tails
from modelsel.solvers.slots import Slots

_ROUNDING = float(np.finfo(float).eps)
_LINK_CLASSES = {
    "identity": "Identity",
    "log": "Log",
    "inverse": "InversePower",
    "1/mu^2": "InverseSquared",
    "sqrt": "Sqrt",
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "CLogLog",
    "cauchit": "Cauchy",
}
_BINOMIAL = ("Binomial", ("logit", "probit", "cloglog", "cauchit", "log", "identity"))
_POISSON = ("Poisson", ("log", "identity", "sqrt"))
# statsmodels' class, and the links with the default first.
_FAMILIES: dict[str, tuple[str, tuple[str, ...]]] = {
    "gaussian": ("Gaussian", ("identity", "log", "inverse")),
    "binomial": _BINOMIAL,
    "poisson": _POISSON,
    "gamma": ("Gamma", ("inverse", "log", "identity")),
    "inverse_gaussian": ("InverseGaussian", ("1/mu^2", "inverse", "log", "identity")),
    "quasibinomial": _BINOMIAL,
    "quasipoisson": _POISSON,
    "negative_binomial": ("NegativeBinomial", ("log", "identity", "sqrt")),
    "multinomial": ("", ("logit",)),
    "ordinal": ("", ("logit", "probit", "cloglog")),
    "conditional": ("", ("logit",)),
    "cox": ("", ("log",)),
}

GLM_FAMILIES = [name for name, (in_statsmodels, _) in _FAMILIES.items() if in_statsmodels]
_PROSE = {"gaussian": "Gaussian", "inverse_gaussian": "inverse Gaussian", "poisson": "Poisson"}
# Models whose usual name tells their link.
_NAMED_BY_LINK = {
    ("gaussian", "identity"): "linear",
    ("binomial", "logit"): "logistic",
    ("binomial", "probit"): "probit",
    ("multinomial", "logit"): "multinomial logistic",
    ("ordinal", "logit"): "ordinal logistic",
    ("ordinal", "probit"): "ordinal probit",
    ("conditional", "logit"): "conditional logistic",
    ("cox", "log"): "Cox",
}
_MIXED_LINKS = {
    "gaussian": ("identity",),
    "binomial": ("logit", "probit", "cloglog"),
    "poisson": ("log",),
}


@dataclass(frozen=True)
class Variation:
    """Normal effects of each group on `width` columns.

    Once they are estimated, `entries` are those of a `root` of their covariance, and `residual`
    is a linear model's variance within groups.
    """

    width: int
    entries: tuple[float, ...] = ()
    residual: float = 1.0

    @property
    def n_parameters(self) -> int:
        return self.width * (self.width + 1) // 2

    @property
    def root(self) -> Floats:
        return np.reshape(self.entries, (self.width, self.width))

    def of_rows(self, varying: Floats) -> Floats:
        """The variance between groups of each row's linear predictor."""
        return np.square(varying @ self.root).sum(axis=1)


@dataclass(frozen=True)
class Family:
    """A distribution for the outcome, and the link from its mean to the linear predictor.

    `theta` is the negative binomial's shape. `n_classes` is set for the multinomial and the
    ordinal, whose outcome is a class code and whose linear predictor has a column for each class
    but the first: against the first, or against all lower ones. `ties` is set for Cox's model
    alone. Its `mean` is a relative hazard, and that of the conditional family is relative odds.
    A mixed model has `random` effects, and its `mean` is that within one group.
    """

    name: str
    link: str
    theta: float | None = None
    n_classes: int = 0
    ties: str | None = None
    random: Variation | None = None

    @classmethod
    def named(cls, family: Any, link: Any = None) -> "Family":
        """The family that a user's `family=` and `link=` describe."""
        if hasattr(family, "variance") and not isinstance(family, type):
            return cls._from_statsmodels(family, link)
        spelling = family.replace(".", "_").replace(" ", "_") if isinstance(family, str) else family
        name = choice("family", spelling, _FAMILIES)
        links = _FAMILIES[name][1]
        if link is None:
            return cls(name, links[0])
        if choice("link", link, _LINK_CLASSES) not in links:
            raise ModelselError(
                f"The {name} family has no {link} link: use {listing(links, joiner='or')}."
            )
        return cls(name, link.lower())

    @classmethod
    def _from_statsmodels(cls, family: Any, link: Any) -> "Family":
        kind, link_kind = type(family).__name__, type(family.link).__name__
        names = [name for name, (known, _) in _FAMILIES.items() if known == kind]
        links = [name for name, known in _LINK_CLASSES.items() if known == link_kind]
        named = cls.named(names[0] if names else kind, link or (links[0] if links else link_kind))
        return cls(named.name, named.link, 1 / family.alpha) if hasattr(family, "alpha") else named

    def with_random(self, width: int) -> "Family":
        if self.name not in _MIXED_LINKS:
            cure = "model one class with event=" if self.is_multinomial else "use one of those"
            raise ModelselError(
                "Random effects are for the gaussian, binomial and poisson families, not "
                f"{self.name}: {cure}, or give the groups as cluster=."
            )
        if self.link not in _MIXED_LINKS[self.name]:
            raise ModelselError(
                f"A {self.name} model with random effects cannot have the {self.link} link: use "
                f"{listing(_MIXED_LINKS[self.name], joiner='or')}, or give the groups as cluster=."
            )
        return replace(self, random=Variation(width))

    @property
    def without_groups(self) -> "Family":
        return replace(self, random=None) if self.random else self

    @property
    def statsmodels(self) -> Any:
        """The statsmodels family. It is shared: copy it before handing it to a model."""
        return _statsmodels_family(self.name, self.link, self.theta)

    @property
    def model_name(self) -> str:
        """Such as "logistic regression"."""
        pair, usual = (self.name, self.link), _PROSE.get(self.name, self.name.replace("_", " "))
        name = "log-binomial" if pair == ("binomial", "log") else _NAMED_BY_LINK.get(pair, usual)
        return f"{'mixed-effects ' * bool(self.random)}{name} regression"

    @property
    def model_phrase(self) -> str:
        """The name, with the link where that does not tell it."""
        is_told = (self.name, self.link) in _NAMED_BY_LINK
        return self.model_name + ("" if is_told else f" with the {self.link} link")

    @property
    def deviance_name(self) -> str:
        return "RSS" if self.is_linear else "Deviance"

    @property
    def is_linear(self) -> bool:
        """Whether it is fitted by least squares."""
        return self.name == "gaussian" and self.link == "identity" and not self.random

    @property
    def is_binomial(self) -> bool:
        return self.name in ("binomial", "quasibinomial")

    @property
    def is_multinomial(self) -> bool:
        return self.name == "multinomial"

    @property
    def is_ordinal(self) -> bool:
        return self.name == "ordinal"

    @property
    def is_conditional(self) -> bool:
        """Whether it only compares rows, with those at risk or with those of their matched set."""
        return self.name in ("cox", "conditional")

    @property
    def is_cox(self) -> bool:
        return self.name == "cox"

    @property
    def is_count(self) -> bool:
        return self.name in ("poisson", "quasipoisson", "negative_binomial")

    @property
    def is_quasi(self) -> bool:
        return self.name.startswith("quasi")

    @property
    def is_canonical(self) -> bool:
        return self.name != "negative_binomial" and self.link == _FAMILIES[self.name][1][0]

    @property
    def has_dispersion(self) -> bool:
        """Whether the variance has a free scale, which makes tests t and F."""
        return self.is_quasi or self.name in ("gaussian", "gamma", "inverse_gaussian")

    @property
    def estimates_theta(self) -> bool:
        return self.name == "negative_binomial" and self.theta is None

    @property
    def can_diverge(self) -> bool:
        """Whether an outcome on the edge of its range can pull a coefficient to infinity."""
        bounded = self.is_binomial or self.is_count or self.n_classes > 0 or self.is_conditional
        return bounded and self.link not in ("identity", "sqrt")

    @property
    def n_equations(self) -> int:
        """How many sets of slopes it has."""
        return self.n_classes - 1 if self.is_multinomial else 1

    def slots(self, intercept: bool, columns: int) -> Slots:
        if self.is_ordinal:
            return Slots(1, False, columns, self.n_classes - 1)
        return Slots(self.n_equations, intercept, columns)

    def predictor(self, by_equation: Floats, offset: Floats | None) -> Floats:
        """From a column for each equation to the shape that `mean` takes."""
        if self.n_classes:
            return by_equation if offset is None else by_equation + offset[:, None]
        return by_equation[:, 0] if offset is None else by_equation[:, 0] + offset

    def mean(self, eta: Floats) -> Floats:
        """The inverse link. For several classes, a column of probabilities for each."""
        if self.is_ordinal:
            return level_chances(self.link, eta)
        if self.is_multinomial:
            by_class = np.zeros((self.n_classes, len(eta)))  # NumPy is slow along a short axis
            by_class[1:] = eta.T
            return special.softmax(by_class, axis=0).T
        with np.errstate(all="ignore"):
            return np.exp(eta) if self.is_conditional else self.inverse_link(eta)

    def inverse_link(self, eta: Floats) -> Floats:
        if self.link == "logit":
            return 1 / (1 + np.exp(-eta))
        return eta if self.link == "identity" else self.statsmodels.link.inverse(eta)

    def linked(self, mu: Floats) -> Floats:
        return special.logit(_inside(mu)) if self.link == "logit" else self.statsmodels.link(mu)

    def variance(self, mu: Floats) -> Floats:
        if self.is_binomial:
            return (chance := _inside(mu)) * (1 - chance)
        return np.ones_like(mu) if self.name == "gaussian" else self.statsmodels.variance(mu)

    def mean_slopes(self, eta: Floats) -> Floats:
        """The derivatives of `mean`, by its column, by linear predictor and by row."""
        if self.is_ordinal:
            return level_slopes(tails(self.link, -eta.T).density)
        if self.is_multinomial:
            mu = self.mean(eta).T
            return mu[:, None] * (np.eye(self.n_classes)[:, 1:, None] - mu[1:])
        with np.errstate(all="ignore"):
            slopes = self.statsmodels.link.inverse_deriv(eta)
        return np.where(np.isnan(slopes) & (eta > 0), 0, slopes)[None, None]  # exp overflowed

    def mean_bends(self, eta: Floats, change: Floats) -> Floats:
        """How fast `mean_slopes` move under a `change`, which is by linear predictor and by row."""
        if self.is_ordinal:
            found = tails(self.link, -eta.T)
            return level_slopes(-found.density * found.tilt * change)
        if self.is_multinomial:
            mu, slopes = self.mean(eta).T, self.mean_slopes(eta)
            moves = (slopes * change).sum(axis=1)
            own = np.eye(self.n_classes)[:, 1:, None] - mu[1:]
            return moves[:, None] * own - mu[:, None] * moves[1:]
        # statsmodels' own second derivative explodes where a probability nears 0 or 1.
        step = 1e-5 * (eta if self.link in ("inverse", "1/mu^2") else 1)
        return (self.mean_slopes(eta + step) - self.mean_slopes(eta - step)) * change / (2 * step)

    def mean_limits(self, limits: Floats) -> Floats:
        """From a linear predictor and its lower and upper limits, as three rows, to the mean's."""
        return self.mean(np.vstack([limits[0], *self.limits_in_range(limits[1], limits[2])]))

    def limits_in_range(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """A linear predictor's limits, within what the link covers and in the mean's order."""
        falling = self.link in ("inverse", "1/mu^2")
        if (falling and self.name != "gaussian") or self.link == "sqrt":
            low, high = np.maximum(low, 0), np.maximum(high, 0)
        return (high, low) if falling else (low, high)

    def moved(self, y: Floats, shift: Floats) -> Floats:
        """Outcomes as they would be with `shift` added to their offset, if the link can say."""
        return y * np.exp(shift) if self.link == "log" else y + shift * (self.link == "identity")

    def deviance(self, y: Floats, mu: Floats, weights: Floats) -> float:
        if self.n_classes:
            observed = mu[np.arange(len(y)), y.astype(np.intp)]
            return float(-2 * weights @ np.log(np.maximum(observed, 1e-300)))
        if self.is_count:
            return float(2 * np.sum(weights * half_deviances(y, mu, self.theta)))
        if self.name == "gaussian":
            return float(weights @ (y - mu) ** 2)
        if self.is_binomial and not (y * (1 - y)).any():  # the same, by one logarithm of two
            return float(-2 * weights @ np.log(np.abs(1 - y - mu) + 1e-20))
        return float(self.statsmodels.deviance(y, mu, var_weights=weights))

    def deviance_residuals(self, y: Floats, mu: Floats, weights: Floats) -> Floats:
        if not self.is_count:
            return self.statsmodels.resid_dev(y, mu, var_weights=weights)
        squares = 2 * weights * half_deviances(y, mu, self.theta)
        return np.copysign(np.sqrt(np.maximum(squares, 0)), y - mu)

    def admits(self, eta: Floats, mu: Floats) -> bool:
        """Whether every mean lies in the family's range."""
        if self.name == "gaussian" or self.link not in ("identity", "sqrt", "inverse", "log"):
            return True
        if self.is_binomial and not mu.max() < 1:
            return False
        return self.link == "log" or bool(eta.min() > 0)

    def touches_edge(self, mu: Floats) -> bool:
        """Whether a mean has reached a bound that the link cannot pass, which voids inference."""
        at_one = self.is_binomial and self.link in ("log", "identity") and mu.max() > 1 - 1e-6
        at_zero = (self.is_binomial or self.is_count) and self.link in ("identity", "sqrt")
        return bool(at_one or (at_zero and mu.min() < 1e-8 * mu.mean()))

    def working(self, y: Floats, eta: Floats, mu: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's score for its linear predictor, and its expected information."""
        variance = self.variance(mu)
        # Gamma's and the inverse Gaussian's usual links are canonical only up to a factor.
        if self.is_canonical and self.link in ("identity", "logit", "log"):
            return weights * (y - mu), weights * variance
        slope = self.statsmodels.link.inverse_deriv(eta)
        ratio = weights * slope / np.maximum(variance, 1e-300)
        return ratio * (y - mu), ratio * slope


def _inside(chances: Floats) -> Floats:
    return np.minimum(np.maximum(chances, _ROUNDING), 1 - _ROUNDING)


@lru_cache(maxsize=64)
def _statsmodels_family(name: str, link: str, theta: float | None) -> Any:
    from statsmodels.genmod import families

    shape = {"alpha": 1 / (theta or 1.0)} if name == "negative_binomial" else {}
    with caught_warnings():
        link_object = getattr(families.links, _LINK_CLASSES[link])()
        return getattr(families, _FAMILIES[name][0])(link_object, check_link=False, **shape)
