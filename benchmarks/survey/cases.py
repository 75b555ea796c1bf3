"""What the survey times: each case under the most rows that it is given."""

import contextlib
import io
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import modelsel as ms
from benchmarks.survey.inputs import Maker, saved
from modelsel.cli import main

SURVIVAL = "Surv(days, ended > 0)"
LEARNERS = ("knn", "tree", "forest", "boosting", "naive_bayes", "perceptron", "lda")
SAMPLING = {"weights": "w", "weight_type": "sampling"}


def png(drawn: Any) -> None:
    np.ravel(drawn)[0].figure.savefig(io.BytesIO(), format="png")
    plt.close("all")


def command(*words: str) -> None:
    """In this process, so without the imports that `benchmarks.waits` times."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        try:
            main(list(words))
        except SystemExit as ending:
            if ending.code:
                raise ms.ModelselError(f"Exit code {ending.code}.") from None


def printed(fitter: str, outcome: str, **options: Any) -> Maker:
    return lambda d, messy: str(getattr(ms, fitter)(f"{outcome} ~ {messy}", d, **options))


def grouped(fitter: str, formula: str, **options: Any) -> Maker:
    """The formula's {} is for the predictors."""
    return lambda d, plain, ward: str(getattr(ms, fitter)(formula.format(plain), d, **options))


def matched(fitter: str) -> Maker:
    return lambda d, plain: str(getattr(ms, fitter)(f"ill ~ {plain} + strata(match)", d))


def imputed(fitter: str, formula: str, **options: Any) -> Maker:
    return lambda d, gappy, impute: str(
        getattr(ms, fitter)(formula.format(gappy), d, prepare=impute, **options)
    )


def prepared(*steps: Any) -> Maker:
    return lambda d, gappy: ms.glm(f"ill ~ {gappy}", d, prepare=steps)


def learned(learner: str) -> Maker:
    return lambda d, plain: str(ms.learn(f"ill ~ {plain}", d, learner))


def run(name: str, outcome: str, *words: str) -> Maker:
    return lambda csv, messy: command(name, csv, f"{outcome} ~ {messy}", *words)


