# %% [markdown]
# # Lab 4: curves and shrinkage
#
# You will build a spline out of hinges, choose a shape for a skewed blood test, and write ridge
# regression and the lasso in a line each.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from checks import checking

import modelsel as ms

traces = ms.datasets.fetal_health()
traces["rate"] = traces["histogram_mean"]
traces["abnormal"] = traces["fetal_health"] != "normal"

# %% [markdown]
# ## 1. A hinge
#
# The simplest spline is a line that may bend at some knots. Each bend is one more column, which is
# zero up to its knot and rises after it.


# %% exercise
def hinge(x, knot):
    """How far each x is above the knot, or 0 if it is not above. np.maximum helps."""
    return np.maximum(x - knot, 0)


# %% check
with checking():
    assert np.array_equal(hinge(np.array([1, 5, 8]), 5), [0, 0, 3]), "1, 5, 8 should give 0, 0, 3."

# %% [markdown]
# ## 2. A spline is an ordinary regression

# %% exercise
# The traces with two more columns, above_120 and above_150. Use traces.assign(...).
hinged = traces.assign(above_120=hinge(traces["rate"], 120), above_150=hinge(traces["rate"], 150))
# The logistic regression of abnormal on rate and those two.
bent = ms.glm("abnormal ~ rate + above_120 + above_150", hinged)
# The slope of the log odds between 120 and 150 beats a minute, from bent.coef.
middle_slope = bent.coef["rate"] + bent.coef["above_120"]

# %% check
with checking(hinged, bent, middle_slope):
    built_in = ms.glm("abnormal ~ lsp(rate, c(120, 150))", traces)
    assert np.allclose(bent.fitted, built_in.fitted), "Use rate itself, and both hinges."
    rise = np.diff(built_in.predict({"rate": [130, 131]}, type="link"))
    assert np.allclose(middle_slope, rise), "A hinge's coefficient is a change of slope."
    built_in.plot("effect").set(xlabel="Mean fetal heart rate (beats/min)", ylabel="Risk")

# %% [markdown] solution
# Each hinge adds to the slope so far. Cube the hinges and the corners become smooth: that is the
# idea of a cubic spline. The picture is curved only because risk is an S-curve of the log odds.

# %% [markdown]
# ## 3. Choose a shape
#
# In the liver data, the enzyme alanine aminotransferase is very skewed.

# %%
liver = ms.datasets.liver().rename(columns={"Alamine_Aminotransferase": "alt"})
liver["alt"].plot.hist(bins=60, xlabel="Alanine aminotransferase", ylabel="Patients")
plt.show()

# %% exercise
# Four logistic regressions of disease, named "split", "line", "log" and "spline". Their terms are
# I(alt > 35), which is the median; alt; log(alt); and ns(log(alt), 3).
shapes = {
    "split": ms.glm("disease ~ I(alt > 35)", liver),
    "line": ms.glm("disease ~ alt", liver),
    "log": ms.glm("disease ~ log(alt)", liver),
    "spline": ms.glm("disease ~ ns(log(alt), 3)", liver),
}
# The name of the one with the highest, and so worst, .aic.
worst = max(shapes, key=lambda name: shapes[name].aic)

# %% check
with checking(shapes, worst):
    assert set(shapes) == {"split", "line", "log", "spline"}, "Use the four names given."
    assert len(shapes["spline"].coef) == 4, "The spline has three coefficients and an intercept."
    scores = pd.Series({name: fit.aic for name, fit in shapes.items()}).sort_values()
    print(scores.round(1).to_string())
    assert worst == scores.idxmax() == "split", "Lower is better."
    assert scores.iloc[2] - scores.iloc[0] < scores.iloc[3] - scores.iloc[2], "Check the terms."

# %% [markdown] solution
# Any shape that keeps the measurement whole is far ahead of the split, and there is much less to
# choose between them. Here the spline's extra freedom is not needed.

# %% [markdown]
# ## 4. Ridge regression in a line
#
# Forty patients, twenty predictors, and small effects. Everything has a mean of zero, so we need no
# intercept. Least squares solves X'X b = X'y. Ridge adds the penalty to the diagonal of X'X.

# %%
rng = np.random.default_rng(0)
effects = np.linspace(-0.3, 0.3, 20)


def study(n):
    x = rng.normal(size=(n, 20))
    return x, x @ effects + rng.normal(size=n)


x, y = study(40)


# %% exercise
def ridge(x, y, penalty):
    """Solve (X'X + penalty I) b = X'y. Use x.T @ x, np.eye and np.linalg.solve."""
    return np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ y)


