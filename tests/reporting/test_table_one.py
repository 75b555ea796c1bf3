import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import modelsel as ms
from modelsel.reporting.tables import group_tests
from tests.support import dataset, r_answers

R = r_answers("table_one")
STUDIES = pytest.mark.parametrize("study", R["studies"], ids=lambda s: f"{s['data']} by {s['by']}")


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-8)


def cells(result):
    return {row.cells[0]: row.cells[1:] for row in result.table().rows}


@STUDIES
@pytest.mark.parametrize("summary", ["mean", "median"])
def test_measurements_match_r(study, summary):
    columns = list(study["numbers"])
    tidy = ms.table_one(
        dataset(study["data"]), study["by"], columns=columns, summary=summary
    ).tidy()
    for name, r in study["numbers"].items():
        ours = tidy[tidy.variable == name]
        for figure in ("mean", "sd", "q1", "median", "q3", "smd"):
            close(ours[figure], r[figure])
        close(ours.p_value, r[f"p_{summary}"])


@STUDIES
def test_counts_match_r(study):
    for name in study["counts"]:
        r = study["counts"][name]
        data = dataset(study["data"])
        ours = ms.table_one(data, study["by"], columns=name, summary={name: "count"}).tidy()
        assert ours["count"].tolist() == r["count"]
        assert ours.test[0].startswith("Fisher's exact" if r["fisher"] else "chi-squared")
        close(ours.p_value, r["p"])
        close(ours.smd, r["smd"])


@pytest.mark.parametrize("case", R["fisher"])
def test_fisher_matches_r(case):
    counts = np.array(case["counts"])
    for table in (counts, counts.T):
        name, p = group_tests.compare_counts(table, 0)
        assert name == "Fisher's exact test"
        close(p, case["p"])


def test_a_large_fisher_test_is_simulated_and_says_so():
    counts, exact = np.array(R["large"]["counts"]), R["large"]["p"]
    name, p = group_tests.compare_counts(counts, 0)
    assert "simulated" in name
    assert abs(p - exact) < 4 * math.sqrt(exact * (1 - exact) / 20_000)
    assert group_tests.compare_counts(counts, 0)[1] == p


@given(st.lists(st.integers(1, 4), min_size=6, max_size=6))
def test_fisher_equals_brute_force(values):
    counts = np.reshape(values, (2, 3))
    totals = counts.sum(axis=0)
    ways = {
        top: math.prod(map(math.comb, totals, top))
        for top in itertools.product(*(range(total + 1) for total in totals))
        if sum(top) == counts[0].sum()
    }
    rarer = sum(way for way in ways.values() if way <= ways[tuple(counts[0])])
    close(group_tests.compare_counts(counts, 0)[1], rarer / sum(ways.values()))


def test_the_rule_picks_the_summary_and_every_test_is_named(liver):
    result = ms.table_one(liver, "disease", labels={"Age": "Age, years"})
    shown = cells(result)
    assert shown["Age, years"][0] == "41.2 (17.0)"
    assert shown["Total_Bilirubin"][0] == "0.8 [0.7, 1.1]"
    assert shown["Female"][0] == "50 (29.9%)"
    footer = " ".join(result.table().footer)
    assert "skewness" in footer
    assert all(test in footer for test in result.tidy().test)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_missing_values_are_counted_apart():
    data = {"arm": [*"aaaabbbb", None], "smokes": ["y", "n", "n", None, "y", "y", "n", "y", "y"]}
    result = ms.table_one(data, "arm", overall=True)
    assert cells(result)["y"][:3] == ("4 (57.1%)", "1 (33.3%)", "3 (75.0%)")
    assert cells(result)["Missing, n"][:3] == ("1", "1", "0")
    assert result.notes == ("Left out: 1 row with no value of arm.",)
    assert result.tidy().p_value[0] == ms.table_one(data, "arm").tidy().p_value[0]


def test_nothing_that_could_identify_a_person_is_listed():
    data = pd.DataFrame(
        {
            "who": [f"Person {i}" for i in range(60)],
            "coded": pd.Categorical([f"Person {i}" for i in range(60)]),
            "patient_id": [f"Person {i // 6}" for i in range(60)],
            "seen": pd.date_range("2020-01-01", periods=60),
            "town": [f"Person {i % 25}" for i in range(60)],
            "dose": ["<5", "10", "20"] * 20,
            "age": np.arange(60.0),
        }
    )
    data.attrs = {"problems": {"dose": "dose holds '<5'."}, "labels": {"age": "Age"}}
    result = ms.table_one(data)
    assert [*cells(result)] == ["Age"]
    assert len(result.notes) == 6
    assert "dose holds '<5'." in result.notes[-1]
    asked = ms.table_one(data, columns=["who", "age"], summary={"who": "count"})
    assert "Person" not in repr(asked)


def test_degenerate_groups_get_no_false_figures():
    data = {
        "g": [*"aaaabbbb"],
        "apart": [*"xxxxyyyy"],
        "same": [1] * 8,
        "absent": [1.5, 2.5, 3.0, 4.2, *[np.nan] * 4],
    }
    result = ms.table_one(data, "g")
    shown = cells(result)
    assert shown["apart"][2] == "Inf"
    assert shown["same"][3] == "NA"
    assert shown["absent"][1:] == ("NA", "NA", "NA")
    assert len(result.tidy()) == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "diseas"}, "Did you mean 'disease'"),
        ({"by": "Age"}, "too many to group"),
        ({"by": ["Gender"]}, "name of one column"),
        ({"columns": ["age"]}, "Did you mean 'Age'"),
        ({"columns": []}, "No column is left"),
        ({"labels": {"age": "Age"}}, "In labels"),
        ({"labels": ["Age"]}, "must be a dict"),
        ({"summary": "medain"}, "Did you mean 'median'"),
        ({"summary": {"Gender": "mean"}}, "holds text"),
    ],
)
def test_bad_input_names_the_culprit(liver, options, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.table_one(liver, **options)
