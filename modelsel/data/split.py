"""One random division into training and test rows."""

from typing import Any

import numpy as np
import pandas as pd

from modelsel.data.frames import as_frame, column_of
from modelsel.errors import ModelselError, fraction, whole_number


def split(
    data: Any, *, test: float = 0.2, stratify: str | None = None, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Divide the rows at random into `train, test`.

    One split gives a noisy estimate of performance; `validate` uses the rows better.
    R counterpart: `rsample::initial_split`.

    Parameters
    ----------
    data
        The rows to divide.
    test
        The share of rows to hold out.
    stratify
        A column to balance. Each class gives its share to the test rows, to within one row;
        a numeric column is sampled evenly over its range.
    seed
        The same seed gives the same division.

    Returns
    -------
    train, test : pandas.DataFrame
        Each keeps the index and the order of its rows.

    Examples
    --------
    >>> import modelsel as ms
    >>> train, test = ms.split(ms.datasets.liver(), stratify="disease")
    >>> len(train), len(test)
    (466, 117)
    """
    frame = as_frame(data)
    rows = len(frame)
    held = round(rows * fraction("test", test))
    if not 0 < held < rows:
        raise ModelselError(
            f"test={test} leaves one part of the {rows} rows empty. Choose a share nearer 0.5."
        )
    random = np.random.default_rng(whole_number("seed", seed))
    order = random.permutation(rows)
    if stratify is not None:
        strata, _ = pd.factorize(column_of(frame, stratify, argument="stratify"), sort=True)
        order = order[np.argsort(strata[order], kind="stable")]
    # Evenly spaced picks from a random start take the same share of every stretch of the order.
    picks = (np.arange(held) * rows + random.integers(rows)) // held
    in_test = np.zeros(rows, dtype=bool)
    in_test[order[picks]] = True
    return frame.loc[~in_test], frame.loc[in_test]
