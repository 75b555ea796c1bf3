"""The random draws of Eudald Correig i Fraga's course, as R made them before version 3.6."""

import numpy as np
import pandas as pd

from modelsel.arrays import Ints

_TEST_ROWS = 116
_FOLDS = 10


def liver_course_split() -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """The course's split of the complete rows of `liver`: `train, test, folds`.

    `folds` is the fold, from 1 to 10, that the course's lasso gave each training row. The split
    is for reproducing published figures; `ms.validate` judges a model better than any one split.

    In R: `RNGkind(sample.kind = "Rounding"); set.seed(1); sample(579, 116)`, and then
    `sample(rep(1:10, length = 463))`.

    Returns
    -------
    train, test : pandas.DataFrame
        The 463 and the 116 rows, with their index in `liver`.
    folds : pandas.Series
        Each training row's fold.

    Examples
    --------
    >>> import modelsel as ms
    >>> train, test, folds = ms.datasets.liver_course_split()
    >>> len(train), len(test), folds.nunique()
    (463, 116, 10)
    """
    from modelsel.datasets import liver

    complete, twister = liver().dropna(), _set_seed(1)
    test = complete.iloc[_sample(twister, len(complete), _TEST_ROWS)]
    train = complete.drop(test.index)
    folds = _sample(twister, len(train), len(train)) % _FOLDS + 1
    return train, test, pd.Series(folds, train.index, name="fold")


def _set_seed(seed: int) -> np.random.MT19937:
    """R fills the twister from a congruential generator, less its first 51 values."""
    words = [seed := (69069 * seed + 1) % 2**32 for _ in range(51 + 624)][51:]
    twister = np.random.MT19937()
    twister.state = {
        "bit_generator": "MT19937",
        "state": {"key": np.array(words, np.uint32), "pos": len(words)},
    }
    return twister


def _sample(twister: np.random.MT19937, n: int, size: int) -> Ints:
    """Draw positions without replacement, the last of the pool taking each drawn one's place."""
    pool, drawn = list(range(n)), []
    for uniform in twister.random_raw(size) / 2**32:
        place = int(uniform * len(pool))
        drawn.append(pool[place])
        pool[place] = pool[-1]
        pool.pop()
    return np.array(drawn)
