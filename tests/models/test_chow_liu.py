from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from faraway.datasets import pima
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.metrics import mutual_info_score

import modelsel as ms


def coded(frame, cuts):
    """A headerless table of codes. A column that has no cuts is a category."""
    columns = [
        np.digitize(frame[name], cuts[name])
        if name in cuts
        else frame[name].factorize(sort=True)[0]
        for name in frame
    ]
    return pd.DataFrame({f"V{k + 1}": column for k, column in enumerate(columns)})


def cancer():
    data = ms.datasets.breast_cancer().dropna()
    scores = data.columns.drop("diagnosis")
    cuts = [[4.5, 6.5], [1.5, 2.5, 4.5], [2.5, 4.5], [3.5], [2.5], [1.5, 4.5], [2.5], [2.5], [1.5]]
    return coded(data[["diagnosis", *scores]], dict(zip(scores, cuts, strict=True)))


def diabetes():
    data = pima.load()
    cuts = [[6.5], [99.5, 127.5, 154.5], [69], [7.5, 23.5, 31.5], [14.5, 121], [27.85], [0.5275]]
    return coded(data, dict(zip(data.columns[:8], [*cuts, [28.5]], strict=True)))


def hepatitis():
    data = ms.datasets.hepatitis().dropna()
    data = data[[*data.columns.drop("died"), "died"]]
    cuts = [[], [1.65], [], [], [2.65, 3.85], [44]]
    return coded(data, dict(zip(data.select_dtypes("number"), cuts, strict=True)))


def random_codes(seed):
    random = np.random.default_rng(seed)
    codes = random.integers(2, size=(80, 5)).cumsum(axis=1) % [2, 3, 3, 2, 3]
    return pd.DataFrame(codes, columns=[*"abcd", "y"])


@pytest.mark.parametrize(("table", "right"), [(cancer, 557), (diabetes, 591), (hepatitis, 73)])
def test_leave_one_out_counts(table, right):
    data = table()
    fit = ms.chow_liu(f"{data.columns[-1]} ~ .", data, pseudocount=0.2)
    assert (
        round(ms.confusion(ms.validate(fit, method="loo", n_jobs=1)).accuracy * len(data)) == right
    )


@given(st.integers(0, 1000))
def test_each_tree_has_the_most_information(seed):
    data = random_codes(seed)
    found = ms.chow_liu("y ~ .", data).tidy().groupby("class")["mutual_information"].sum()
    rows = data[data["y"] == 0].to_numpy()
    costs = np.zeros((4, 4))
    for i, j in combinations(range(4), 2):
        costs[i, j] = 10 - mutual_info_score(rows[:, i], rows[:, j])
    assert found[0] == pytest.approx(30 - minimum_spanning_tree(costs).sum())


@pytest.mark.parametrize("missing", ["", "a", "bd", "abcd"])
def test_probabilities_match_brute_force_with_gaps_summed_out(missing):
    data = random_codes(1)
    fit = ms.chow_liu("y ~ .", data)
    cells = pd.DataFrame(product(*(data[name].unique() for name in "abcd")), columns=[*"abcd"])
    joint = pd.DataFrame()
    for value, links in fit.tidy().groupby("class"):
        rows = data[data["y"] == value]
        mass = len(rows) * np.array([(rows.a == a).sum() + 0.5 for a in cells.a]) / (len(rows) + 1)
        for child, parent in links[["term", "parent"]].to_numpy():
            same = rows[parent].to_numpy() == cells[[parent]].to_numpy()
            both = same & (rows[child].to_numpy() == cells[[child]].to_numpy())
            mass *= (both.sum(axis=1) + 0.5) / (same.sum(axis=1) + 0.5 * data[child].nunique())
        joint[value] = mass
    asked = cells.assign(**dict.fromkeys(missing, np.nan))
    summed = joint.groupby(asked.fillna(-1).apply(tuple, axis=1)).transform("sum")
    assert_allclose(fit.predict(asked), summed.div(summed.sum(axis=1), axis=0))


def test_factors_codes_and_weights_agree():
    data = random_codes(2)
    expected = ms.chow_liu("y ~ .", pd.concat([data, data[:20]])).predict(data)
    words = data.assign(b=data["b"].map({0: "low", 1: "mid", 2: "top"}))
    fit = ms.chow_liu("y ~ .", words, weights=1 + (data.index < 20), weight_type="precision")
    assert_allclose(fit.predict(), expected)


def test_many_predictors_do_not_underflow():
    data = pd.DataFrame(np.random.default_rng(0).integers(4, size=(12, 600))).add_prefix("V")
    assert ms.chow_liu("V0 ~ .", data, event=1, pseudocount=100).predict().between(0, 1).all()


def test_prepared_data_is_shown_and_drawn(heart):
    steps = [ms.prep.impute("mean"), ms.prep.discretize(), ms.prep.balance()]
    fit = ms.chow_liu("AHD ~ .", heart, prepare=steps)
    assert "303 rows used" in repr(fit)
    assert [text.get_text() for text in fit.plot().texts].count("Thal") == 2


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda d: ms.chow_liu("AHD ~ .", d), r"Age is continuous.*ms.prep.discretize\(\)"),
        (lambda d: ms.chow_liu("AHD ~ Sex * Ca", d), "cannot use Sex:Ca"),
        (lambda d: ms.chow_liu("AHD ~ Ca", d, pseudocount=0), "above 0"),
        (lambda d: ms.chow_liu("AHD ~ Ca", d, prepare=ms.prep.scale()), "own categories"),
        (lambda d: ms.chow_liu("AHD ~ Ca", d).predict({"Ca": [7]}), "Ca has the value 7"),
        (lambda d: ms.chow_liu("AHD ~ Ca + Sex", d).predict({"Ca": [1]}), "no column 'Sex'"),
    ],
)
def test_bad_input_is_named(heart, attempt, message):
    with pytest.raises(ms.ModelselError, match=message):
        attempt(heart)
