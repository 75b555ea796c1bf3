"""Example data. `CREDITS.md`, beside this file, says where each table came from."""

from importlib.resources import files

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.datasets.course import liver_course_split
from modelsel.datasets.labels import LABELS
from modelsel.errors import ModelselError, whole_number

__all__ = [
    "breast_cancer",
    "cirrhosis",
    "fetal_health",
    "heart",
    "hepatitis",
    "liver",
    "liver_course_split",
    "mixture",
    "mixture_probability",
]

# One draw of centres defines the population. This one has the book's Bayes error.
_CENTRES_SEED = 12
_MIXTURE_VARIANCE = 1 / 5


def liver() -> pd.DataFrame:
    """Blood tests of 583 people in Andhra Pradesh, 416 of them with liver `disease`.

    Four albumin to globulin ratios are missing. The columns keep their customary spelling,
    and their labels correct it. The source gives no units for the blood tests.

    Ramana, B. and Venkateswarlu, N. (2012). ILPD (Indian Liver Patient Dataset). UCI Machine
    Learning Repository, https://doi.org/10.24432/C5D02C. Licence: CC BY 4.0.

    Returns
    -------
    pandas.DataFrame
        A row for each person. `attrs["labels"]` has the columns' labels.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.datasets.liver()["disease"].value_counts().to_dict()
    {'yes': 416, 'no': 167}
    """
    return _bundled("liver")


def heart() -> pd.DataFrame:
    """303 Cleveland patients with chest pain; `AHD` is heart disease on angiography.

    The names are those of `Heart.csv` in *An Introduction to Statistical Learning*, with
    words in place of its numeric codes. Six rows lack `Ca` or `Thal`.

    Janosi, A., Steinbrunn, W., Pfisterer, M. and Detrano, R. (1988). Heart Disease. UCI Machine
    Learning Repository, https://doi.org/10.24432/C52P4X. Licence: CC BY 4.0.

    Returns
    -------
    pandas.DataFrame
        A row for each patient. `attrs["labels"]` has the columns' labels.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.datasets.heart().dropna().shape
    (297, 14)
    """
    return _bundled("heart")


def fetal_health() -> pd.DataFrame:
    """2,126 cardiotocograms; `fetal_health` is normal, suspect or pathological.

    Campos, D. and Bernardes, J. (2000). Cardiotocography. UCI Machine Learning Repository,
    https://doi.org/10.24432/C51S4N. Licence: CC BY 4.0.

    Returns
    -------
    pandas.DataFrame
        A row for each recording. `attrs["labels"]` has the columns' labels.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.datasets.fetal_health()["fetal_health"].value_counts(sort=False).to_dict()
    {'normal': 1655, 'suspect': 295, 'pathological': 176}
    """
    frame = _bundled("fetal_health")
    by_severity = ["normal", "suspect", "pathological"]
    return frame.assign(fetal_health=frame["fetal_health"].cat.reorder_categories(by_severity))


def breast_cancer() -> pd.DataFrame:
    """Nine cytology scores, from 1 to 10, of 699 breast lumps, and their `diagnosis`.

    Wolberg, W. (1990). Breast Cancer Wisconsin (Original). UCI Machine Learning Repository,
    https://doi.org/10.24432/C5HP4Z. Licence: CC BY 4.0.

    Returns
    -------
    pandas.DataFrame
        A row for each lump. `attrs["labels"]` has the columns' labels.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.datasets.breast_cancer().dropna()["diagnosis"].value_counts().to_dict()
    {'benign': 444, 'malignant': 239}
    """
    return _bundled("breast_cancer")


def hepatitis() -> pd.DataFrame:
    """Signs and blood tests of 155 people with hepatitis, 32 of whom `died`.

    Only 80 rows are complete. The signs are labelled as the source documents them, but its
    "no" and "yes" look exchanged: "yes" for ascites goes with survival.

    Gong, G. (1988). Hepatitis. UCI Machine Learning Repository,
    https://doi.org/10.24432/C5Q59J. Licence: CC BY 4.0.

    Returns
    -------
    pandas.DataFrame
        A row for each person. `attrs["labels"]` has the columns' labels.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.datasets.hepatitis().dropna().shape
    (80, 20)
    """
    return _bundled("hepatitis")


