"""Ordinal models: what is read as an order, and the verbs against brute force."""

import json
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import modelsel as ms
from modelsel.cli import main
from modelsel.core.sample import prepare
from modelsel.reporting.report.equation import equation
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Observations, Response
from modelsel.solvers.regression import regress
from tests.outcomes.prices import least_margin_over_prices
from tests.support import dataset

LEVELS = ["None", "Some", "Marked"]


def simulated(seed, n=200, p=4, cuts=(-1, 0, 1.5)):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n, p)) + 3).add_prefix("x")
    latent = frame["x0"] - 0.5 * frame["x1"] - 1.5 + random.logistic(size=n)
    return frame.assign(g=random.choice(list("abc"), n), y=np.searchsorted(cuts, latent))


def ordinal(formula, data, **options):
    return ms.glm(formula, data, family="ordinal", **options)


def test_each_way_to_state_the_order_gives_one_fit():
    data = simulated(0, cuts=(-1, 1))
    words = np.array(LEVELS)[data["y"]]
    expected = ordinal("y ~ x0", data).coef
    stated = {
        "y": pd.Categorical(words, LEVELS, ordered=True),
        "ordered(y, levels = c('None', 'Some', 'Marked'))": words,
        "factor(y)": 5 * data["y"] + 5,
        "cut(y, c(-1, 0, 1, 2))": data["y"],
    }
    for left, y in stated.items():
        assert_allclose(ordinal(f"{left} ~ x0", data.assign(y=y)).coef, expected)


@pytest.mark.parametrize("left", ["Sat", "ordered(Sat)", "factor(Sat)", "relevel(Sat, 'Low')"])
@pytest.mark.parametrize("dtype", [object, "category"])
def test_text_is_never_put_in_alphabetical_order(left, dtype):
    with pytest.raises(ms.ModelselError, match=r"no known order.*ordered\(Sat, levels = c\("):
        ordinal(f"{left} ~ Infl", dataset("MASS/housing").astype({"Sat": dtype}))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ 0 + x0", {}, "cut-points take the place"),
        ("I(y > 1) ~ x0", {}, "two levels"),
        ("x1 ~ x0", {}, "more than 50"),
        ("y ~ x0 + strata(g)", {}, "no conditional likelihood"),
        ("cbind(y, y) ~ x0", {}, "counts events"),
        ("y ~ x0", {"event": 1}, "no single event"),
        ("y ~ x0", {"link": "log"}, "logit, probit or cloglog"),
        ("y ~ x0", {"firth": True}, "for logistic regression"),
        ("y ~ x0", {"robust": "HC3"}, "leverage"),
        ("y ~ x0", {"prepare": [ms.prep.balance()]}, "proportional odds"),
    ],
)
def test_bad_input(formula, options, message):
    with pytest.raises(ms.ModelselError, match=message):
        ordinal(formula, simulated(0), **options)


def test_the_test_is_for_ordinal_logistic_models():
    data = simulated(0)
    lasso = ms.lasso("y ~ x0 + x1", data, family="ordinal", lambdas=0.01)
    for fit in (ms.lm("y ~ x0", data), ordinal("y ~ x0", data, link="probit"), lasso):
        with pytest.raises(ms.ModelselError, match="unpenalised ordinal"):
            ms.proportional_odds(fit)
    assert ms.proportional_odds(lasso.refit()).tidy()["df"].tolist() == [2, 2, 4]


def test_the_test_names_the_term_that_is_not_proportional():
    random, data = np.random.default_rng(1), simulated(1, n=1500)
    spread = np.where(data["g"] == "a", 3, 1)
    data["y"] = np.searchsorted([-1, 0, 1], data["x0"] - 3 + spread * random.logistic(size=1500))
    found = ms.proportional_odds(ordinal("y ~ x0 + g", data))
    assert found.p_value < 1e-6 and "The effect of g differs" in found.notes[0]
    assert found.plot().has_data()


def test_a_cut_that_is_separated_is_left_out_of_brants_test():
    data = simulated(2)
    data.loc[(data["g"] == "c") & (data["y"] == 3), "y"] = 2
    found = ms.proportional_odds(fit := ordinal("y ~ x0 + g", data), method="brant")
    assert found.tidy()["df"].tolist() == [2, 3, 5] and "gc has no finite" in found.notes[0]
    assert ms.proportional_odds(fit).tidy()["df"].tolist() == [2, 4, 6]


def test_a_term_that_separates_leaves_the_score_test_of_the_rest():
    data = simulated(4)
    data.loc[data["g"] == "c", "y"] = 3
    found, rest = (
        ms.proportional_odds(ordinal("y ~ x0 + g", each)) for each in (data, data[data["g"] != "c"])
    )
    pd.testing.assert_frame_equal(found.tidy(), rest.tidy(), rtol=1e-4)
    assert "gc has no finite" in found.notes[0]


