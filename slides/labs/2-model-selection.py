# %% [markdown]
# # Lab 2: model selection
#
# You will compute AIC, write cross-validation and forward selection from scratch, and then race the
# package's searches against the lasso. The patients had chest pain, and `AHD` is heart disease.

# %%
import numpy as np
from checks import checking

import modelsel as ms

heart = ms.datasets.heart().dropna()
candidates = list(heart.columns.drop("AHD"))


def model(terms, data=heart):
    """The logistic regression of heart disease on a list of columns."""
    return ms.glm("AHD ~ " + " + ".join(["1", *terms]), data)


model(["Age", "Sex"])

# %% [markdown]
# ## 1. Is age a risk factor?
#
# `fit.tidy()` is a data frame with a row for each `term`, and a column `p_value`.

# %% exercise
# Age's p-value when it is the only predictor, and when it is beside all the other candidates.
p_alone = model(["Age"]).tidy().set_index("term")["p_value"]["Age"]
p_together = model(candidates).tidy().set_index("term")["p_value"]["Age"]

# %% check
with checking(p_alone, p_together):
    assert np.isclose(p_alone, 0.00012, atol=0.00002), "Take the row of Age, not the intercept's."
    assert np.isclose(p_together, 0.58, atol=0.01), "Use model(candidates)."
    print(heart[["Age", "MaxHR", "Ca"]].corr().round(2))

# %% [markdown] solution
# Age predicts heart disease, but it adds little once we know the exercise test and the vessels
# seen on fluoroscopy, which worsen with age. Redundant is not the same as irrelevant.

# %% [markdown]
# ## 2. Charge for each coefficient
#
# For a yes-or-no outcome, `fit.deviance` is −2 log L. `fit.coef` holds the coefficients, and
# `fit.nobs` is the number of patients.


# %% exercise
def aic(fit):
    """The deviance, plus 2 for each coefficient."""
    return fit.deviance + 2 * len(fit.coef)


def bic(fit):
    """The deviance, plus the log of the number of patients for each coefficient."""
    return fit.deviance + np.log(fit.nobs) * len(fit.coef)


# %% check
with checking():
    one, factor = model(["Age"]), model(["ChestPain"])
    assert np.isclose(aic(one), one.aic), "The intercept is a coefficient too."
    assert np.isclose(aic(factor), factor.aic), "Count coefficients: a factor has several."
    assert np.isclose(bic(factor), factor.bic), "BIC uses the natural logarithm, np.log."

# %% [markdown]
# ## 3. Cross-validate by hand
#
# Each patient gets a fold, from 0 to 9. `heart[fold == 3]` are the patients of one fold, and
# `heart[fold != 3]` are all the others.

# %%
fold = np.random.default_rng(0).permutation(len(heart)) % 10


def brier(fit, data):
    """The mean squared gap between outcome and risk. Lower is better."""
    return (((data["AHD"] == "Yes") - fit.predict(data)) ** 2).mean()


# %% exercise
def cross_validated(terms):
    """Fit without each fold, take the Brier score in that fold, and average the ten."""
    return np.mean([brier(model(terms, heart[fold != k]), heart[fold == k]) for k in range(10)])


# %% check
with checking():
    apparent, honest = brier(model(candidates), heart), cross_validated(candidates)
    assert honest > apparent + 0.005, "Too good. Were the judged patients among those fitted?"
    assert np.isclose(honest, 0.119, atol=0.001), "Fit on nine folds, and judge on the tenth."
    print(f"Apparent {apparent:.3f}, cross-validated {honest:.3f}")

# %% [markdown] solution
# The gap between the two is optimism. With one or two predictors it almost vanishes: try it.

# %% [markdown]
# ## 4. Write forward selection


# %% exercise
def best_addition(chosen):
    """Of the candidates that are not in the list chosen, the one that gives the least BIC."""
    others = [term for term in candidates if term not in chosen]
    return min(others, key=lambda term: bic(model([*chosen, term])))


