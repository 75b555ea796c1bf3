import pickle

import numpy as np
import pytest

import modelsel as ms


@pytest.mark.parametrize("function", [ms.glm, ms.step, ms.subsets, ms.lasso])
def test_a_subset_is_the_fit_to_its_rows(heart, function):
    formula, inside = "AHD ~ ns(Age, 2) + Thal", (heart["Age"] >= 50) & (heart["Sex"] == "Male")
    fit = function(formula, heart, subset="Age >= 50 & Sex == 'Male'")
    assert fit.tidy().equals(function(formula, heart[inside]).tidy())
    assert f"({(~inside).sum()} rows outside it)" in str(fit)
    assert ms.confusion(fit, heart).matrix.equals(ms.confusion(fit).matrix)


def test_new_data_without_the_subsets_columns_are_judged_whole(heart):
    fit = ms.glm("AHD ~ Chol", heart, subset="Age > 50")
    unrestricted = ms.glm("AHD ~ Chol", heart[heart["Age"] > 50])
    found = ms.confusion(fit, heart[["AHD", "Chol"]]).matrix
    assert found.equals(ms.confusion(unrestricted, heart).matrix)


def test_arrays_for_all_rows_follow_a_subset(heart):
    sites, inside = np.arange(303) % 8, heart["Ca"] > 0
    fit = ms.lm("MaxHR ~ Age", heart, cluster=sites, subset="Ca > 0")
    assert fit.tidy().equals(ms.lm("MaxHR ~ Age", heart[inside], cluster=sites[inside]).tidy())


@pytest.mark.parametrize(
    ("subset", "message"),
    [
        ("Age", "not true or false"),
        ("Age > 200", "No row meets"),
        ("Agee > 1", "Did you mean"),
        ("Age > 50 and Chol > 200", "Write & for 'and'"),
        ("Sex = 'Male'", "To compare, write =="),
        ([True], "as text"),
    ],
)
def test_bad_subsets(heart, subset, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.lm("MaxHR ~ Age", heart, subset=subset)


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ("MaxHR ~ Age + Sex", ". ~ . - Sex + I(Chol * 0.5)", "MaxHR ~ Age + I(Chol * 0.5)"),
        ("MaxHR ~ Age + Sex", "log(.) ~ .^2", "log(MaxHR) ~ Age * Sex"),
        ("MaxHR ~ 0 + Age + offset(Chol)", "~ . + Fbs", "MaxHR ~ 0 + Age + Fbs + offset(Chol)"),
        ("MaxHR ~ 1", ". ~ . + `a . b`", "MaxHR ~ `a . b`"),
    ],
)
def test_update_follows_r(heart, before, change, after):
    data = heart.assign(**{"a . b": heart["Age"]})
    assert ms.lm(before, data).update(change).coef.equals(ms.lm(after, data).coef)


def test_update_keeps_the_other_options_and_repeats_a_search(heart):
    full = ms.glm("AHD ~ Age + Fbs + Chol", heart, link="probit", subset="Age > 40")
    changed = pickle.loads(pickle.dumps(ms.step(full, criterion="bic"))).update(
        ". ~ . + Thal", heart[:200]
    )
    expected = ms.step(
        "AHD ~ Age + Fbs + Chol + Thal",
        heart[:200],
        link="probit",
        subset="Age > 40",
        criterion="bic",
    )
    assert str(changed) == str(expected)
    assert full.update(subset=None).nobs == 303
    with pytest.raises(ms.ModelselError, match="Did you mean 'robust'"):
        full.update(robuts="HC0")


@pytest.mark.parametrize("search", [ms.step, ms.subsets, ms.lasso])
def test_a_search_does_not_lose_most_rows_to_a_candidate(heart, search):
    data = heart.assign(rare=heart["Chol"].where(heart.index < 100))
    with pytest.raises(ms.ModelselError, match=r"lose 203 of 303 rows.*'rare'"):
        search("AHD ~ Age + rare", data)
    assert search("AHD ~ Age + rare", data, subset="rare > 0").nobs == 100
    assert (
        search("rare ~ Age + Thal", data).nobs == data[["rare", "Thal"]].notna().all(axis=1).sum()
    )


@pytest.mark.parametrize("apart", ["offset(log(RestBP))", "(1 | Thal)"])
def test_a_dot_is_crossed_without_its_offset_or_groups(heart, apart):
    fit = ms.lm(f"MaxHR ~ Age + {apart}", heart)
    crossed = ms.lm(f"MaxHR ~ Age * Sex + {apart}", heart)
    assert fit.update(". ~ . * Sex").coef.equals(crossed.coef)
    for change in (f". ~ . - {apart}", ". ~ Age"):
        assert fit.update(change).coef.equals(ms.lm("MaxHR ~ Age", heart).coef)
