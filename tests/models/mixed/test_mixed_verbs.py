"""What a mixed model does in each verb, and what it refuses."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import modelsel as ms
from modelsel.cli import main
from modelsel.core.sample import prepare
from tests.support import dataset

SLEEP, PUPS, SEIZURES = map(dataset, ("lme4/sleepstudy", "nlme/RatPupWeight", "MASS/epil"))
BACTERIA = dataset("MASS/bacteria").assign(y=lambda d: 1 * (d["y"] == "y"))


@pytest.fixture(scope="module")
def sleep():
    return ms.lm("Reaction ~ Days + (1 | Subject)", SLEEP)


@pytest.fixture(scope="module")
def bacteria():
    return ms.glm("y ~ trt + week + (1 | ID)", BACTERIA)


def test_a_known_group_gets_its_own_effect(sleep):
    new = pd.DataFrame({"Days": 5, "Subject": [308, 1, np.nan]})
    assert_allclose(sleep.predict(new), [344.52524, 303.74154, 303.74154], atol=1e-5)
    assert_allclose(sleep.predict({"Days": [5], "Subject": ["308"]}), 344.52524, atol=1e-5)
    assert_allclose(sleep.predict({"Days": [5]}), 303.74154, atol=1e-5)


def test_long_identifiers_stay_apart(sleep):
    data = SLEEP.assign(Subject=SLEEP["Subject"] + 10**17)
    fit = sleep.update(data=data)
    assert_allclose(fit.predict(data), sleep.fitted)
    assert fit.random_effects.index.tolist() == sorted(data["Subject"].unique())


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_a_new_group_gets_the_mean_over_groups(bacteria, link):
    fit, new = bacteria.update(link=link), BACTERIA[:3].drop(columns="ID")
    sd = fit.variances["variance"][0] ** 0.5
    expected = [
        integrate.quad(lambda u, eta=eta: fit.family.mean(eta + sd * u) * stats.norm.pdf(u), -9, 9)[
            0
        ]
        for eta in fit.predict(new, type="link")
    ]
    assert_allclose(fit.predict(new), expected, rtol=1e-7)


def test_intervals_of_predictions_are_those_of_hendersons_equations(sleep):
    x = np.column_stack([np.ones(180), SLEEP["Days"], pd.get_dummies(SLEEP["Subject"])]).astype(
        float
    )
    between, within = sleep.variances["variance"]
    covariance = np.linalg.inv(x.T @ x / within + np.diag([0, 0, *[1 / between] * 18]))
    own, new = SLEEP[:1], SLEEP[:1].drop(columns="Subject")
    critical = stats.t.ppf(0.975, sleep.tidy()["df"][0])
    for rows, interval, variance in [
        (own, "confidence", x[0] @ covariance @ x[0]),
        (own, "prediction", x[0] @ covariance @ x[0] + within),
        (new, "confidence", covariance[0, 0]),
        (new, "prediction", covariance[0, 0] + between + within),
    ]:
        found = sleep.predict(rows, interval=interval).iloc[0]
        assert found["conf_high"] - found["estimate"] == pytest.approx(critical * variance**0.5)


def test_the_error_of_a_mean_over_groups_allows_for_the_variance():
    """With huge counts each group's log rate is known, and this is the mean of a log-normal."""
    logs = np.random.default_rng(0).normal(size=200)
    data = pd.DataFrame({"g": range(200), "y": np.round(1e7 * np.exp(logs))})
    fit = ms.glm("y ~ 1 + (1 | g)", data, family="poisson")
    found, variance = fit.predict({"other": [0]}, interval="confidence").iloc[0], logs.var()
    assert found["estimate"] == pytest.approx(1e7 * np.exp(logs.mean() + variance / 2), rel=1e-4)
    error = np.log(found["conf_high"] / found["estimate"]) / stats.t.ppf(0.975, fit.tidy()["df"][0])
    assert error == pytest.approx(np.sqrt((variance + variance**2 / 2) / 200), rel=1e-3)