def forward():
    """Start with no terms, add the best while that lowers BIC, and return the list."""
    chosen = []
    while len(chosen) < len(candidates):
        longer = [*chosen, best_addition(chosen)]
        if bic(model(longer)) >= bic(model(chosen)):
            break
        chosen = longer
    return chosen


# %% check
with checking():
    assert best_addition([]) == "Thal", "Return the name of the term with the lowest BIC."
    assert best_addition(["Thal"]) == "Ca", "Try each term together with those already chosen."
    stepped = ms.step("AHD ~ .", heart, criterion="bic")
    assert set(forward()) == set(stepped.terms), "Stop before the first step that raises BIC."
    stepped.path_table().show()

# %% [markdown]
# ## 5. Search every subset
#
# `ms.subsets("AHD ~ .", heart, criterion="bic")` tries them all. Its `.near_best` is a data frame
# of the best few, with their `bic`.

# %% exercise
exhaustive = ms.subsets("AHD ~ .", heart, criterion="bic")
# How many models in near_best have a BIC within 2 of the least? Count the winner too.
nearly_tied = (exhaustive.near_best["bic"] < exhaustive.bic + 2).sum()

# %% check
with checking(exhaustive, nearly_tied):
    scores = exhaustive.near_best["bic"]
    assert np.isclose(scores.min(), exhaustive.bic), 'Give criterion="bic".'
    assert nearly_tied == (scores - scores.min() < 2).sum() > 1, "Look at exhaustive.near_best."
    print(exhaustive.near_best[["terms", "bic"]].head(nearly_tied).to_string())

# %% [markdown] solution
# The winner has close rivals, which add or swap a predictor or two. The data cannot say
# which is right, and a paper that names only the winner hides that.

# %% [markdown]
# ## 6. Shake the lasso
#
# The lasso's penalty is chosen on random folds, which `seed=` changes.

# %% exercise
# A list of five fits, ms.lasso("AHD ~ .", heart, seed=seed), for the seeds 0 to 4.
lassos = [ms.lasso("AHD ~ .", heart, seed=seed) for seed in range(5)]
# The set of terms that all five keep. Each fit has .terms.
always_kept = set.intersection(*(set(fit.terms) for fit in lassos))

# %% check
with checking(lassos, always_kept):
    assert len({fit.seed for fit in lassos}) == 5, "Give each fit its own seed."
    everywhere = {term for term in candidates if all(term in fit.terms for fit in lassos)}
    assert set(always_kept) == everywhere, "Keep a term only if it is in every fit."
    assert len({len(fit.terms) for fit in lassos}) > 1, "Use the default penalty rule."
    for fit in lassos:
        print(f"Penalty {fit.penalty:.3f}, and also:", sorted(set(fit.terms) - everywhere))

# %% [markdown] solution
# The patients did not change, only the folds. The strong predictors stay, and the weakest come and
# go. Fix the seed beforehand, and do not read much into the last term to get in.

# %% [markdown]
# ## 7. Which would you publish?

# %% exercise
# Compare, with repeats=2, three fits named "full", "forward" (ms.step by BIC) and "lasso".
race = ms.compare(
    {
        "full": model(candidates),
        "forward": ms.step("AHD ~ .", heart, criterion="bic"),
        "lasso": ms.lasso("AHD ~ .", heart),
    },
    repeats=2,
)
# Did forward selection predict better than keeping everything? True or False.
selection_helped = False

# %% check
with checking(race, selection_helped):
    race.show()
    is_ahead = race.ranking.index("forward") < race.ranking.index("full")
    assert selection_helped == is_ahead, "Read the table: the best is at the top."

# %% [markdown] solution
# Selection bought a shorter model, not a better one: choosing adds variance of its own. If every
# test is done anyway, publish the full model or the lasso. If tests are costly, the short model
# gives up little.

# %% [markdown]
# ## To go further
#
# Add twenty columns of random numbers to `heart`, and race again. Which method suffers most?