def cirrhosis() -> pd.DataFrame:
    """418 Mayo Clinic patients with primary biliary cholangitis, followed for so many `days`.

    Their `status` is then death, transplant or censored. The first 312 were randomised to a
    `drug`; the others lack that and eight measurements. `edema` is 0, 0.5 if it is untreated or
    yields to diuretics, or 1 if it does not.

    Dickson, E., Grambsch, P., Fleming, T., Fisher, L. and Langworthy, A. (1989). Cirrhosis Patient
    Survival Prediction. UCI Machine Learning Repository, https://doi.org/10.24432/C5R02G.
    Licence: CC BY 4.0.

    Returns
    -------
    pandas.DataFrame
        A row for each patient. `attrs["labels"]` has the columns' labels.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.datasets.cirrhosis()["status"].value_counts().to_dict()
    {'censored': 232, 'death': 161, 'transplant': 25}
    """
    return _bundled("cirrhosis")


def mixture(n: int = 200, seed: int = 0) -> pd.DataFrame:
    """Simulate two overlapping classes in a plane: the columns `x1`, `x2` and `y` (0 or 1).

    Each class is a mixture of ten Gaussian clouds, by the recipe in section 2.3.3 of Hastie,
    Tibshirani and Friedman (2009), *The Elements of Statistical Learning*. The centres are not
    the book's own draw, but give about its Bayes error, 0.21.

    Parameters
    ----------
    n
        Rows, half in each class.
    seed
        Chooses the rows. The population is the same for every seed, so two seeds give
        training and test data.

    Returns
    -------
    pandas.DataFrame
        The columns `x1`, `x2` and `y`.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.datasets.mixture(200, seed=1)["y"].mean().item()
    0.5
    """
    n = whole_number("n", n, least=2)
    random = np.random.default_rng([whole_number("seed", seed), 1])  # never the centres' stream
    y = random.permutation(np.arange(n) % 2)
    centres = _centres()[y, random.integers(10, size=n)]
    x1, x2 = random.normal(centres, np.sqrt(_MIXTURE_VARIANCE)).T
    return pd.DataFrame({"x1": x1, "x2": x2, "y": y})


def mixture_probability(frame: pd.DataFrame) -> pd.Series:
    """The true probability that `y` is 1 in `mixture`'s population, for each row of `frame`.

    The Bayes boundary is where it equals one half.

    Parameters
    ----------
    frame
        Points, in the columns `x1` and `x2`.

    Returns
    -------
    pandas.Series
        The probabilities, on the index of `frame`.

    Examples
    --------
    >>> import modelsel as ms
    >>> test = ms.datasets.mixture(50_000)
    >>> wrong = (ms.datasets.mixture_probability(test) > 0.5) != test["y"]
    >>> round(wrong.mean().item(), 2)
    0.21
    """
    if not isinstance(frame, pd.DataFrame) or not {"x1", "x2"} <= set(frame):
        raise ModelselError("mixture_probability needs a data frame with the columns x1 and x2.")
    points = frame[["x1", "x2"]].to_numpy(float)[:, None, None]
    log_density = -((points - _centres()) ** 2).sum(axis=3) / (2 * _MIXTURE_VARIANCE)
    by_class = np.exp(log_density - log_density.max(axis=(1, 2), keepdims=True)).sum(axis=2)
    return pd.Series(by_class[:, 1] / by_class.sum(axis=1), frame.index, name="probability")


def _centres() -> Floats:
    """By class, cloud and coordinate: ten around (1, 0), then ten around (0, 1)."""
    return np.eye(2)[:, None] + np.random.default_rng(_CENTRES_SEED).standard_normal((2, 10, 2))


def _bundled(name: str) -> pd.DataFrame:
    with files(__name__).joinpath(f"{name}.csv").open("rb") as file:
        frame = pd.read_csv(file)
    frame.attrs["labels"] = dict(LABELS[name])
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