# %% check
with checking():
    assert np.allclose(ridge(x, y, 0), np.linalg.lstsq(x, y)[0]), "No penalty is least squares."
    b = ridge(x, y, 10)
    assert np.allclose(x.T @ (y - x @ b), 10 * b), "Add the penalty to the diagonal alone."
    grid = np.geomspace(0.1, 10_000, 50)
    path = pd.DataFrame([ridge(x, y, penalty) for penalty in grid], grid)
    path.plot(logx=True, legend=False, xlabel="Penalty", ylabel="Coefficient")

# %% [markdown]
# ## 5. How much should we shrink?
#
# These predictors are independent and standardised. So a model's avoidable error on new patients is
# just the sum of the squared gaps between its coefficients and `effects`.

# %%
studies = [study(40) for _ in range(200)]
penalties = [0, 1, 3, 10, 30, 100, 300, 1000]


# %% exercise
def mean_error(penalty):
    """That sum for ridge with this penalty, averaged over the (x, y) pairs in studies."""
    return np.mean([((ridge(x, y, penalty) - effects) ** 2).sum() for x, y in studies])


# The one of penalties that has the least mean_error.
best_penalty = min(penalties, key=mean_error)

# %% check
with checking(best_penalty):
    assert np.isclose(mean_error(1e9), (effects**2).sum()), "Sum over predictors, then average."
    assert best_penalty == 30, "Take the penalty with the least mean_error."
    assert mean_error(0) > mean_error(1e9), "Use each study's own x and y."
    errors = pd.Series(map(mean_error, penalties), penalties)
    errors.plot.bar(xlabel="Penalty", ylabel="Avoidable error", rot=0)

# %% [markdown] solution
# With so few patients, least squares is worse than ignoring every predictor. Theory puts the best
# penalty at the noise's variance over the mean squared effect, which is 1 / 0.033, or about 30.

# %% [markdown]
# ## 6. The lasso in a line
#
# With uncorrelated predictors, the lasso moves each estimate towards zero by the penalty, and stops
# if it gets there.


# %% exercise
def soft_threshold(estimates, penalty):
    """np.sign, np.abs and np.maximum help."""
    return np.sign(estimates) * np.maximum(np.abs(estimates) - penalty, 0)


# %% check
with checking():
    moved = soft_threshold(np.array([-3, -0.5, 0.5, 3]), 1)
    assert np.allclose(moved, [-2, 0, 0, 2]), "-3, -0.5, 0.5 and 3 should become -2, 0, 0 and 2."
    unrelated = np.linalg.qr(x - x.mean(axis=0))[0] * np.sqrt(len(x))
    frame = pd.DataFrame(unrelated).add_prefix("x").assign(y=y)
    ordinary, lasso = ms.lm("y ~ .", frame).coef[1:], ms.lasso("y ~ .", frame, lambdas=0.2).coef[1:]
    assert np.allclose(soft_threshold(ordinary.to_numpy(), 0.2), lasso), "Use the penalty given."
    print(f"Your line matches ms.lasso, and sets {(lasso == 0).sum()} of 20 to zero.")

# %% [markdown] solution
# With correlated predictors, one way to fit the lasso is to apply this same line to one coefficient
# after another, until none moves.

# %% [markdown]
# ## 7. Rescue a small study
#
# We fit to 70 of the heart patients, and keep the rest to judge by.

# %%
heart = ms.datasets.heart().dropna().sample(frac=1, random_state=1)
few, rest = heart[:70], heart[70:]
plain = ms.glm("AHD ~ .", few)

# %% exercise
# Ridge regression on few: ms.lasso with l1_ratio=0 and rule="min".
shrunk = ms.lasso("AHD ~ .", few, l1_ratio=0, rule="min")
# The calibration slopes of plain and of shrunk in rest. Use ms.calibration(a_fit, rest).slope.
plain_slope = ms.calibration(plain, rest).slope
shrunk_slope = ms.calibration(shrunk, rest).slope

# %% check
with checking(shrunk, plain_slope, shrunk_slope):
    assert shrunk.nobs == len(few), "Fit to few alone."
    assert (shrunk.coef != 0).all(), "Ridge keeps every predictor. Give l1_ratio=0."
    assert 0 < plain_slope < 0.5 < shrunk_slope < 2, "Judge each on rest."
    print(f"Slope {plain_slope:.2f} without a penalty, and {shrunk_slope:.2f} with one.")
    ms.compare({"plain": plain, "ridge": shrunk}, data=rest, metric="brier").show()

# %% [markdown] solution
# The ordinary fit is far too sure of itself, and ridge is much nearer the ideal slope of one.

# %% [markdown]
# ## To go further
#
# Try other values of `random_state` in the last exercise. How far does ridge's slope move? Would
# you trust any one of these models in a clinic?
