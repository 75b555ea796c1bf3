# %% [markdown]
# # Lab 1: bias and variance
#
# You will turn log odds into risks, watch a polynomial overfit, take its error apart, and prune a
# tree. Write down a guess before you run each check: a wrong guess teaches the most.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from checks import checking

import modelsel as ms

heart = ms.datasets.heart().dropna()
simple = ms.glm("AHD ~ MaxHR", heart)
simple.coef

# %% [markdown]
# ## 1. From coefficients to a risk
#
# The log odds of heart disease are the intercept, plus the slope times the peak heart rate. Log
# odds of z are a risk of 1 / (1 + exp(−z)). Write the model out as a function.


# %% exercise
def risk_at(rate):
    """The risk at a peak heart rate. Use simple.coef["(Intercept)"], simple.coef["MaxHR"]."""
    log_odds = simple.coef["(Intercept)"] + simple.coef["MaxHR"] * rate
    return 1 / (1 + np.exp(-log_odds))


# %% check
with checking():
    assert 0 < risk_at(120) < 1, "A risk lies between 0 and 1. Did you stop at the log odds?"
    assert risk_at(120) > risk_at(180), "Risk should fall as the rate rises. Check the minus sign."
    expected = simple.predict({"MaxHR": [120, 180]})
    assert np.allclose([risk_at(120), risk_at(180)], expected), "Use both coefficients."

# %% [markdown] solution
# That is all that `simple.predict` does. A published logistic model can be used with nothing but
# its coefficients and this formula.

# %% [markdown]
# ## 2. Measure the error
#
# Now a simulation, in which the response to a dose really is its logarithm. We have a small study
# to learn from, and many new patients to be judged on.

# %%
rng = np.random.default_rng(1)
doses = np.linspace(1, 21, 20)


def simulate(x, noise=0.2):
    return pd.DataFrame({"x": x, "y": rng.normal(np.log(x), noise)})


old, new = simulate(doses), simulate(rng.uniform(1, 21, 5000))
old.plot.scatter("x", "y", xlabel="Dose (mg)", ylabel="Response (mm Hg)")
plt.show()


# %% exercise
def error(fit, data):
    """The mean of the squared gaps between data["y"] and fit.predict(data)."""
    return ((data["y"] - fit.predict(data)) ** 2).mean()


# %% check
with checking():
    flat = ms.lm("y ~ 1", old)
    assert np.isclose(error(flat, old), old["y"].var(ddof=0)), "Square first, then take the mean."
    assert error(flat, new) != error(flat, old), "Use the data that the function is given."

# %% [markdown]
# ## 3. Find the bottom of the U
#
# Fit a polynomial of each degree to `old`, with `ms.lm(f"y ~ poly(x, {degree})", old)`. Which
# degree will do best on `old`? And on `new`?

# %% exercise
# A dictionary from each degree, 1 to 12, to its fit.
fits = {degree: ms.lm(f"y ~ poly(x, {degree})", old) for degree in range(1, 13)}
# The degree with the least error on old, and the one with the least error on new.
best_on_old = min(fits, key=lambda degree: error(fits[degree], old))
best_on_new = min(fits, key=lambda degree: error(fits[degree], new))

# %% check
with checking(fits, best_on_old, best_on_new):
    assert list(fits) == list(range(1, 13)), "The keys should be the degrees 1 to 12."
    assert {fit.nobs for fit in fits.values()} == {len(old)}, "Fit every model to old alone."
    both = {"The study": old, "New patients": new}
    errors = pd.DataFrame({k: {d: error(fits[d], v) for d in fits} for k, v in both.items()})
    assert best_on_old == 12, "Can a higher degree ever fit the same points worse?"
    assert best_on_new == errors["New patients"].idxmin() < 12, "Judge each fit on new."
    errors.plot(marker="o", xlabel="Degree", ylabel="Mean squared error")

# %% [markdown] solution
# The study's own error always votes for the highest degree. New patients vote for a middling one.
# No degree can expect to get below the noise, which is 0.2² = 0.04.

# %% [markdown]
# ## 4. Take the error apart
#
# Here are the predictions at a dose of 2 mg from 200 repeats of the study, by a line and by a
# polynomial of degree 10. The truth there is log 2.

# %%
repeats = [simulate(doses) for _ in range(200)]
at_two = {
    degree: np.ravel([ms.lm(f"y ~ poly(x, {degree})", s).predict({"x": [2]}) for s in repeats])
    for degree in (1, 10)
}
plt.hist(list(at_two.values()), bins=30, label=["Line", "Degree 10"])
plt.axvline(np.log(2), color="black", label="Truth")
plt.gca().set(xlabel="Predicted response at 2 mg (mm Hg)", ylabel="Studies")
plt.legend()
plt.show()


