"""One fit of every kind, for the tests that all of them must pass."""

from dataclasses import replace
from functools import cache

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import modelsel as ms
from tests.support import dataset

prep = ms.prep
BINARY = "AHD ~ Age + Sex + ChestPain + MaxHR + Ca"
CLASSES = "Slope ~ Age + Oldpeak + ExAng"
ORDERED = "Ca ~ Age + Sex + Thal + RestBP"
MATCHED = "AHD ~ Sex + ChestPain + MaxHR + Fbs + strata(Age)"
TRANSFORMS = (
    "MaxHR ~ poly(Age, 2) + ns(Chol, df = 2) + scale(RestBP) + cut(Oldpeak, 2) + "
    "I(Ca > mean(Ca)) * Sex + as.numeric(Slope)"
)
SPLINES_AND_CONTRASTS = (
    "MaxHR ~ rms::rcs(Age, 3) + lsp(Chol, 250) + C(Slope, sum) + C(Thal, Poly([0, 1, 4])) + "
    "te(cr(RestBP, 3), cc(Oldpeak, 3), constraints = 'center') + cut(Ca, 2, labels = FALSE)"
)

ANY_END, CAUSES = "Surv(days, status != 'censored')", "Surv(days, status)"
SURVIVAL = {"data": "cirrhosis", "subset": "age > 55"}
DEATH = {**SURVIVAL, "event": "death"}

SAMPLED = {"weights": "Chol", "weight_type": "sampling"}
IMPUTED = {"data": "hepatitis", "prepare": [prep.impute(m=5)]}


def lasso_refit(*arguments, **options):
    return ms.lasso(*arguments, **options).refit()


def three_terms(*arguments, **options):
    return ms.subsets(*arguments, **options).at(3)


def shrunk(*arguments, **options):
    return ms.shrink(ms.step(*arguments, **options), method="bootstrap")


def recalibrated(formula, data, **options):
    earlier = replace(ms.glm(formula, data[::2], **options), study=None)  # as if from its file
    return ms.recalibrate(earlier, data, what="slope")


