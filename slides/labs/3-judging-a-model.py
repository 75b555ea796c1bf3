# %% [markdown]
# # Lab 3: judging a model
#
# You will compute sensitivity and the AUC by hand, set a threshold from costs, spoil a model's
# calibration, and then try to fool yourself.

# %%
import numpy as np
import pandas as pd
from checks import checking

import modelsel as ms

heart = ms.datasets.heart().dropna()
train, test = ms.split(heart, test=0.4, stratify="AHD")
fit = ms.glm("AHD ~ Age + Sex + ChestPain + MaxHR", train)

risk = fit.predict(test).to_numpy()  # for each test patient
ill = (test["AHD"] == "Yes").to_numpy()  # True or False
fit.table()

# %% [markdown]
# ## 1. From an odds ratio to a risk
#
# A risk p has odds p / (1 − p), and odds o are a risk of o / (1 + o).


# %% exercise
def risk_after(before, odds_ratio):
    """A patient's risk once their odds are multiplied by odds_ratio."""
    odds = before / (1 - before) * odds_ratio
    return odds / (1 + odds)


# %% check
with checking():
    assert np.isclose(risk_after(0.5, 3), 0.75), "Go to odds, multiply, and come back."
    assert np.isclose(risk_after(0.2, 1), 0.2), "An odds ratio of 1 should change nothing."
    for before in (0.01, 0.2, 0.6):
        print(f"An odds ratio of 4 takes {before:.0%} to {risk_after(before, 4):.0%}.")

# %% [markdown]
# ## 2. Count both kinds of error
#
# `risk[ill]` are the risks of the ill, and `risk[~ill]` those of the well. The mean of True and
# False values is the share that are True.


# %% exercise
def sensitivity(threshold):
    """The share of the ill whose risk is at or above the threshold."""
    return (risk[ill] >= threshold).mean()


def specificity(threshold):
    """The share of the well whose risk is below it."""
    return (risk[~ill] < threshold).mean()


# %% check
with checking():
    for threshold in (0.2, 0.5):
        right = ms.confusion(fit, test, threshold=threshold)
        assert np.isclose(sensitivity(threshold), right.sensitivity), "Divide by the ill alone."
        assert np.isclose(specificity(threshold), right.specificity), "Divide by the well alone."
    cuts = np.linspace(0, 1, 101)
    rates = {"Sensitivity": map(sensitivity, cuts), "Specificity": map(specificity, cuts)}
    pd.DataFrame(rates, cuts).plot(xlabel="Threshold", ylabel="Share")

# %% [markdown]
# ## 3. Let costs choose the threshold
#
# Suppose that missing a patient with heart disease is four times as bad as a false alarm.

# %% exercise
# The threshold that the lecture's formula gives.
chosen = 1 / (1 + 4)


def harm(threshold):
    """Four for each ill test patient who is missed, plus one for each false alarm."""
    return 4 * (risk[ill] < threshold).sum() + (risk[~ill] >= threshold).sum()


# %% check
with checking(chosen):
    assert harm(0) == (~ill).sum(), "At a threshold of 0, everyone who is well is a false alarm."
    assert harm(1) == 4 * ill.sum(), "At a threshold of 1, everyone who is ill is missed."
    assert np.isclose(chosen, 0.2), "A false alarm's cost, over the sum of the two costs."
    assert harm(chosen) < harm(0.5), "Count a miss where an ill patient's risk is below it."
    print(f"Harm at {chosen:.0%}: {harm(chosen)}. At 50%: {harm(0.5)}.")

# %% [markdown] solution
# Some other threshold may do a little better still in these test patients. To pick it would be to
# fit the threshold to the test set. The formula needs no data, only calibrated risks.

# %% [markdown]
# ## 4. The AUC, pair by pair


# %% exercise
def auc(scores):
    """Over all pairs of an ill and a well patient, how often the ill one's score is higher.

    A tie counts as a half.
    """
    return np.mean([(a > b) + (a == b) / 2 for a in scores[ill] for b in scores[~ill]])


# %% check
with checking():
    assert np.isclose(auc(risk), ms.roc(ill, risk).auc, atol=0.001), (
        "Pair scores[ill] with the rest."
    )
    assert np.isclose(auc(np.zeros(len(ill))), 0.5), "If all scores tie, the AUC is a half."
    print(f"The model: {auc(risk):.3f}. Age alone: {auc(test['Age'].to_numpy()):.3f}.")

