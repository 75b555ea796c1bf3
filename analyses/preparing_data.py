# %% [markdown]
# ---
# title: "Preparing data"
# subtitle: "Each step inside the validation, and the leak when one is not"
# ---
#
# The study is a set of notes on preparing data for a classifier. It publishes no figures, so this
# page tries its advice. Every step goes in `prepare=`, where validation learns it again from each
# fold's training rows.

# %%
import numpy as np
import pandas as pd
from _figures import show_percentages
from faraway.datasets import pima
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

import modelsel as ms

liver = ms.datasets.liver().dropna()

# %% [markdown]
# ## Types
#
# Look first. `ms.describe` tells numbers from categories, and points out what would trouble a
# model. A formula then codes the categories by itself.

# %%
overview = ms.describe(liver, "disease")
overview.show()

# %%
# | fig-alt: "A heat map of correlations. The two bilirubins, the two aminotransferases, and albumin and total protein each correlate at about 0.8 or more."
overview.plot()

# %% [markdown]
# ## Redundancy and dimension reduction
#
# Duplicate rows go first, or one copy could be tested on a model that was trained on the other.
# Columns repeat each other too: the two bilirubins, the two aminotransferases, and albumin and
# total protein. We can drop one of each pair, keep the terms that say most about the outcome, or
# replace the columns by principal components.

# %%
liver = liver.drop_duplicates()
reductions = {
    "all terms": [],
    "pruned": [ms.prep.prune(correlation=0.75)],
    "best 4 terms": [ms.prep.screen(4)],
    "4 components": [ms.prep.pca(4)],
}
reduced = {name: ms.glm("disease ~ .", liver, prepare=x) for name, x in reductions.items()}
ms.compare(reduced, repeats=3).show()

# %% [markdown]
# None clearly improves on the full model. With many more rows than columns, reduction buys a
# shorter model and not a better one.
#
# ## Sampling
#
# A sample of the rows is enough if more rows would add little. The learning curve shows where that
# happens.

# %%
curve = ms.learning_curve(reduced["all terms"])
curve.show()

# %%
# | fig-alt: "As the training rows grow, the AUC on them falls and the AUC on held-out rows rises, until they nearly meet."
curve.plot()

# %% [markdown]
# ## Imbalance
#
# Most of these people have liver disease, so a plain model calls most of the healthy ill too.

# %%
balancings = {"none": []} | {how: [ms.prep.balance(how)] for how in ("over", "under", "weights")}
balanced = {name: ms.glm("disease ~ .", liver, prepare=x) for name, x in balancings.items()}
held_out = ms.compare(balanced, repeats=3).validations

# %%
# | code-fold: true
# | code-summary: Code for the table
rates = {}
for name, validation in held_out.items():
    found = ms.confusion(validation)
    rates[name] = {
        "Accuracy": found.accuracy,
        "Sensitivity": found.sensitivity,
        "Specificity": found.specificity,
        "AUC": ms.roc(validation).auc,
    }
show_percentages("Liver disease, cross-validated, by balancing", rates)

# %% [markdown]
# Balancing trades sensitivity for specificity and leaves the AUC about where it was: it moves the
# threshold, and ranks patients no better. The notes hold that a model no more accurate than the
# commonest class (`{python} f"{found.baseline:.0%}"` here) has learnt nothing. The balanced models
# are below that mark, with an AUC far above one half.
#
# ## Missing values and scaling
#
# In the Pima data, five columns use an impossible 0 for "not measured". (We read them from the
# `faraway` package, because their licence is too unclear to bundle.) Nearest neighbours need those
# gaps filled. They also need a common scale, or the column with the largest numbers decides who is
# near. The `"knn"` preset always scales, so we use the bare estimator to see the difference.

# %%
women = pima.load().rename(columns={"diabetes": "pedigree", "test": "diabetes"})
gappy = ["glucose", "diastolic", "triceps", "insulin", "bmi"]
women[gappy] = women[gappy].replace(0, np.nan)

scalings = {
    "unscaled": [ms.prep.impute()],
    "standardised": [ms.prep.impute(), ms.prep.scale()],
    "from 0 to 1": [ms.prep.impute(), ms.prep.scale("range")],
}
knn = KNeighborsClassifier(n_neighbors=15)
scaled = {name: ms.learn("diabetes ~ .", women, knn, prepare=x) for name, x in scalings.items()}
ms.compare(scaled, repeats=3).show()

# %% [markdown]
# Imputing keeps all `{python} len(women)` women, of whom only `{python} len(women.dropna())` have
# complete records. Scaling may help a little, and which kind hardly matters.
#
# ## The leak
#
# The notes suggest filling each gap with the median of the patient's own class. modelsel has no
# such step, so we do it by hand. As a control we also shuffle the outcome, after which no model can
# truly beat always predicting the commonest class.


# %%
def accuracies(rows: pd.DataFrame) -> dict[str, float]:
    by_class = rows.fillna(rows.groupby("diabetes").transform("median"))
    forest = RandomForestClassifier(n_estimators=30)
    leaky = ms.learn("diabetes ~ .", by_class, forest)
    honest = ms.learn("diabetes ~ .", rows, forest, prepare=[ms.prep.impute()])
    leaky, honest = (ms.confusion(ms.validate(fit, repeats=1)) for fit in (leaky, honest))
    return {
        "By class, beforehand": leaky.accuracy,
        "Inside each fold": honest.accuracy,
        "Commonest class": honest.baseline,
    }


shuffled = women.assign(diabetes=np.random.default_rng(0).permutation(women["diabetes"]))
leak = {"Real outcome": accuracies(women), "Shuffled outcome": accuracies(shuffled)}
show_percentages("Cross-validated accuracy of a forest, by how the gaps were filled", leak)

# %% [markdown]
# Filling by class seems to add many points of accuracy, and even predicts pure noise. Each class
# got its own filler, so the forest reads the outcome back from it. Cross-validation cannot notice,
# because the held-out rows were filled the same way. A new patient's class is unknown, so only the
# figure from imputing inside each fold says how the forest would do in a clinic.
