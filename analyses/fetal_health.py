# %% [markdown]
# ---
# title: "Fetal health"
# subtitle: "A lucky split, and what balancing the classes really costs"
# ---
#
# The study (`gabrielestacio/projetoLAIS_fase2_ia` on GitHub) sorts cardiotocograms into normal,
# suspect and pathological by multinomial ridge regression. It reports its accuracy on one test
# set, and that undersampling the common classes loses much of it.

# %%
from typing import Any

import pandas as pd
from _figures import plot_splits, show_percentages
from imblearn.under_sampling import NearMiss
from sklearn.model_selection import train_test_split

import modelsel as ms

PUBLISHED_ACCURACY, PUBLISHED_LOSS = 0.916, 0.12  # the study says "about 12%"

# %% [markdown]
# ## The published model
#
# The study drops duplicate rows, a near-constant column and two that repeat `histogram_mean`. Its
# penalty, scikit-learn's `C=1`, is one over the number of rows on glmnet's scale. We borrow
# scikit-learn's splitter to get the very same test rows.

# %%
unused = ["severe_decelerations", "histogram_mode", "histogram_median"]
exams = ms.datasets.fetal_health().drop_duplicates().drop(columns=unused)


def ridge(rows: pd.DataFrame, *steps: Any) -> Any:
    return ms.lasso("fetal_health ~ .", rows, l1_ratio=0, lambdas=[1 / len(rows)], prepare=steps)


def on_one_split(rows: pd.DataFrame, seed: int = 42) -> Any:
    train, test = train_test_split(rows, test_size=0.3, random_state=seed)
    return ms.confusion(ridge(train), test)


reproduced = on_one_split(exams)
reproduced.show()

# %% [markdown]
# The accuracy is the study's. It owes much to the normal class: the model recognises only
# `{python} f"{reproduced.sensitivity['suspect']:.0%}"` of the suspect exams.
#
# ## Was the split lucky?

# %%
# | fig-alt: "The accuracies of 100 other splits centre near 89%. The published 91.6% lies beyond nearly all of them."
others = pd.Series([on_one_split(exams, seed).accuracy for seed in range(100, 200)])
plot_splits(others.to_frame("Ridge"), {"Ridge": PUBLISHED_ACCURACY})

# %%
plain = ms.confusion(ms.validate(ridge(exams)))
plain.show()

# %% [markdown]
# It was. Of `{python} len(others)` other splits,
# `{python} int((others >= reproduced.accuracy).sum())` did as well. Their mean,
# `{python} f"{others.mean():.1%}"`, agrees with cross-validation, which tests every row.
#
# ## What balancing costs
#
# The study undersamples with NearMiss and splits afterwards. That changes the test rows too: they
# are no longer mostly normal, so the two accuracies answer different questions. As a `prepare`
# step, the same sampler sees training rows only, and every model faces the same exams.

# %%
sampler = NearMiss()
sampler.fit_resample(exams.drop(columns="fetal_health"), exams["fetal_health"].cat.codes)
sampled_first = on_one_split(exams.iloc[sampler.sample_indices_])

steps = {"NearMiss": NearMiss(), "Class weights": ms.prep.balance("weights")}
judged = {"None": plain}
judged |= {name: ms.confusion(ms.validate(ridge(exams, step))) for name, step in steps.items()}

# %%
# | code-fold: true
# | code-summary: Code for the table
show_percentages(
    "Cross-validated accuracy and sensitivity, by balancing",
    {
        name: {"Accuracy": found.accuracy, "Balanced accuracy": found.balanced_accuracy}
        | dict(found.sensitivity.add_prefix("Sensitivity for "))
        for name, found in judged.items()
    },
)

# %% [markdown]
# Class weights trade a few points of accuracy for many more suspect and pathological exams found.
# NearMiss throws most of the rows away, and makes a worse trade.
#
# ## Published, reproduced, validated

# %%
# | code-fold: true
# | code-summary: Code for the table
accuracy_and_loss = {
    "Published": (PUBLISHED_ACCURACY, PUBLISHED_LOSS),
    "Reproduced": (reproduced.accuracy, reproduced.accuracy - sampled_first.accuracy),
    "Validated": (plain.accuracy, plain.accuracy - judged["NearMiss"].accuracy),
}
show_percentages("Fetal health", pd.DataFrame(accuracy_and_loss, ["Accuracy", "Lost to NearMiss"]))

# %% [markdown]
# Both figures can be reproduced, and both are too large: the first because of a kind test set,
# the second because it compares two different test sets.
