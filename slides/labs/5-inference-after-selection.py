# %% [markdown]
# # Lab 5: inference after selection
#
# You will measure the winner's curse, write a bootstrap, put a search inside it, and check for
# yourself whether intervals keep their promise.

# %%
from collections import Counter

import numpy as np
import pandas as pd
from checks import checking
from scipy import stats

import modelsel as ms

rng = np.random.default_rng(0)
heart = ms.datasets.heart().dropna()

# %% [markdown]
# ## 1. The winner's curse
#
# Measure an effect in standard errors. A study's estimate is then normal about the truth with a
# standard deviation of one, and is significant if its size is above 1.96.


# %% exercise
def exaggeration(truth):
    """Simulate 100,000 estimates. Return the mean size of the significant ones, over the truth."""
    sizes = np.abs(rng.normal(truth, 1, 100_000))
    return sizes[sizes > 1.96].mean() / truth


# %% check
with checking():
    assert abs(exaggeration(6) - 1) < 0.01, "A huge effect is not exaggerated. Divide by the truth."
    assert abs(exaggeration(1) - 2.49) < 0.03, "Take np.abs, and keep those above 1.96."
    truths = np.linspace(0.5, 4, 15)
    power = 100 * stats.foldnorm(truths).sf(1.96)
    curse = pd.Series(map(exaggeration, truths), power)
    curse.plot(xlabel="Power (%)", ylabel="Significant estimate over the truth", grid=True)

# %% [markdown] solution
# At the customary 80% power the exaggeration is about an eighth. At 20% it is more than double.

# %% [markdown]
# ## 2. Write a bootstrap


# %% exercise
def resample(data, seed):
    """As many rows as data has, drawn with replacement. See data.sample and its random_state."""
    return data.sample(frac=1, replace=True, random_state=seed)


# %% check
with checking():
    drawn = resample(heart, 1)
    assert len(drawn) == len(heart), "A resample is as large as the study."
    assert drawn.index.has_duplicates, "Draw with replacement."
    assert drawn.equals(resample(heart, 1)), "The same seed should give the same rows."
    assert not drawn.equals(resample(heart, 2)), "Another seed should give other rows."
    print(f"This resample holds {drawn.index.nunique() / len(heart):.0%} of the patients.")

# %% [markdown]
# ## 3. A standard error with no formula

# %% exercise
# The coefficient of MaxHR in ms.glm("AHD ~ MaxHR", ...), in resamples with the seeds 0 to 199.
slopes = [ms.glm("AHD ~ MaxHR", resample(heart, seed)).coef["MaxHR"] for seed in range(200)]
# Their standard deviation.
bootstrap_error = np.std(slopes)

# %% check
with checking(slopes, bootstrap_error):
    by_formula = ms.glm("AHD ~ MaxHR", heart).tidy()["std_error"][1]
    assert len(set(slopes)) == 200, "Give each resample its own seed."
    assert abs(bootstrap_error / by_formula - 1) < 0.2, "Take the standard deviation of slopes."
    print(f"Bootstrap {bootstrap_error:.4f}, formula {by_formula:.4f}")

# %% [markdown] solution
# For a model fixed in advance, the two agree. The bootstrap is for where there is no formula.

# %% [markdown]
# ## 4. Put the search inside

# %%
found = ms.step("AHD ~ .", heart, criterion="bic")
found.terms

# %% exercise
# The same search on resamples with the seeds 0 to 99.
searches = [ms.step("AHD ~ .", resample(heart, seed), criterion="bic") for seed in range(100)]
# How many of them chose exactly the terms of found? Compare set(a_search.terms).
agreeing = sum(set(search.terms) == set(found.terms) for search in searches)

# %% check
with checking(searches, agreeing):
    models = Counter(frozenset(search.terms) for search in searches)
    assert len(searches) == 100 and len(models) > 10, "Search each resample afresh."
    assert agreeing == models[frozenset(found.terms)] < 25, "Count those with the very same terms."
    print(f"{agreeing} agree. There are {len(models)} different models.")
    times = pd.Series(Counter(term for search in searches for term in search.terms)).sort_values()
    times.rename(heart.attrs["labels"]).plot.barh(xlabel="Resamples that chose it, of 100")

