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
from faraway.datasets import pima
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Perceptron
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier

import modelsel as ms

PUBLISHED = {"naive Bayes": 65.7, "kNN": 74.0, "tree": 68.1, "perceptron": 65.4, "forest": 73.6}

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


splits = 100 * pd.DataFrame(map(on_one_split, range(40)))
wins = splits.idxmax(axis="columns").value_counts()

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
validated = comparison.tidy().query("metric == 'accuracy'").set_index("model")["estimate"]
figures = pd.DataFrame(
    {
        "Published": pd.Series(PUBLISHED),
        "Reproduced (mean)": splits.mean(),
        "SD over splits": splits.std(),
        "Validated": 100 * validated,
    }
).sort_values("Validated", ascending=False)
ms.Table.from_frame(figures, title="Accuracy on the Pima data (%)", digits=1).show()

# %% [markdown]
# The luck of a split explains the differences. Naive Bayes had the most, at about two standard
# deviations above its mean, and the other four are much closer. That luck is far larger than the
# gap by which kNN won, which was a single patient.
#
# Like the study, this page takes impossible zeros, such as an insulin of 0, for measurements.
# `preparing_data.py` treats them as missing.
