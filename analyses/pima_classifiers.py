# %% [markdown]
# ---
# title: "Five classifiers on the Pima data"
# subtitle: "One split cannot rank models"
# ---
#
# The study (`mariaclaraabreu/tests-with-classification-algorithms` on GitHub) predicts diabetes
# with five classifiers, tests each on its own random third of the rows, and finds nearest
# neighbours best.
#
# modelsel does not bundle these data: the UCI repository withdrew them, their licence is unclear,
# and the participants' consent to this use is disputed. The `faraway` package has a copy.

# %%
import pandas as pd
from _figures import accuracies, plot_splits, show_percentages
from faraway.datasets import pima
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Perceptron
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier

import modelsel as ms

PUBLISHED = {"naive Bayes": 0.657, "kNN": 0.74, "tree": 0.681, "perceptron": 0.654, "forest": 0.736}

women = pima.load().rename(columns={"diabetes": "pedigree", "test": "diabetes"})

# %% [markdown]
# ## The study's recipe, many times
#
# The study leaves the predictors unscaled and takes the defaults of its day, so we pass
# scikit-learn's estimators, which `ms.learn` uses as they are. Its splits had no seed and cannot be
# recovered. What can be checked is whether its figures are typical of its recipe.

# %%
learners = {
    "naive Bayes": MultinomialNB(),
    "kNN": KNeighborsClassifier(),
    "tree": "tree",
    "perceptron": Perceptron(),
    "forest": RandomForestClassifier(n_estimators=10),
}


def five_fits(rows: pd.DataFrame) -> dict:
    return {name: ms.learn("diabetes ~ .", rows, learner) for name, learner in learners.items()}


def on_one_split(seed: int) -> dict[str, float]:
    train, test = ms.split(women, test=0.33, seed=seed)
    return {name: ms.confusion(fit, test).accuracy for name, fit in five_fits(train).items()}


splits = pd.DataFrame(map(on_one_split, range(40)))
wins = splits.idxmax(axis="columns").value_counts()

# %%
# | fig-alt: "Each classifier's accuracy on 40 splits, spread over several points. Each published figure lies among them, except that of naive Bayes, which is just above."
plot_splits(splits, PUBLISHED)

# %% [markdown]
# The winner depends on the split. Over `{python} len(splits)` splits, the forest came first
# `{python} int(wins["forest"])` times and kNN `{python} int(wins["kNN"])` times.
#
# ## All models on the same splits
#
# `ms.compare` tests every model on the same rows, and gives the gaps between them an interval.
# We add the model that the study did not try: logistic regression.

# %%
fits = five_fits(women) | {"logistic": ms.glm("diabetes ~ .", women)}
comparison = ms.compare(fits)
comparison.show()

# %%
# | fig-alt: "Validated accuracy with intervals. Logistic regression leads, and naive Bayes and the perceptron fall below the baseline."
comparison.plot("accuracy")

# %% [markdown]
# Logistic regression leads all five, and its coefficients can be read. Naive Bayes and the
# perceptron are less accurate than saying that nobody has diabetes. That is the recipe's fault:
# multinomial naive Bayes is meant for counts, and a perceptron needs scaled predictors. The presets
# of `ms.learn` see to both.

# %%
presets = {name: ms.learn("diabetes ~ .", women, name) for name in ("naive_bayes", "perceptron")}
ms.compare(presets, repeats=5).show()

# %% [markdown]
# ## Published, reproduced, validated

# %%
# | code-fold: true
# | code-summary: Code for the table
show_percentages(
    "Accuracy on the Pima data",
    {
        "Published": PUBLISHED,
        "Reproduced (mean)": splits.mean(),
        "SD over splits": splits.std(),
        "Validated": accuracies(comparison),
    },
)

# %% [markdown]
# The luck of a split explains the differences. Naive Bayes had the most, at about two standard
# deviations above its mean, and the other four are much closer. That luck is far larger than the
# gap by which kNN won, which was a single patient.
#
# Like the study, this page takes impossible zeros, such as an insulin of 0, for measurements.
# `preparing_data.py` treats them as missing.