def test_the_test_keeps_its_level_with_many_terms():
    """Of these studies, Brant's test rejects about one in five."""
    fits = (ordinal("y ~ .", simulated(seed, 120, 6, (-1.5, -0.3, 0.6, 2))) for seed in range(100))
    assert sum(ms.proportional_odds(fit).p_value < 0.05 for fit in fits) <= 9


def test_copied_rows_in_one_cluster_do_not_strengthen_the_test():
    data = simulated(3).reset_index(names="unit")
    once, thrice = (
        ms.proportional_odds(ordinal("y ~ x0 + g", each, cluster="unit")).tidy()["p_value"]
        for each in (data, pd.concat([data] * 3, ignore_index=True))
    )
    assert_allclose(once, thrice)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_statsmodels_agrees(link):
    fit = ordinal("y ~ x0 + g + offset(x1 / 3)", simulated(0), link=link)
    theirs = fit.statsmodels
    assert theirs.llf == pytest.approx(fit.loglik)
    assert_allclose(theirs.bse[:3], fit.tidy()["std_error"][3:], rtol=1e-4)
    assert_allclose(theirs.predict(), fit.predict(), atol=1e-5)


def test_separation_is_named_and_leaves_the_rest():
    data = simulated(4)
    data.loc[data["g"] == "c", "y"] = 3
    fit, rest = ordinal("y ~ x0 + g", data), ordinal("y ~ x0 + g", data[data["g"] != "c"])
    assert fit.coef["gc"] == np.inf and "predicted perfectly by gc" in fit.notes[0]
    assert_allclose(fit.tidy()[:5][["estimate", "std_error"]], rest.tidy().iloc[:, 1:3], rtol=1e-5)
    assert np.isfinite(fit.tidy(ci="profile")["conf_low"]).all()


def test_aliased_columns_leave_the_rest():
    data = simulated(5)
    fit = ordinal("y ~ x0 + I(2 * x0) + g", data)
    assert_allclose(fit.coef.dropna(), ordinal("y ~ x0 + g", data).coef)
    assert "No estimate" in str(fit) and len(ms.effects(fit, "g").tidy().dropna()) == 8
    assert ms.proportional_odds(fit).tidy()["df"].tolist() == [2, 0, 4, 6]
    assert fit.plot("effect", term="x0", reference=3).has_data()


@pytest.mark.parametrize("absent", [(0,), (2,), (5,), (0, 1, 3), (2, 3, 5), (4, 5)])
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_a_resample_may_lack_levels(absent, link):
    data = simulated(6, cuts=(-2, -1, 0, 1, 2))
    data = data[~data["y"].isin(absent)]
    x, seen = data[["x0", "x1"]].to_numpy(), Response(data["y"].to_numpy(float), np.ones(len(data)))
    found = regress(Family("ordinal", link, n_classes=6), Observations(x, seen, np.zeros(len(x))))
    expected = ordinal("y ~ x0 + x1", data, link=link)
    assert found.converged and found.deviance == pytest.approx(expected.deviance)
    chances = found.family.mean(found.predictor(x))
    assert_allclose(np.delete(chances, absent, axis=1), expected.predict(), atol=1e-3)


@pytest.mark.parametrize("method", ["cv", "bootstrap"])
def test_rare_levels_validate(method):
    fit = ordinal("ph.karno ~ age + pat.karno", dataset("survival/cancer")[:50])
    assert min(fit.cohort.class_sizes) < 4
    few = {"repeats": 1} if method == "cv" else {"resamples": 20}
    found = ms.validate(fit, method=method, **few)
    assert not found.failures and 0.6 < found.estimates["c_index"].estimate < 0.8


def test_frequencies_are_the_expanded_rows():
    data = simulated(7, n=80).assign(n=lambda frame: frame.index % 3 + 1)
    counted = ordinal("y ~ x0 + g", data, weights="n", weight_type="frequency", robust="HC0")
    expanded = ordinal("y ~ x0 + g", data.loc[data.index.repeat(data["n"])], robust="HC0")
    for verb in (lambda fit: fit, ms.proportional_odds, ms.effects, ms.anova):
        pd.testing.assert_frame_equal(verb(counted).tidy(), verb(expanded).tidy())