# %% exercise
def squared_bias(predictions, truth):
    """The gap between the mean prediction and the truth, squared."""
    return (predictions.mean() - truth) ** 2


def variance(predictions):
    """The mean squared gap between the predictions and their own mean."""
    return ((predictions - predictions.mean()) ** 2).mean()


# %% check
with checking():
    assert np.isclose(squared_bias(np.array([1, 5]), 1), 4), "Take the mean first, then square."
    assert np.isclose(variance(np.array([1, 5])), 4), "Divide by the number of predictions."
    for degree, said in at_two.items():
        parts = squared_bias(said, np.log(2)), variance(said)
        assert np.isclose(sum(parts), ((said - np.log(2)) ** 2).mean()), "They should add up."
        print(f"Degree {degree}: squared bias {parts[0]:.4f}, variance {parts[1]:.4f}")

# %% [markdown] solution
# The line's error is nearly all bias, and the polynomial's nearly all variance. The two parts add
# up exactly to the mean squared gap from the truth. A new patient's own noise comes on top.

# %% [markdown]
# ## 5. Turn up the noise
#
# `ms.bias_variance` does the same for many models, over the whole range of doses.

# %%
degrees = {degree: f"y ~ poly(x, {degree})" for degree in range(1, 9)}
between = np.linspace(1, 21, 100)
quiet = ms.bias_variance(degrees, np.log, doses, noise=0.2, at=between)
quiet.plot(xlabel="Degree")
plt.show()

# %% exercise
# With a noise of 2, will the best degree be "higher", "lower" or "the same"?
guess = "lower"
# Run it to see.
noisy = ms.bias_variance(degrees, np.log, doses, noise=2, at=between)

# %% check
with checking(guess, noisy):
    assert noisy.tidy()["noise"][0] == 4, "Give noise=2."
    before, after = (each.tidy().set_index("model")["error"].idxmin() for each in (quiet, noisy))
    print(f"The best degree goes from {before} to {after}.")
    assert guess == ("lower" if after < before else "higher"), "Which part does noise inflate?"

# %% [markdown] solution
# Noise multiplies every model's variance and leaves its bias alone, so flexibility costs more and
# buys the same. Noisy outcomes call for simple models.

# %% [markdown]
# ## 6. Prune a tree
#
# With real patients we cannot simulate new ones. `ms.compare` holds some out in turn instead.
# Grow trees of several depths, each with
# `ms.learn("AHD ~ .", heart, "tree", options={"max_depth": depth})`.

# %% exercise
# A dictionary from each depth, 1, 2, 3, 5 and 10, to its tree.
trees = {
    depth: ms.learn("AHD ~ .", heart, "tree", options={"max_depth": depth})
    for depth in (1, 2, 3, 5, 10)
}
# Compare them, with ms.compare and repeats=3.
race = ms.compare(trees, repeats=3)

# %% check
with checking(trees, race):
    assert list(trees) == [1, 2, 3, 5, 10], "The keys should be the five depths."
    assert ms.confusion(trees[10]).accuracy == 1, "The deepest tree should memorise its patients."
    best = int(race.ranking[0])
    assert 1 < best < 10, "Neither extreme should win. Did you pass max_depth?"
    race.plot(order="given").set_ylabel("Depth")
    trees[best].plot("tree")

# %% [markdown] solution
# The U again, upside down because a higher AUC is better. The deepest tree is perfect on its own
# patients, and no better than a single question on others.

# %% [markdown]
# ## 7. Make flexibility earn its place

# %% exercise
# Compare your best tree, a "forest" and a logistic regression, named as below, with repeats=1.
# {"tree": trees[3], "forest": ms.learn(...), "logistic": ms.glm(...)}
final = ms.compare(
    {
        "tree": trees[3],
        "forest": ms.learn("AHD ~ .", heart, "forest"),
        "logistic": ms.glm("AHD ~ .", heart),
    },
    repeats=1,
)
# Does the forest clearly beat the logistic regression? True or False.
forest_is_worth_it = False

# %% check
with checking(final, forest_is_worth_it):
    final.show()
    gap = final.differences.query("model == 'forest' and reference == 'logistic'").iloc[0]
    assert forest_is_worth_it == (gap["conf_low"] > 0), "Does the gap's interval leave out zero?"

# %% [markdown] solution
# The forest is better than one tree, because averaging removes variance. It is not clearly better
# than logistic regression, whose every coefficient a cardiologist can check.

# %% [markdown]
# ## To go further
#
# Add `"y ~ log(x)"` to the models of exercise 5. Why does no polynomial beat it? Then give the
# study 200 doses, and see which way the best degree moves.
