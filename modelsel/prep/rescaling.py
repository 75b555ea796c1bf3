"""Linear changes to the design matrix: scaling and principal components."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modelsel.arrays import Floats, Mask
from modelsel.core.sample import Sample
from modelsel.display.numbers import percent, plural
from modelsel.errors import ModelselError, choice, flag, whole_number
from modelsel.formula import Layout
from modelsel.public import Step
from modelsel.solvers.blocks import by_rows


def scale(method: str = "standard") -> "Scale":
    """Put numeric columns on one scale. Columns of zeros and ones stay as they are.

    If the formula removes the intercept, nothing is centred. R counterpart: ``scale``.

    Parameters
    ----------
    method : {"standard", "range"}
        Mean 0 and standard deviation 1, or a range from 0 to 1.

    Returns
    -------
    Step
        To be listed in ``prepare=``.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.lm("MaxHR ~ Age", ms.datasets.heart(), prepare=[ms.prep.scale()])
    >>> fit.coef.round(1).to_dict()
    {'(Intercept)': 149.6, 'Age': -9.0}
    """
    return Scale(choice("method", method, ("standard", "range")))


@dataclass(frozen=True)
class Scale(Step):
    method: str

    def transform_sample(self, sample: Sample, seed: int) -> Sample:
        x, may_centre = sample.single_rows.x, sample.task.encoding.formula.has_constant
        if self.method == "standard":
            centre, spread, unit = x.mean(axis=0), x.std(axis=0, ddof=1), "standard deviation"
        else:
            centre, spread, unit = x.min(axis=0), np.ptp(x, axis=0), "whole range"
        scaled = ~is_indicator(x) & (np.ptp(x, axis=0) > 0)
        note = f"Numeric columns were scaled, so any coefficient is per {unit} of its column"
        if not scaled.all():
            note += "; categories and columns of zeros and ones keep their units"
        centre, spread = np.where(scaled & may_centre, centre, 0.0), np.where(scaled, spread, 1.0)
        notes = (f"{note}.",) if scaled.any() else ()
        return sample.mapped(Rescaling(centre, spread, sample.layout, notes))

    def describe(self) -> str:
        target = "standard deviation" if self.method == "standard" else "range"
        return f"scaling of numeric columns to a {target} of 1"


def is_indicator(x: Floats) -> Mask:
    """The columns that hold only zeros and ones."""
    return np.all((x == 0) | (x == 1), axis=0)


@dataclass(frozen=True, eq=False)
class Rescaling:
    centre: Floats
    spread: Floats
    layout: Layout
    notes: tuple[str, ...]

    def apply(self, x: Floats) -> Floats:
        return (x - self.centre) / self.spread

    def select(self, labels: Sequence[str]) -> "tuple[Rescaling, tuple[str, ...]]":
        kept, layout = self.layout.columns_of(labels), self.layout.select(labels)
        return Rescaling(self.centre[kept], self.spread[kept], layout, self.notes), layout.labels

    def definitions(self) -> tuple[str, ...]:
        constants = zip(self.layout.names, self.centre.tolist(), self.spread.tolist(), strict=True)
        return tuple(
            f"{name} enters as ({name} - m) / s, with m = {centre!r} and s = {spread!r}."
            for name, centre, spread in constants
            if (centre, spread) != (0, 1)
        )


def pca(k: int, *, standardize: bool = True) -> "Pca":
    """Replace the design's columns by their first principal components, `PC1`, `PC2`, ...

    R counterpart: ``prcomp(scale. = TRUE)``.

    Parameters
    ----------
    k : int
        The number of components.
    standardize : bool
        Give each column the same variance first, so that its units do not matter.

    Returns
    -------
    Step
        To be listed in ``prepare=``.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.glm("disease ~ .", ms.datasets.liver(), prepare=[ms.prep.pca(3)]).terms
    ['PC1', 'PC2', 'PC3']
    """
    return Pca(whole_number("k", k, least=1), flag("standardize", standardize))


@dataclass(frozen=True)
class Pca(Step):
    k: int
    standardize: bool

    def transform_sample(self, sample: Sample, seed: int) -> Sample:
        x, may_centre = sample.single_rows.x, sample.task.encoding.formula.has_constant
        if self.k > min(x.shape):
            raise ModelselError(
                f"pca({self.k}) asks for more components than {plural(len(x), 'row')} of "
                f"{plural(x.shape[1], 'column')} have: give at most {min(x.shape)}."
            )
        centre, spread = x.mean(axis=0) * may_centre, np.ones(x.shape[1])
        if self.standardize:
            spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0, ddof=1), 1.0)
        triangle = np.linalg.qr((x - centre) / spread, mode="r")
        _, sizes, axes = np.linalg.svd(triangle, full_matrices=False)
        axes = axes[: self.k]
        # A component's sign is arbitrary, so make its largest loading positive.
        axes *= np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1))
        axes[sizes[: self.k] <= 1e-10 * sizes[0]] = 0  # past the rank there is only rounding error
        share = np.square(sizes[: self.k]).sum() / (sizes @ sizes or 1.0)
        note = (
            f"The terms come from {plural(self.k, 'principal component')} of "
            f"{plural(x.shape[1], 'standardised column' if self.standardize else 'column')}, "
            f"with {percent(share, 0)} of their variance."
        )
        layout = Layout.plain((f"PC{k + 1}" for k in range(self.k)), sample.data.intercept)
        return sample.mapped(Projection(sample.layout, centre, (axes / spread).T, layout, (note,)))

    def describe(self) -> str:
        return f"reduction to {plural(self.k, 'principal component')}"


@dataclass(frozen=True, eq=False)
class Projection:
    """`loadings` has a row for each column of `source`, in that column's own units."""

    source: Layout
    centre: Floats
    loadings: Floats
    layout: Layout
    notes: tuple[str, ...]

    def apply(self, x: Floats) -> Floats:
        return by_rows(x - self.centre, self.loadings)

    def select(self, labels: Sequence[str]) -> "tuple[Projection, tuple[str, ...]]":
        loadings = self.loadings[:, self.layout.columns_of(labels)]
        narrowed = replace(self, loadings=loadings, layout=self.layout.select(labels))
        return narrowed, self.source.labels

    def definitions(self) -> tuple[str, ...]:
        def define(component: str, loadings: Floats) -> str:
            pairs = zip(loadings.tolist(), self.source.names, strict=True)
            products = "".join(f" + {loading!r} * {name}" for loading, name in pairs)
            constant = float(-self.centre @ loadings)
            return f"{component} is {constant!r}{products.replace(' + -', ' - ')}."

        return tuple(map(define, self.layout.names, self.loadings.T))