def test_robust_tests_of_nested_models_are_those_of_the_term():
    data = simulated(8).assign(site=lambda frame: frame.index % 50)
    small, large = (ordinal(each, data, cluster="site") for each in ("y ~ x0", "y ~ x0 + g"))
    assert ms.anova(small, large).tidy()["p_value"].iloc[1] == pytest.approx(
        ms.anova(large).tidy()["p_value"].iloc[1]
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("link", ["logit", "probit"])
def test_the_exact_search_finds_the_best_of_all_models(seed, link):
    data, terms = simulated(seed, n=60 + 60 * seed), ["x0", "x1", "x2", "x3", "g"]
    every = [own for size in range(6) for own in combinations(terms, size)]
    aic = {own: ordinal(f"y ~ {' + '.join(own) or 1}", data, link=link).aic for own in every}
    fit = ms.subsets("y ~ .", data, family="ordinal", link=link, criterion="aic")
    assert tuple(fit.terms) == min(aic, key=aic.get)
    assert fit.path["aic"].min() == pytest.approx(min(aic.values()))


@pytest.mark.parametrize("seed", range(8))
def test_no_move_costs_less_than_its_price(seed):
    data = simulated(seed, n=40 * (1 + seed)).assign(w=lambda frame: 1 + frame.index % 3)
    fit = ordinal(
        "y ~ x0 + x1 + x2 + g + offset(x3 / 5)", data, weights="w", weight_type="precision"
    )
    rows = np.flatnonzero(data["y"] != seed)  # which may lack a level
    assert (
        0 <= least_margin_over_prices(prepare(fit.procedure.steps, fit.study.task, rows, 0)) < 0.01
    )


def test_selective_intervals_do_not_depend_on_where_zero_is():
    data = simulated(9)
    one, other = (
        ms.step("y ~ .", each, family="ordinal") for each in (data, data.assign(x0=data["x0"] + 50))
    )
    assert "allow for the search" in str(one)
    pd.testing.assert_frame_equal(one.tidy()[3:], other.tidy()[3:], rtol=1e-4)
    pd.testing.assert_frame_equal(ms.effects(one).tidy(), ms.effects(other).tidy(), rtol=1e-3)


def scores(fit, x, y):
    """Of the cut-points and the slopes, for the mean log-likelihood."""
    below = expit(np.r_[-np.inf, fit.thresholds, np.inf] - (x @ fit.coef.to_numpy())[:, None])
    rows = np.arange(len(y))
    low, high = below[rows, y], below[rows, y + 1]
    down, up = low * (1 - low) / (high - low), high * (1 - high) / (high - low)
    on_cuts = np.bincount(y, up)[:-1] - np.bincount(y, down)[1:]
    return on_cuts / len(y), (down - up) @ x / len(y)


@pytest.mark.parametrize(("n", "p"), [(150, 6), (40, 80)])
@pytest.mark.parametrize("l1_ratio", [1, 0.4, 0])
def test_the_lasso_meets_its_conditions(n, p, l1_ratio):
    data = simulated(p, n, p).drop(columns="g")
    x, y = data.drop(columns="y").to_numpy(), data["y"].to_numpy()
    whole = ms.lasso("y ~ .", data, family="ordinal", l1_ratio=l1_ratio, folds=3)
    assert not any("converge" in note for note in whole.notes)
    for penalty in whole.cv["penalty"].iloc[[1, len(whole.cv) // 2, -1]]:
        fit, spread = whole.at(penalty), x.std(axis=0)
        (on_cuts, on_slopes), coef = scores(fit, x, y), fit.coef.to_numpy() * spread
        left = on_slopes / spread - penalty * (1 - l1_ratio) * coef
        assert_allclose(on_cuts, 0, atol=1e-7)
        assert_allclose(left[coef != 0], penalty * l1_ratio * np.sign(coef[coef != 0]), atol=1e-7)
        assert (np.abs(left[coef == 0]) <= penalty * l1_ratio + 1e-7).all()
    assert l1_ratio == 0 or whole.cv["nonzero"].iloc[0] == 0 < whole.cv["nonzero"].iloc[1]


@pytest.mark.parametrize(("n", "p"), [(200, 8), (40, 50)])
def test_the_adaptive_lasso_and_mcp_meet_their_conditions(n, p):
    data = simulated(p, n, p).drop(columns="g")
    x, y = data.drop(columns="y").to_numpy(), data["y"].to_numpy()
    x, step = x - x.mean(axis=0), 1e-5
    data = pd.DataFrame(x).add_prefix("x").assign(y=y)
    for kind in ("adaptive", "mcp"):
        whole = ms.lasso("y ~ .", data, family="ordinal", penalty=kind, folds=3)
        fit, spread = whole.at(whole.cv["penalty"].iloc[len(whole.cv) // 4]), x.std(axis=0)
        on_slopes, coef = scores(fit, x, y)[1], fit.coef.to_numpy()
        if kind == "adaptive":
            slopes = fit.penalty * fit.model.estimate.adaptation.factors
        else:
            nudged = (
                SimpleNamespace(thresholds=fit.thresholds, coef=fit.coef + step * e)
                for e in np.eye(p)
            )
            curvature = (
                on_slopes - np.array([scores(each, x, y)[1] for each in nudged]).diagonal()
            ) / step
            slopes = np.maximum(fit.penalty - curvature / spread * np.abs(coef) / 3, 0)
        used = coef != 0
        assert used.any() and (np.abs(on_slopes / spread) <= slopes + 1e-5).all()
        assert_allclose((on_slopes / spread)[used], (slopes * np.sign(coef))[used], atol=1e-5)


@pytest.mark.parametrize(
    "options", [{"method": "swap"}, {"criterion": "ebic"}, {"criterion": "aicc"}]
)
def test_other_searches_find_the_true_terms(options):
    fit = ms.subsets("y ~ .", simulated(1, n=500, p=12), family="ordinal", **options)
    assert {"x0", "x1"} <= set(fit.terms) and len(fit.terms) < 6
    assert fit.at(2).terms == ["x0", "x1"] and fit.tidy()["conf_low"].notna().all()


def test_the_lasso_is_cross_validated_on_rows_that_it_has_not_seen():
    data, folds = simulated(10), np.arange(200) % 4
    options = {"family": "ordinal", "whole_terms": True, "keep": "x2"}
    fit, loss = ms.lasso("y ~ .", data, folds=folds, lambdas=[0.1, 0.02], **options), 0
    for fold in range(4):
        held = data[folds == fold]
        said = ms.lasso("y ~ .", data[folds != fold], lambdas=0.02, **options).predict(held)
        loss -= 2 * np.log(said.to_numpy()[np.arange(50), held["y"]]).sum() / 200
    assert fit.cv["loss"].iloc[1] == pytest.approx(loss, rel=1e-4)


def test_the_lasso_without_its_penalty_is_the_model():
    data = simulated(11)
    plain = ordinal("y ~ x0 + x1 + g", data)
    for options in ({"lambdas": 0}, {"lambdas": 1e-3, "relax": True, "whole_terms": True}):
        fit = ms.lasso("y ~ x0 + x1 + g", data, family="ordinal", **options)
        assert_allclose(fit.tidy()["estimate"], plain.tidy()["estimate"], atol=1e-6)
        assert_allclose(fit.predict(), plain.predict(), atol=1e-6)


def test_screening_ranks_by_the_order():
    random, data = np.random.default_rng(0), simulated(12, n=400)
    data["middle"] = data["y"].isin([1, 2]) + 0.3 * random.normal(size=400)
    assert ordinal("y ~ .", data, prepare=[ms.prep.screen(1)]).terms == ["x0"]


@pytest.mark.parametrize("formula", ["y ~ x0 + x1", "y ~ x0 * x1"])
def test_imputation_keeps_the_association(formula):
    data = simulated(13, n=600)
    gappy = data.assign(x0=data["x0"].mask((data.index % 2 == 0) & (data["y"] > 0)))
    fit, whole = ordinal(formula, gappy, prepare=[ms.prep.impute()]), ordinal(formula, data)
    found = fit.tidy()
    assert (abs(found["estimate"] - whole.tidy()["estimate"]) < 1.5 * found["std_error"]).all()
    assert fit.nobs == 600 and found["fmi"].iloc[3] > 0.1
    assert "Rao and Scott" in ms.proportional_odds(fit).table().footer[0]


def test_the_reports_equation_gives_the_predictions(tmp_path):
    data = simulated(14)
    fit = ordinal("y ~ x0 + x1", data, prepare=[ms.prep.scale()])
    text = "\n".join(equation(fit).lines)
    predictor = eval(" ".join(text.split("\n\n")[0].split()[2:]), dict(data))
    cut = float(text.partition("cut 2|3 = ")[2].split()[0])
    assert_allclose(expit(predictor - cut), fit.predict()[3], atol=1e-5)
    assert "Score test" in ms.report(fit, tmp_path / "r.html", validation=False).read_text("utf-8")


def test_even_an_empty_model_tells_the_first_release_to_upgrade(tmp_path):
    path = ms.save(ordinal("y ~ 1", simulated(0)), tmp_path / "model.json")
    assert json.loads(path.read_text())["version"] == 2


def test_the_command_line(tmp_path, capsys):
    simulated(15).to_csv(path := tmp_path / "grades.csv", index=False)
    for command, said in (("select", "Ordinal logistic"), ("proportional-odds", "Score test")):
        with pytest.raises(SystemExit, match="0"):
            main([command, str(path), "y ~ x0 + x1", "--family", "ordinal"])
        assert said in capsys.readouterr().out