DATA: dict[str, Maker] = {
    "pandas.read_csv, for scale": lambda csv, columns: pd.read_csv(csv),
    "read": lambda csv, columns, levels: ms.read(csv),
    "describe": lambda d, columns, levels: str(ms.describe(d, "died")),
    "table_one": lambda d, columns, levels: str(ms.table_one(d, by="ill")),
    "split": lambda d: ms.split(d, stratify="died"),
    "lm": printed("lm", "score", weights="w", weight_type="precision"),
    "predict": lambda fixed, d: fixed.predict(d),
    "predict with intervals": lambda fixed, d: fixed.predict(d, interval="confidence"),
    "roc and plot": lambda d: png(ms.roc(d.ill, d.x1).plot()),
    "confusion and plot": lambda d: png(ms.confusion(d.ill, d.died).plot()),
    "calibration and plot": lambda d: png(ms.calibration(d.ill, d.age / 100).plot()),
    "decision_curve and plot": lambda fixed, d: png(ms.decision_curve(fixed, d).plot()),
    "validate on new data": lambda fixed, d: str(ms.validate(fixed, data=d)),
    "recalibrate": lambda fixed, d: str(ms.recalibrate(fixed, d, what="slope")),
    "published": lambda d: ms.published(
        "ill ~ age", {"(Intercept)": -1, "age": 0.01}, family="binomial"
    ).predict(d),
    "kaplan_meier and plot": lambda d, levels: png(ms.kaplan_meier(f"{SURVIVAL} ~ site", d).plot()),
    "modelsel describe": lambda csv, columns: command("describe", csv),
    "modelsel predict": lambda model, csv: command("predict", model, csv, "--out", "out.csv"),
}
MODELS: dict[str, Maker] = {
    "glm, logistic": printed("glm", "ill"),
    "glm, rare event": printed("glm", "died"),
    "glm, Firth": printed("glm", "died", firth=True),
    "glm, Poisson": printed("glm", "visits", family="poisson"),
    "glm, negative binomial": printed("glm", "visits", family="negative_binomial"),
    "glm, multinomial": printed("glm", "grade", family="multinomial"),
    "glm, ordinal": printed("glm", "grade", family="ordinal"),
    "glm, frequency weights": printed("glm", "ill", weights="w", weight_type="frequency"),
    "glm, sampling weights": printed("glm", "ill", **SAMPLING),
    "glm, clusters": grouped("glm", "ill ~ {}", cluster="ward"),
    "cox": printed("cox", SURVIVAL),
    "cox, strata": grouped("cox", SURVIVAL + " ~ {} + strata(ward)"),
    "cox, clusters": grouped("cox", SURVIVAL + " ~ {}", cluster="ward"),
    "mixed, linear": grouped("lm", "score ~ {} + (1 | ward)"),
    "mixed, linear slopes": grouped("lm", "score ~ {} + (1 + x1 | ward)"),
    "mixed, logistic": grouped("glm", "ill ~ {} + (1 | ward)"),
    "mixed, Poisson slopes": grouped("glm", "visits ~ {} + (1 + x1 | ward)", family="poisson"),
    "step, forward": printed("step", "ill"),
    "step, cox": printed("step", SURVIVAL),
    "subsets, linear": printed("subsets", "score"),
    "subsets, swap": printed("subsets", "ill", method="swap"),
    "lasso, linear": printed("lasso", "score"),
    "chow_liu and plot": lambda trees: png(trees.update().plot()),
    "prep.impute, median": prepared(ms.prep.impute("median")),
    "prep.discretize": prepared(ms.prep.discretize()),
    "prep.scale, prune, screen, pca": prepared(
        ms.prep.scale(), ms.prep.prune(), ms.prep.screen(5), ms.prep.pca(3)
    ),
    "prep.balance": prepared(ms.prep.balance()),
    "modelsel fit": run("fit", "ill"),
    "modelsel effects": run("effects", "ill", "sex", "age"),
    "modelsel means": run("means", "ill", "stage"),
    "modelsel subgroups": run("subgroups", "ill", "x2", "--by", "stage"),
    "modelsel proportional-odds": run("proportional-odds", "ended"),
    "modelsel kaplan-meier": lambda csv: command("kaplan-meier", csv, f"{SURVIVAL} ~ stage"),
}
VERBS: dict[str, Maker] = {
    "predict one row": lambda fit, d: fit.predict(d[:1]),
    "summary, glance, residuals": lambda fit: (fit.summary(), fit.glance(), fit.residuals()),
    "explain": lambda fit: fit.explain(),
    "influence": lambda fit: fit.influence(),
    "robust errors": lambda fit: fit.tidy(robust="HC3"),
    "statsmodels": lambda fit: fit.statsmodels,
    "anova": lambda fit: str(ms.anova(fit)),
    "anova, clusters": lambda clustered: str(ms.anova(clustered)),
    "anova, mixed": lambda mixed: str(ms.anova(mixed)),
    "vif": lambda fit: str(ms.vif(fit)),
    "effects": lambda fit: str(ms.effects(fit)),
    "effects, pairwise": lambda fit: str(ms.effects(fit, "site", compare="pairwise")),
    "effects, clusters": lambda clustered: str(ms.effects(clustered)),
    "effects, ordinal": lambda ordinal: str(ms.effects(ordinal)),
    "effects, mixed": lambda mixed_logistic: str(ms.effects(mixed_logistic)),
    "effects, cox": lambda hazards: str(ms.effects(hazards)),
    "means": lambda fit: str(ms.means(fit, "site", by="sex")),
    "subgroups": lambda fit: str(ms.subgroups(fit, "x2", by=["stage", "site"])),
    "proportional_odds": lambda ordinal: str(ms.proportional_odds(ordinal)),
    "proportional_hazards": lambda hazards: str(ms.proportional_hazards(hazards)),
    "predict, cox": lambda hazards, d: hazards.predict(d, interval="confidence"),
    "predict, competing risks": lambda competing, d: competing.predict(d),
    "predict, mixed": lambda mixed_logistic, d: mixed_logistic.predict(d),
    "table, saved five ways": lambda fit: [
        fit.table().save(f"table.{kind}") for kind in ("docx", "html", "tex", "md", "csv")
    ],
    "table with crude estimates": lambda fit: str(ms.table(fit, crude=True)),
    "plot forest": lambda fit: png(fit.plot()),
    "plot effect": lambda fit: png(fit.plot("effect", term="age")),
    "plot diagnostics": lambda linear: png(linear.plot("diagnostics")),
    "plot nomogram": lambda fit: png(fit.plot("nomogram")),
    "plot boundary": lambda d: png(ms.glm("ill ~ x1 + age", d).plot("boundary")),
    "plot correlations": lambda d, columns: png(ms.describe(d).plot()),
    "plot hazards": lambda hazards: png(ms.proportional_hazards(hazards).plot()),
    "save and load": lambda fit: ms.load(saved(fit)),
    "save and load, cox": lambda hazards: ms.load(saved(hazards)),
    "validate glm": lambda fit: str(ms.validate(fit)),
    "validate cox": lambda hazards: str(ms.validate(hazards)),
    "validate competing risks": lambda competing: str(ms.validate(competing)),
    "validate ordinal": lambda ordinal: str(ms.validate(ordinal)),
    "validate clusters": lambda clustered: str(ms.validate(clustered)),
    "validate mixed, linear": lambda mixed: str(ms.validate(mixed)),
    "plot validation": lambda checked: [png(checked.plot(k)) for k in ("roc", "calibration")],
}
REFITS: dict[str, Maker] = {
    "profile intervals": lambda fit: fit.tidy(ci="profile"),
    "glm, matched": matched("glm"),
    "imputed, logistic": imputed("glm", "ill ~ {}"),
    "imputed, cox": imputed("cox", SURVIVAL + " ~ {}"),
    "imputed, with a spline": imputed("glm", "ill ~ {} + ns(crp, 3) - crp"),
    "imputed, Firth": imputed("glm", "died ~ {}", firth=True),
    "imputed, step": imputed("step", "ill ~ {}"),
    "imputed, lasso": imputed("lasso", "ill ~ {}"),
    "anova, imputed": lambda pooled: str(ms.anova(pooled)),
    "effects, imputed": lambda pooled: str(ms.effects(pooled)),
    "predict, imputed": lambda pooled, d: pooled.predict(d),
    "save and load, imputed": lambda pooled: ms.load(saved(pooled)),
    "step, both ways, Poisson": printed("step", "visits", family="poisson", direction="both"),
    "step, negative binomial": printed("step", "visits", family="negative_binomial"),
    "step, backward, multinomial": printed(
        "step", "grade", family="multinomial", direction="backward"
    ),
    "step, ordinal": printed("step", "grade", family="ordinal"),
    "step, sampling weights": printed("step", "ill", **SAMPLING),
    "step, clusters": grouped("step", "ill ~ {}", cluster="ward"),
    "step, matched": matched("step"),
    "step, mixed linear": grouped("step", "score ~ {} + (1 | ward)"),
    "step, mixed logistic": grouped("step", "ill ~ {} + (1 | ward)"),
    "subsets, logistic": printed("subsets", "ill"),
    "subsets, cox": printed("subsets", SURVIVAL),
    "subsets, ordinal": printed("subsets", "grade", family="ordinal"),
    "subsets, mixed linear": grouped("subsets", "score ~ {} + (1 | ward)"),
    "lasso, rare event": printed("lasso", "died"),
    "lasso, whole terms": printed("lasso", "ill", whole_terms=True),
    "lasso, relaxed": printed("lasso", "ill", relax=True),
    "lasso, adaptive": printed("lasso", "ill", penalty="adaptive"),
    "lasso, MCP": printed("lasso", "ill", penalty="mcp"),
    "lasso, Poisson": printed("lasso", "visits", family="poisson"),
    "lasso, multinomial": printed("lasso", "grade", family="multinomial"),
    "lasso, ordinal": printed("lasso", "grade", family="ordinal"),
    "lasso, cox": printed("lasso", SURVIVAL),
    "lasso, matched": matched("lasso"),
    "lasso, refit": lambda lasso: str(lasso.refit()),
    "plot searches": lambda forward, best: (png(forward.plot()), png(best.plot())),
    "plot lasso": lambda lasso: (png(lasso.plot("cv")), png(lasso.plot("path"))),
    "prep.impute, neighbours": prepared(ms.prep.impute("knn")),
    "prep.balance, SMOTE": prepared(ms.prep.balance("smote")),
    **{f"learn and print {learner}": learned(learner) for learner in LEARNERS},
    "validate glm, bootstrap": lambda fit: str(ms.validate(fit, method="bootstrap")),
    "validate multinomial": lambda classes: str(ms.validate(classes)),
    "validate matched": lambda matched: str(ms.validate(matched)),
    "validate mixed, logistic": lambda mixed_logistic: str(ms.validate(mixed_logistic)),
    "validate imputed": lambda pooled: str(ms.validate(pooled)),
    "validate step": lambda forward: str(ms.validate(forward)),
    "validate subsets": lambda best: str(ms.validate(best)),
    "validate lasso": lambda lasso: str(ms.validate(lasso)),
    "validate forest": lambda forest: str(ms.validate(forest)),
    "validate chow_liu": lambda trees: str(ms.validate(trees)),
    "compare and plot": lambda fit, forward: png(ms.compare({"a": fit, "b": forward}).plot()),
    "learning_curve and plot": lambda fit: png(ms.learning_curve(fit).plot()),
    "bias_variance": lambda rows: ms.bias_variance(
        {k: f"y ~ poly(x, {k})" for k in (1, 3, 9)}, np.sin, np.linspace(0, 6, rows)
    ),
    "shrink": lambda fit: str(ms.shrink(fit)),
    "calculator": lambda fit: ms.calculator(fit, "risk.html"),
    "calculator, cox": lambda hazards: ms.calculator(hazards, "risk.html"),
    "report, HTML": lambda forward: ms.report(forward, "report.html"),
    "document": lambda fit: ms.document({"Model": fit.table()}, "results.docx"),
    "sample_size": lambda: str(ms.sample_size(parameters=20, prevalence=0.2, auc=0.75)),
    "pool": lambda d, plain, imputations: str(ms.pool([ms.glm(f"ill ~ {plain}", d)] * imputations)),
    "report, Word": lambda fit: ms.report(fit, "report.docx"),
    "report, cox": lambda hazards: ms.report(hazards, "report.html"),
    "modelsel select": run("select", "ill"),
    "modelsel compare": run("compare", "ill"),
    "wide: pandas.read_csv, for scale": lambda genes_csv: pd.read_csv(genes_csv),
    "wide: read": lambda genes_csv: ms.read(genes_csv),
    "wide: describe": lambda genes: str(ms.describe(genes)),
    "wide: nullable, screened": lambda nullable: str(
        ms.glm("ill ~ .", nullable, prepare=ms.prep.screen(5))
    ),
    "wide: lasso": lambda complete_genes: str(ms.lasso("ill ~ .", complete_genes)),
    "wide: swap": lambda complete_genes: str(
        ms.subsets("ill ~ .", complete_genes, method="swap", criterion="ebic")
    ),
}
CASES = {1_000_000: DATA, 100_000: MODELS | VERBS, 10_000: REFITS}
# The cases that docs/performance.md shows.
IN_MANUAL = (
    *("describe", "table_one", "predict", "modelsel predict", "glm, logistic", "glm, ordinal"),
    *("cox", "mixed, logistic", "step, forward", "effects", "validate glm", "imputed, logistic"),
    *("subsets, cox", "lasso, ordinal", "validate step", "validate lasso", "validate forest"),
    "report, HTML",
)