def test_effects_say_whose_they_are_and_follow_the_predictions():
    fit = ms.glm("y ~ trt + period + (period | subject)", SEIZURES, family="poisson")
    rows = SEIZURES.drop(columns="subject")
    above, below = (
        fit.predict(rows.assign(period=rows["period"] + h)).mean() for h in (1e-4, -1e-4)
    )
    found = ms.effects(fit, "period")
    assert found.tidy()["estimate"][0] == pytest.approx((above - below) / 2e-4, rel=1e-6)
    assert "averages over all groups" in " ".join(found.table().footer)
    typical = ms.effects(fit, "period", scale="link")
    assert "typical group" in " ".join(typical.table().footer)
    assert typical.tidy()["p_value"][0] == pytest.approx(fit.tidy()["p_value"][2])
    assert "typical group" in " ".join(ms.means(fit, "trt", over="grid").table().footer)


def test_the_table_tells_of_the_groups(sleep):
    for table in (sleep.table(), ms.table(sleep, crude=True).table()):
        text = " ".join(table.to_text().split())
        assert "18 groups" in text and "37.1 for the intercept" in text
        assert "Residual SD: 31.0. Intraclass correlation: 0.59." in text


def test_the_plot_of_groups_has_each_ones_interval(sleep):
    ax = sleep.plot("groups")
    effects = sleep.random_effects["(Intercept)"].sort_values()
    assert [each.get_text() for each in ax.get_yticklabels()] == list(map(str, effects.index))
    ends = np.array(ax.collections[0].get_segments())[..., 0]
    between, within = sleep.variances["variance"]
    reach = 1.959964 * (1 / between + 10 / within) ** -0.5
    assert_allclose(ends, effects.to_numpy()[:, None] + [-reach, reach], rtol=1e-6)


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("outcome", ["I(weight / 100)", "I(weight > 6)"])
def test_a_search_finds_the_best_fixed_terms_by_maximum_likelihood(outcome, criterion):
    data, terms = PUPS.assign(noise=np.sin(np.arange(322))), ["Treatment", "sex", "Lsize", "noise"]
    subsets = [own for size in range(5) for own in itertools.combinations(terms, size)]
    fits = [ms.glm(f"{outcome} ~ {' + '.join([*own, '(1 | Litter)'])}", data) for own in subsets]
    best = min(fits, key=lambda fit: getattr(fit, criterion))
    for found in (
        ms.subsets(fits[-1], criterion=criterion),
        ms.step(fits[-1], criterion=criterion),
    ):
        assert found.formula == best.formula and found.formula.endswith("(1 | Litter)")
        assert found.path[criterion].min() == pytest.approx(getattr(best, criterion))
        pd.testing.assert_frame_equal(found.tidy(ci="wald"), best.tidy())
        assert found.statistics.after_selection.method == "hybrid"
        assert (found.tidy()["p_value"] >= best.tidy()["p_value"] * 0.999).all()


@pytest.mark.parametrize(
    ("rest", "options"),
    [
        ("(1 + noise | Litter)", {}),
        ("(1 | Litter) + offset(Lsize / 9)", {"weights": "w", "weight_type": "precision"}),
        ("(1 | Litter) - 1", {"weights": "w", "weight_type": "frequency"}),
    ],
)
def test_a_search_from_the_groups_sums_scores_each_model_as_its_own_fit_does(rest, options):
    data = PUPS.assign(noise=np.sin(np.arange(322)), w=np.arange(322) % 3 + 1)
    terms = "poly(Lsize, 2) + I(1 * (sex == 'Male')) + noise"
    found = ms.subsets(f"weight ~ {terms} + {rest}", data, criterion="aic", **options)
    assert len(found.near_best) >= 7
    for chosen, aic in zip(found.near_best["terms"], found.near_best["aic"], strict=True):
        own = ms.lm(f"weight ~ {' + '.join([*chosen, rest])}", data, **options)
        assert aic == pytest.approx(own.aic, abs=1e-6)


def test_a_search_by_cross_validation_judges_new_groups():
    fit = ms.subsets("weight ~ Treatment + sex + Lsize + (1 | Litter)", PUPS, criterion="cv")
    empty = fit.path["cv"].iloc[0]
    assert "Lsize" in fit.terms and PUPS["weight"].var() < empty < 1.2 * PUPS["weight"].var()


def test_the_dot_leaves_out_the_groups_and_gaps_in_them_cost_rows():
    data = SLEEP.assign(Subject=SLEEP["Subject"].mask(SLEEP.index < 3))
    fit = ms.lm("Reaction ~ . + (1 | factor(Subject))", data)
    assert fit.terms == ["Days"] and "3 dropped for missing Subject" in str(fit)
    assert fit.update(". ~ . - (1 | factor(Subject))").model.mixed is None