# %% [markdown] solution
# A few predictors are nearly always there, but the model as a whole is seldom repeated.
# `ms.validate(found).plot("stability")` does all of this in a line.

# %% [markdown]
# ## 5. Measure coverage
#
# Now 400 studies of pure noise, so that every true coefficient is zero.

# %%
columns = ["y", *(f"x{k}" for k in range(10))]
noise = [pd.DataFrame(rng.normal(size=(100, 11)), columns=columns) for _ in range(400)]
on_noise = [ms.step("y ~ .", data) for data in noise]


def gathered(tables):
    """Many results of .tidy() in one frame, without their intercepts."""
    return pd.concat(tables).query("term != '(Intercept)'")


usual = gathered(search.tidy(ci="wald") for search in on_noise)
usual.head()


# %% exercise
def coverage(rows):
    """The share of rows whose interval, from conf_low to conf_high, holds zero."""
    return ((rows["conf_low"] <= 0) & (rows["conf_high"] >= 0)).mean()


# As usual, but with the default intervals of .tidy(), which allow for the search.
selective = gathered(search.tidy() for search in on_noise)

# %% check
with checking(selective):
    example = pd.DataFrame({"conf_low": [-1, 1, -2, -3], "conf_high": [1, 2, -1, -2]})
    assert coverage(example) == 0.25, "Zero must be above the low limit and below the high one."
    assert coverage(usual) < 0.8 and coverage(selective) > 0.93, 'Leave out ci="wald".'
    print(f"Usual {coverage(usual):.0%}, selective {coverage(selective):.0%}")

# %% [markdown] solution
# AIC admits a predictor whose z is above about 1.4, so some of the usual intervals still reach
# zero. BIC's bar is above 1.96, and hardly any would.

# %% [markdown]
# ## 6. Split instead


# %% exercise
def split_in_two(data):
    """Run ms.step on the first 50 rows. Fit its .formula to the others, and return .tidy()."""
    return ms.lm(ms.step("y ~ .", data[:50]).formula, data[50:]).tidy()


# %% check
with checking():
    split = gathered(map(split_in_two, noise))
    assert coverage(split) > 0.93, "The rows that estimate must play no part in the search."
    widths = [(rows["conf_high"] - rows["conf_low"]).median() for rows in (split, selective)]
    assert widths[0] > widths[1], "Estimate in the second half alone."
    print(f"Coverage {coverage(split):.0%}. Width {widths[0]:.2f}, against {widths[1]:.2f}.")

# %% [markdown] solution
# Splitting is honest too, and works for any search, even one by hand. It pays with wider intervals,
# and with a search that sees only half of the patients.

# %% [markdown]
# ## 7. A selective p-value by hand
#
# A search admits a predictor only if the size of its z is above some bar. `stats.norm.sf(z)` is the
# chance that a useless predictor's z is above z.


# %% exercise
def selective_p(z, bar):
    """Among useless predictors that clear the bar, the share that also exceed z."""
    return stats.norm.sf(z) / stats.norm.sf(bar)


# %% check
with checking():
    assert np.isclose(selective_p(2, 2), 1), "Every winner is at least as large as the bar."
    assert np.isclose(selective_p(1.96, 0), 0.05, atol=1e-4), "With no bar it is the usual p-value."
    bar = np.sqrt(np.log(len(heart)))
    for z in (2.5, 3, 4, 5):
        print(f"z = {z}: usual p {selective_p(z, 0):.1g}, after BIC {selective_p(z, bar):.1g}")

# %% [markdown] solution
# The search multiplies every p-value by the same factor. That ruins a marginal finding, and leaves
# an overwhelming one standing. modelsel's own p-values differ somewhat, since it finds each
# predictor's bar by replaying the search.

# %% [markdown]
# ## To go further
#
# Compare `found.table()` with `found.table(ci="wald")`. Which findings survive? Are they the ones
# that exercise 4 chose most often?