# Each is (function, formula, options), on the heart data unless the options name other data.
SAVABLE = {
    "lm": (ms.lm, TRANSFORMS, {"weights": "Age", "weight_type": "precision"}),
    "logistic": (ms.glm, BINARY, {}),
    "firth": (ms.glm, "AHD ~ Age + RestECG", {"firth": True}),
    "separated": (ms.glm, "AHD ~ Age + I(Oldpeak > 4.3) + I(2 * Age)", {}),
    "trials": (ms.glm, "cbind(ncases, ncontrols) ~ alcgp", {"data": "datasets/esoph"}),
    "counts": (ms.glm, "Ca ~ Sex + offset(log(Age))", {"family": "negative_binomial"}),
    "gamma": (ms.glm, "Chol ~ Age + Sex", {"family": "gamma"}),
    "multinomial": (ms.glm, CLASSES, {}),
    "step": (
        ms.step,
        BINARY,
        {"prepare": [prep.impute("median"), prep.scale(), prep.balance("weights")]},
    ),
    "subsets": (ms.subsets, BINARY, {"prepare": [prep.prune(), prep.screen(4)]}),
    "components": (ms.glm, BINARY, {"prepare": [prep.pca(2)]}),
    "lasso": (ms.lasso, BINARY, {"lambdas": [0.1, 0.03, 0.01], "folds": 3, "relax": True}),
    "lasso_classes": (ms.lasso, CLASSES, {"lambdas": [0.02]}),
    "chow_liu": (ms.chow_liu, BINARY, {"prepare": [prep.discretize(3)]}),
    "dates": (ms.glm, "AHD ~ Age + seen + waited", {"data": "dated"}),
    "poisson": (ms.glm, "Chol ~ Sex * Age + ns(MaxHR, 2)", {"family": "poisson"}),
    "quasi": (ms.step, "Ca ~ Age + Thal + Fbs", {"family": "quasipoisson", "criterion": "cp"}),
    "risk_ratio": (ms.glm, "AHD ~ Sex + ChestPain", {"family": "poisson"}),
    "linear_risk": (ms.lm, "AHD ~ 0 + Thal + Age", {}),
    "probit": (ms.glm, "ChestPain ~ Age * Thal", {"link": "probit", "event": "typical"}),
    "step_classes": (ms.step, "Thal ~ Sex + ChestPain + Age", {"prepare": [prep.balance()]}),
    "step_stopped": (ms.step, "MaxHR ~ Age + Chol + RestBP + Oldpeak + Sex + Ca", {"data": "few"}),
    "subsets_cv": (ms.subsets, "MaxHR ~ Age + Slope + Sex", {"criterion": "cv"}),
    "lasso_counts": (ms.lasso, "Ca ~ Age + Thal", {"family": "poisson", "lambdas": [0.1, 0.01]}),
    "lasso_balanced": (ms.lasso, BINARY, {"lambdas": [0.03], "prepare": [prep.balance("smote")]}),
}
# Kinds that the model file's first version cannot hold.
SINCE_VERSION_2 = {
    "clustered": (ms.glm, BINARY, {"cluster": "RestBP", "subset": "Age > 35"}),
    "sampled": (ms.step, "MaxHR ~ Age * Sex + Thal", {**SAMPLED, "keep": "Age:Sex"}),
    "counted": (ms.subsets, CLASSES, {"weights": "Ca", "weight_type": "frequency"}),
    "robust": (ms.lm, "MaxHR ~ Age + Slope", {"robust": "HC3"}),
    "splines_and_contrasts": (ms.lm, SPLINES_AND_CONTRASTS, {}),
    "labelled": (ms.lm, "MaxHR ~ as.numeric(dose) + I(dose > 'None')", {"data": "labelled"}),
    "empty_cell": (ms.lm, "MaxHR ~ RestECG * ChestPain", {}),
    "curves": (ms.step, "AHD ~ ns(MaxHR, 3) + pmin(Ca, 1) + Sex + Chol", {}),
    "imputed": (ms.step, "died ~ log(bilirubin) + albumin * ascites + protime", IMPUTED),
    "imputed_lasso": (ms.lasso, "died ~ age + albumin + ascites", {**IMPUTED, "lambdas": [0.03]}),
    "filled_once": (ms.glm, "died ~ age + protime", {**IMPUTED, "prepare": [prep.impute("mean")]}),
    "ordinal": (ms.glm, ORDERED, {"family": "ordinal"}),
    "ordinal_step": (ms.step, ORDERED, {"family": "ordinal", "link": "probit"}),
    "ordinal_lasso": (ms.lasso, ORDERED, {"family": "ordinal", "lambdas": [0.1, 0.02]}),
    "matched": (ms.step, MATCHED, {}),
    "matched_lasso": (ms.lasso, MATCHED, {"lambdas": [0.1, 0.02]}),
    "cox": (ms.cox, f"{ANY_END} ~ age + sex + ns(albumin, 2) + strata(edema > 0)", SURVIVAL),
    "cox_step": (ms.step, f"{CAUSES} ~ age + sex + log(bilirubin) + platelets", DEATH),
    "cox_lasso": (ms.lasso, f"{CAUSES} ~ age + sex + albumin", {**DEATH, "lambdas": [0.1, 0.02]}),
    "swap": (ms.subsets, BINARY, {"method": "swap", "criterion": "ebic"}),
    "sized": (three_terms, "MaxHR ~ .", {"criterion": "aicc"}),
    "mcp": (ms.lasso, BINARY, {"penalty": "mcp", "lambdas": [0.1, 0.03], "folds": 3}),
    "adaptive": (ms.lasso, BINARY, {"penalty": "adaptive", "lambdas": [0.03], "folds": 3}),
    "adaptive_refit": (lasso_refit, "MaxHR ~ Age + Sex + Ca", {"penalty": "adaptive", "folds": 3}),
    "random_slopes": (ms.lm, "Reaction ~ Days + (Days | Subject)", {"data": "lme4/sleepstudy"}),
    "random_search": (ms.step, "AHD ~ Sex + ChestPain + Fbs + (1 | Ca)", {}),
    "shrunk": (shrunk, "AHD ~ Sex + MaxHR", {}),
    "recalibrated": (recalibrated, f"{BINARY} + log(Chol)", {"prepare": [prep.impute("median")]}),
    "refit": (lasso_refit, "disease ~ . - Gender", {"data": "liver", "lambdas": [0.06]}),
}
# A new fit of these has other draws, if the way of drawing has changed at all.
DRAWN = ("imputed", "imputed_lasso")
IN_VERSION_1 = list(SAVABLE)
SAVABLE |= SINCE_VERSION_2
FOREIGN = {
    **{
        name: (ms.learn, BINARY, {"learner": name})
        for name in ("knn", "tree", "naive_bayes", "perceptron", "lda")
    },
    "forest": (ms.learn, CLASSES, {"learner": "forest", "options": {"n_estimators": 5}}),
    "boosting": (
        ms.learn,
        "MaxHR ~ Age + Sex",
        {"learner": "boosting", "options": {"max_iter": 5}},
    ),
    "estimator": (ms.learn, BINARY, {"learner": LogisticRegression(max_iter=500)}),
    "tree_balanced": (ms.learn, BINARY, {"learner": "tree", "prepare": [prep.balance()]}),
    "neighbours": (ms.glm, BINARY, {"prepare": [prep.impute("knn")]}),
    "transformer": (ms.glm, BINARY, {"prepare": [StandardScaler()]}),
}
KINDS = SAVABLE | FOREIGN


def data_of(kind):
    name = KINDS[kind][2].get("data", "heart")
    if name == "dated":
        heart = dataset("heart")
        seen = pd.to_datetime(heart["Chol"] + 18_000, unit="D")
        return heart.assign(seen=seen, waited=pd.to_timedelta(heart["RestBP"], unit="D"))
    if name == "labelled":
        heart, doses = dataset("heart"), {"None": 0, "Low": 10, "High": 50}
        heart["dose"] = pd.Categorical.from_codes(
            heart["Slope"].cat.codes, list(doses), ordered=True
        )
        heart.attrs["value_labels"] = {"dose": doses}  # as a Stata or SPSS file leaves them
        return heart
    return dataset("heart")[:6] if name == "few" else dataset(name)


def said(fit, new=None):
    """Its predictions or, from matched sets, which give none, the log odds."""
    return fit.predict(new, type="link" if fit.cohort.n_sets else "response")


@cache
def fit_of(kind):
    function, formula, options = KINDS[kind]
    return function(formula, **options | {"data": data_of(kind)})


def saved(fit, path):
    """With any groups' own effects, so that the file predicts as the fit does."""
    return ms.save(fit, path, random_effects=bool(fit.model.mixed))