def test_validation_holds_out_whole_groups_and_predicts_them_as_new():
    fit, errors = ms.lm("weight ~ sex + Lsize + (1 | Litter)", PUPS), []
    for litter, held in PUPS.groupby("Litter"):
        others = fit.update(data=PUPS[PUPS["Litter"] != litter])
        errors += list(others.predict(held) - held["weight"])
    found = ms.validate(fit, folds=27)
    rmse = found.tidy().set_index("metric")["estimate"]["rmse"]
    assert rmse == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert "27 groups (Litter)" in str(found) and any("new group" in x for x in found.notes)


def test_judging_never_uses_a_groups_own_effects(bacteria):
    as_new = ms.roc(BACTERIA["y"], bacteria.predict(BACTERIA.drop(columns="ID"))).auc
    assert ms.roc(bacteria).auc == ms.roc(bacteria, BACTERIA).auc == pytest.approx(as_new)


def test_a_group_that_a_bootstrap_draws_twice_is_two(sleep):
    rows = np.r_[0:20, 0:10, 30:40]
    sample = prepare(sleep.procedure.steps, sleep.study.task, rows, 0)
    assert np.bincount(sample.data.response.group.astype(int)).tolist() == [10] * 4


def test_a_file_holds_the_groups_only_on_request(bacteria, tmp_path):
    text = ms.save(bacteria, tmp_path / "bare.json").read_text()
    assert "X01" not in text and "GroupEffects" not in text and json.loads(text)["version"] == 2
    bare, rows = ms.load(tmp_path / "bare.json"), BACTERIA[:9]
    assert "new group's" in bare.notes[-1] and bare.variances.equals(bacteria.variances)
    expected = bacteria.predict(rows.drop(columns="ID"), interval="confidence")
    pd.testing.assert_frame_equal(bare.predict(rows, interval="confidence"), expected)
    with pytest.raises(ms.ModelselError, match="random_effects=True"):
        _ = bare.random_effects
    whole = ms.load(ms.save(bacteria, tmp_path / "whole.json", random_effects=True))
    expected = bacteria.predict(rows, interval="confidence")
    pd.testing.assert_frame_equal(whole.predict(rows, interval="confidence"), expected)
    assert_allclose(whole.random_effects, bacteria.random_effects)
    assert whole.notes == bacteria.notes


def test_a_report_names_no_group(bacteria, tmp_path):
    text = ms.report(bacteria, tmp_path / "r.html", validation=False).read_text(encoding="utf-8")
    assert "normal random effects on the intercept" in text and "Intraclass correlation" in text
    assert not any(f">{label}<" in text for label in BACTERIA["ID"].unique())


def test_the_command_line(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit, match="0"):
            main(list(arguments))
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    SLEEP.to_csv("sleep.csv", index=False)
    fitting = ["fit", "sleep.csv", "Reaction ~ . + (1 | Subject)", "--save", "m.json"]
    asking = ["predict", "m.json", "--set", "Days=5", "--set", "Subject=308"]
    assert "18 groups (Subject)" in run(*fitting).out
    out, err = run(*asking)
    assert "304" in out and "new group" in err
    run(*fitting, "--random-effects", "--no-validate")
    out, err = run(*asking)
    assert "345" in out and not err
    assert "No known group in 1 row" in run(*asking[:-1], "Subject=1").err