# %% [markdown]
# ## 5. Spoil the calibration
#
# `fit.predict(test, type="link")` gives the log odds. Double them, as an overfitted model might.

# %% exercise
# The risks that go with twice the log odds.
bold = 1 / (1 + np.exp(-2 * fit.predict(test, type="link").to_numpy()))
# Which will change: "auc", "slope", "both" or "neither"?
what_changes = "slope"

# %% check
with checking(bold, what_changes):
    before, after = ms.calibration(ill, risk), ms.calibration(ill, np.asarray(bold))
    assert np.isclose(after.slope, before.slope / 2), "Double the log odds, not the risks."
    print(f"AUC {ms.roc(ill, risk).auc:.3f}, then {ms.roc(ill, np.asarray(bold)).auc:.3f}")
    print(f"Slope {before.slope:.2f}, then {after.slope:.2f}")
    assert what_changes == "slope", "Has the order of the patients changed?"
    after.plot()

# %% [markdown] solution
# The order of the patients is the same, so the AUC cannot notice. The slope is exactly halved.

# %% [markdown]
# ## 6. Try to fool yourself
#
# We shuffle the diagnoses, so that nothing can predict them, and add forty useless markers.

# %%
rng = np.random.default_rng(0)
markers = pd.DataFrame(rng.normal(size=(len(heart), 40)), heart.index).add_prefix("marker")
nonsense = heart.join(markers).assign(AHD=rng.permutation(heart["AHD"]))
found = ms.step("AHD ~ .", nonsense)
found.terms

# %% exercise
# The apparent AUC. ms.roc(a_fit).auc gives it.
apparent = ms.roc(found).auc
# Fit found.formula by ms.glm, pass that to ms.validate(..., repeats=3), and take its AUC likewise.
leaky = ms.roc(ms.validate(ms.glm(found.formula, nonsense), repeats=3)).auc
# Now validate found itself, which repeats the search in every fold.
honest = ms.roc(ms.validate(found, repeats=3)).auc

# %% check
with checking(apparent, leaky, honest):
    assert np.isclose(apparent, ms.roc(found).auc), "The apparent AUC is on the training data."
    assert 0.58 < leaky < apparent, "Validate an ms.glm of the chosen terms."
    assert abs(honest - 0.5) < 0.07, "Pass the result of ms.step to ms.validate."
    print(f"Apparent {apparent:.2f}, winners validated {leaky:.2f}, search validated {honest:.2f}")

# %% [markdown] solution
# Only the last is near the truth, one half. Shuffling the outcome is a cheap test of any analysis:
# if it still finds something, it leaks.

# %% [markdown]
# ## 7. Another leak
#
# Every patient is now in the data three times, as if seen at three visits, with a little noise in
# the measurements. `number` says whose row it is.

# %%
visits = pd.concat([heart] * 3).rename_axis("number").reset_index()
visits[["Age", "Chol", "MaxHR"]] += rng.normal(0, 0.2, (len(visits), 3))
nearest = ms.learn("AHD ~ Age + Chol + MaxHR", visits, "knn", options={"n_neighbors": 1})

# %% exercise
# The AUC from ms.validate(nearest, repeats=1), which takes each row for a different person.
by_row = ms.roc(ms.validate(nearest, repeats=1)).auc
# The same with groups="number", which keeps each person's rows in one fold.
by_person = ms.roc(ms.validate(nearest, repeats=1, groups="number")).auc

# %% check
with checking(by_row, by_person):
    assert by_row > 0.95, "Validate without groups first."
    assert 0.5 < by_person < 0.7, 'Give groups="number".'
    print(f"By row {by_row:.2f}, by person {by_person:.2f}")

# %% [markdown] solution
# Split by row, the model only has to recognise a patient whom it has already met. modelsel keeps
# people together unasked if their column has a name such as `patient_id`, but it cannot guess that
# `number` is one.

# %% [markdown]
# ## To go further
#
# Change `seed=` in the split at the top, and run the lab again. How far does the AUC move? What
# does `ms.validate` say of the same formula on all the patients?
