# %% [markdown]
# ---
# title: "Selecting a model for liver disease"
# subtitle: "Forward selection, the lasso, and an accuracy that says little"
# ---
#
# Eudald Correig i Fraga's *Curs d'introducció a R* (`ecorreig/Curs-R` on GitHub) chooses among ten
# predictors of liver disease by forward selection. It then tests logistic regression and the lasso
# on a fifth of the patients, where the lasso is the more accurate.

# %%
from _figures import accuracies, show_percentages

import modelsel as ms

liver = ms.datasets.liver().dropna()

# %% [markdown]
# ## Forward selection
#
# The course codes the outcome as a number, fits by least squares and compares sizes by Mallows' Cp.
# `family="gaussian"` does the same.

# %%
# | fig-alt: "A grid of the terms that forward selection holds at each size, ordered by Cp. The best row has five terms."
by_cp = {"family": "gaussian", "criterion": "cp"}
forward = ms.subsets("disease ~ .", liver, method="forward", **by_cp)
forward.plot()

# %% [markdown]
# Forward selection never takes a term back, so it can miss terms that only help together. Trying
# every subset finds such a pair, total protein and albumin, and a lower Cp. The forward
# search's model comes third.

# %%
# | fig-alt: "The terms of the ten best subsets. The best, with a Cp of 5.09, has total protein and albumin. The third, at 6.65, has the albumin/globulin ratio instead."
ms.subsets("disease ~ .", liver, **by_cp).plot("near_best")

# %% [markdown]
# ## Logistic regression against the lasso
#
# `liver_course_split` gives the course's own training rows, test rows and lasso folds.

# %%
train, test, folds = ms.datasets.liver_course_split()
course = {
    "logistic": ms.glm("disease ~ .", train),
    "lasso": ms.lasso("disease ~ .", train, folds=folds),
}
course["lasso"].show()

# %%
# | fig-alt: "Cross-validated deviance against the lasso's penalty. It is flat at small penalties, and rises beyond the chosen one."
course["lasso"].plot("cv")

# %% [markdown]
# The course's coefficients have the opposite signs, because it labels the patients as healthy and
# the healthy as patients. Here the event is disease, and higher bilirubin raises its odds.

# %%
tested = {name: ms.confusion(fit, test) for name, fit in course.items()}
tested["lasso"].show()

# %% [markdown]
# The lasso calls all but one of the test patients ill. Its accuracy is one patient better than
# calling them all ill.
#
# ## Validating the whole search
#
# `ms.compare` repeats each search, and the choice of the lasso's penalty, inside every fold. We add
# forward selection among logistic models, which suit a yes-or-no outcome better than least squares.

# %%
fits = {
    "logistic": ms.glm("disease ~ .", liver),
    "forward": ms.step("disease ~ .", liver),
    "lasso": ms.lasso("disease ~ .", liver),
}
comparison = ms.compare(fits, repeats=3)
comparison.show()

# %% [markdown]
# The forward model's intervals and p-values allow for the search that chose its terms, so they are
# wider than those that R prints for the same estimates.

# %%
fits["forward"].show()

# %% [markdown]
# ## Published, reproduced, validated

# %%
# | code-fold: true
# | code-summary: Code for the table
show_percentages(
    "Accuracy on the liver data",
    {
        "Published": {"logistic": 0.733, "lasso": 0.750},
        "Reproduced": {name: found.accuracy for name, found in tested.items()},
        "Validated": accuracies(comparison),
    },
)

# %%
# | fig-alt: "The validated accuracy of each of three models. Every interval holds the baseline's 71.5%."
comparison.plot("accuracy")

# %% [markdown]
# Both published figures are reproduced, but the lasso's lead does not survive validation: every
# model is within about a point of the baseline, which calls everyone ill. The models have still
# learnt something. Their AUCs show that they rank patients well above chance, and about equally
# well. With so many patients ill, accuracy at a threshold of one half cannot show this.