@pytest.mark.parametrize(
    ("right", "options", "message"),
    [
        ("(1 | Litter) + (1 | Treatment)", {}, "one grouping column.*Enter the others"),
        ("(1 | Treatment/Litter)", {}, "one grouping column.*Keep the finest"),
        ("(1 | Litter) + (0 + Lsize | Litter)", {}, "Join them in one bracket"),
        ("(Lsize || Litter)", {}, "correlated"),
        ("sex:(1 | Litter)", {}, "cannot be part of an interaction"),
        ("(Lsize > 3 | Lsize < 9)", {}, r"I\(a \| b\)"),
        ("(0 | Litter)", {}, "0 effects"),
        ("(Litter | Litter)", {}, "another part"),
        ("(factor(Lsize) | Litter)", {}, "1 to 6"),
        ("(Lsize + I(2 * Lsize) | Litter)", {}, "determine the others"),
        ("(1 | row)", {}, "322 effects for 322 rows"),
        ("(1 | Litter)", {"subset": "Litter == 1"}, "one value"),
        ("factor(Litter) + (1 | Litter)", {}, "cannot show how the groups vary"),
        ("(Treatment | Litter)", {}, "cannot show how the groups vary"),
        ("I(weight + 0) + (1 | Litter)", {}, "does not vary within groups"),
        ("(1 | Litter)", {"family": "gamma"}, "gaussian, binomial and poisson"),
        ("(1 | Litter)", {"link": "log"}, "cannot have the log link"),
        ("(1 | Litter)", {"cluster": "Litter"}, "already allow"),
        ("(1 | Litter)", {"robust": "HC1"}, "already allow"),
        ("(1 | Litter)", {"weights": "Lsize", "weight_type": "sampling"}, "two levels"),
        ("sex + (1 | Litter)", {"prepare": [ms.prep.impute()]}, "ignore the groups"),
        ("sex + (1 | Litter)", {"prepare": [ms.prep.impute("median")]}, "ignore the groups"),
        ("sex + Lsize + (1 | Litter)", {"prepare": [ms.prep.screen(1)]}, "ignore the groups"),
    ],
)
def test_refusals(right, options, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.glm(f"weight ~ {right}", PUPS.assign(row=range(322)), **options)


def test_other_verbs_refuse_what_they_cannot_do(bacteria):
    formula = bacteria.formula
    refused = {
        "lasso cannot": lambda: ms.lasso(formula, BACTERIA),
        "cannot fit random effects": lambda: ms.learn(formula, BACTERIA, "tree"),
        "Firth's penalty is not": lambda: bacteria.update(firth=True),
        "break up the groups": lambda: bacteria.update(prepare=[ms.prep.balance()]),
        "cannot pool": lambda: ms.pool([bacteria, bacteria]),
        "not cox": lambda: ms.cox("Surv(week + 1, y) ~ trt + (1 | ID)", BACTERIA),
        "Random effects are for": lambda: ms.kaplan_meier("Surv(week + 1, y) ~ (1 | ID)", BACTERIA),
        "at most one": lambda: ms.anova(*[ms.glm("y ~ week", BACTERIA)] * 2, bacteria),
        "not ordinal": lambda: ms.glm("week ~ trt + (1 | ID)", BACTERIA, family="ordinal"),
        "not conditional": lambda: ms.glm("y ~ week + strata(trt) + (1 | ID)", BACTERIA),
        "no Cp": lambda: ms.step(bacteria, criterion="cp"),
        "no profile": lambda: bacteria.tidy(ci="profile"),
        "no leverages": bacteria.influence,
        "population of groups": lambda: ms.effects(bacteria, population=True),
        "has no random effects": lambda: ms.glm("y ~ week", BACTERIA).icc,
    }
    for message, call in refused.items():
        with pytest.raises(ms.ModelselError, match=message):
            call()


def test_repeated_people_within_the_groups_are_not_ignored():
    data = SLEEP.assign(site=SLEEP.index // 30, patient_id=SLEEP["Subject"] * 2)
    with pytest.raises(ms.ModelselError, match=r"Subject repeats too.*cluster=False"):
        ms.lm("Reaction ~ Days + (1 | site)", data)
    assert ms.lm("Reaction ~ Days + (1 | site)", data, cluster=False).cohort.n_groups == 6
    assert ms.lm("Reaction ~ Days + (1 | Subject)", data).cohort.n_groups == 18


def test_counts_that_do_not_suit_the_poisson_family_are_noted(bacteria):
    assert "too wide" in bacteria.update(family="poisson").notes[-1]
    fit = ms.glm("y ~ lbase + (1 | subject)", SEIZURES, family="poisson")
    assert "too narrow" in fit.notes[-1] and not bacteria.notes


def test_a_fit_with_no_finite_maximum_is_an_error():
    g, x = np.arange(120) // 6, np.arange(120) % 6
    with pytest.raises(ms.ModelselError, match="No group has both outcomes"):
        ms.glm("y ~ x + (1 | g)", pd.DataFrame({"g": g, "x": x, "y": g % 2}))
    with pytest.raises(ms.ModelselError, match="did not converge"):
        ms.glm("y ~ x + (1 | g)", pd.DataFrame({"g": g, "x": x, "y": 1 * (x > g % 5)}))
