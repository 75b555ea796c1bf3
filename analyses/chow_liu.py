# %% [markdown]
# ---
# title: "The Chow-Liu classifier"
# subtitle: "A miscounted level, and a breast cancer result that is not about cancer"
# ---
#
# The study (`miguelrfernandes/amc` on GitHub) learns a tree of dependences among the predictors for
# each class, and classifies by Bayes' rule. It reports leave-one-out accuracy on four files of
# grouped values.
#
# Three of them can be rebuilt from public data. The thyroid file is in no package that we know of,
# so it is left out. The diabetes file is the Pima data, which we read from the `faraway` package
# because its licence is too unclear to bundle.

# %%
import numpy as np
import pandas as pd
from _figures import show_percentages
from faraway.datasets import pima

import modelsel as ms

PUBLISHED = {"Breast cancer: mitoses": 556 / 683, "Diabetes": 590 / 768, "Hepatitis": 73 / 80}

# %% [markdown]
# ## The study's files
#
# These cuts turn the raw values into the study's groups. A column with no cuts becomes a constant,
# which the model leaves out.

# %%
# | code-fold: true
# | code-summary: The cuts, and the four tasks
# fmt: off
LUMP_CUTS = {
    "clump_thickness": [4.5, 6.5], "cell_size": [1.5, 2.5, 4.5], "cell_shape": [2.5, 4.5],
    "adhesion": [3.5], "epithelial_size": [2.5], "bare_nuclei": [1.5, 4.5], "chromatin": [2.5],
    "nucleoli": [2.5],
}
PIMA_CUTS = {
    "pregnant": [6.5], "glucose": [99.5, 127.5, 154.5], "diastolic": [69], "bmi": [27.85],
    "triceps": [7.5, 23.5, 31.5], "insulin": [14.5, 121], "diabetes": [0.5275], "age": [28.5],
}
HEPATITIS_CUTS = {
    "bilirubin": [1.65], "albumin": [2.65, 3.85], "protime": [44],
    "age": [], "alk_phosphate": [], "sgot": [],
}
# fmt: on


def grouped(rows: pd.DataFrame, cuts: dict) -> pd.DataFrame:
    return rows.assign(**{name: np.digitize(rows[name], at) for name, at in cuts.items()})


lumps = ms.datasets.breast_cancer().dropna().assign(mitoses=lambda rows: rows["mitoses"] > 1)
tasks = {
    "Breast cancer: mitoses": ("mitoses ~ diagnosis + .", lumps, LUMP_CUTS),
    "Diabetes": ("test ~ .", pima.load(), PIMA_CUTS),
    "Hepatitis": ("died ~ .", ms.datasets.hepatitis().dropna(), HEPATITIS_CUTS),
    "Breast cancer: diagnosis": ("diagnosis ~ .", lumps, LUMP_CUTS),
}

# %% [markdown]
# ## Published, reproduced, validated
#
# The study does not say how it chose its cuts. If it looked at the outcome, leaving one row out
# does not undo that. So beside its recipe we run 10-fold cross-validation from the raw values,
# cut at the quartiles of each fold's training rows. Scores of 1 to 10 are left as they are.


# %%
def judge(formula: str, rows: pd.DataFrame, cuts: dict) -> dict[str, float]:
    as_published = ms.chow_liu(formula, grouped(rows, cuts), pseudocount=0.2)
    reproduced = ms.confusion(ms.validate(as_published, method="loo"))
    from_raw = ms.chow_liu(formula, rows, pseudocount=0.2, prepare=[ms.prep.discretize()])
    return {
        "Reproduced": reproduced.accuracy,
        "Validated": ms.confusion(ms.validate(from_raw)).accuracy,
        "Commonest class": reproduced.baseline,
    }


ours = pd.DataFrame([judge(*task) for task in tasks.values()], list(tasks))
show_percentages("Accuracy of the Chow-Liu classifier", {"Published": PUBLISHED, **ours})

# %% [markdown]
# **Our counts are within one patient of the study's.** When it smooths a probability, the study
# takes a predictor's largest code for its number of levels. Codes start at 0, so that is one too
# few, and its probabilities add up to more than 1. modelsel counts the levels.
#
# **Without the study's cuts, accuracy is lower on every file.** That is what we would see if the
# outcome had guided them. It is no proof: finer groups and smaller training sets cost accuracy too.
#
# **The breast cancer figure does not measure diagnosis.** The study predicts each file's last
# column, which here says whether the mitosis score is above 1, and it does no better than always
# answering no. The diagnosis is the file's first column, and the classifier predicts that well.
#
# ## The trees for the diagnosis

# %%
trees = ms.chow_liu("diagnosis ~ .", grouped(lumps, LUMP_CUTS), pseudocount=0.2)
trees.show()

# %%
# | fig-alt: "A tree of dependence among the nine cytology scores for benign lumps, and another for malignant ones."
trees.plot()
