"""Everything that each kind of fit says, held still while the package is rearranged.

The text is this machine's own output, digit for digit. FREEZE=1 writes it again.
"""

import hashlib
import html
import os
import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import modelsel as ms
from modelsel.cli import main
from tests.kinds import KINDS, data_of

prep = ms.prep
HEART = ms.datasets.heart()
WIDER = HEART.assign(
    id=[f"P{at // 2}" for at in range(len(HEART))],
    share=HEART["Age"] / 100,
    hundred=100,
    part=HEART["Age"] / 50,
    ill=(HEART["AHD"] == "Yes").astype(int),
    zero=HEART["Ca"] * (HEART["Thal"] != "fixed"),
)
MORE = {
    "identifier": (ms.step, "MaxHR ~ Age + id", {}),
    "identifier_kept": (ms.glm, "AHD ~ Age + id", {"data": WIDER[:40]}),
    "shares": (ms.glm, "share ~ Sex + Thal", {"family": "binomial", "weights": "hundred"}),
    "quasi_shares": (ms.glm, "share ~ Thal * Sex", {"family": "quasibinomial"}),
    "rounded": (ms.glm, "AHD ~ Thal + Age", {"weights": "part"}),
    "zero_one": (ms.lm, "ill ~ Age + MaxHR", {}),
    "log_binomial": (ms.glm, "AHD ~ Sex", {"link": "log"}),
    "risk_difference": (ms.glm, "AHD ~ Sex", {"link": "identity"}),
    "rate": (ms.glm, "AHD ~ Sex + offset(log(Age))", {"family": "poisson"}),
    "zero_counts": (ms.glm, "zero ~ Thal", {"family": "poisson"}),
    "root": (ms.glm, "Chol ~ Age", {"family": "poisson", "link": "sqrt"}),
    "log_gaussian": (ms.glm, "Chol ~ Age + Thal", {"family": "gaussian", "link": "log"}),
    "inverse": (ms.glm, "Chol ~ Age", {"family": "inverse_gaussian"}),
    "two_of_many": (ms.glm, "AHD ~ Age + Thal", {"family": "multinomial"}),
    "classes_curved": (ms.glm, "Thal ~ 0 + ChestPain + poly(Age, 2)", {"weights": "Age"}),
    "classes_apart": (ms.glm, "RestECG ~ Sex + Thal", {"family": "multinomial"}),
    "firth_wide": (ms.glm, "AHD ~ Thal * Age", {"firth": True}),
    "empty": (ms.glm, "AHD ~ 1", {}),
    "exact": (ms.lm, "MaxHR ~ Age + Chol", {"data": WIDER[:3]}),
    "uncorrected": (ms.glm, "Fbs ~ Thal + Age", {"prepare": [prep.balance(correct=False)]}),
    "theta": (ms.subsets, "Chol ~ Age + Sex", {"family": "negative_binomial", "criterion": "cv"}),
    "unnested": (ms.step, "MaxHR ~ Thal:Sex + Age + Slope:Age", {"direction": "backward"}),
    "lasso_lm": (ms.lasso, "MaxHR ~ ns(Age, 2) + Thal * Sex", {"l1_ratio": 0.5, "folds": 3}),
    "lasso_trials": (ms.lasso, "cbind(Age, Chol) ~ Sex + Fbs", {"measure": "auc", "folds": 3}),
    "lasso_three": (
        ms.lasso,
        "Thal ~ Age + MaxHR",
        {"measure": "class", "lambdas": [0.1, 0.01], "folds": 3, "prepare": [prep.balance()]},
    ),
    "chow_liu_classes": (ms.chow_liu, "Thal ~ Sex + Fbs", {"prepare": [prep.balance("smote")]}),
    "knn_balanced": (ms.learn, "Thal ~ Age + MaxHR", {"learner": "knn", "prepare": prep.balance()}),
}


def digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def drawn(drawing, *_, **__):
    figure = drawing.get_figure(root=True)
    texts = [each.get_text() for each in figure.findobj(plt.Text)]
    points = []
    for axes in figure.axes:
        points += [line.get_xydata() for line in axes.lines]
        for each in axes.collections:
            points += [each.get_offsets(), *(path.vertices for path in each.get_paths())]
    plt.close(figure)
    numbers = " ".join(f"{x:.9g}" for each in points for x in np.ravel(each).tolist())
    return f"{[text for text in texts if text]} {digest(numbers.encode())}"


def written(value):
    if isinstance(value, pd.DataFrame | pd.Series):
        text = value.to_csv()
        return text if len(text) < 3000 else f"{text[:200]} {digest(text.encode())}"
    return str(value)


def verbs(fit, data, folder, capsys):
    def checked(**options):
        return ms.validate(fit, **options or {"folds": 3, "repeats": 1}, n_jobs=1)

    def report(of, **options):
        page = ms.report(of, folder / "r.html", **options).read_text(encoding="utf-8")
        page = page.partition("<body>")[2].partition("This report was made")[0]
        page = re.sub(r'<img alt="([^"]*)"[^>]*base64,([^"]*)">', r"\1 \2", page)
        return re.sub(r"\s*\n\s*", "\n", html.unescape(re.sub("<[^>]*>", "", page)))

    def loaded():
        return ms.load(folder / "m.json")

    def command():
        capsys.readouterr()
        data[:5].to_csv(folder / "d.csv", index=False)
        with pytest.raises(SystemExit):
            main(["predict", str(folder / "m.json"), str(folder / "d.csv")])
        return "".join(capsys.readouterr()).replace(str(folder), "")

    yield "save", lambda: digest(ms.save(fit, folder / "m.json").read_bytes())
    yield "print", lambda: fit
    yield "notes", lambda: fit.notes
    for name in ("coef", "coef_path", "path", "aic"):
        if hasattr(type(fit), name):
            yield name, lambda name=name: getattr(fit, name)
    for name in ("tidy", "summary", "explain", "glance", "residuals", "path_table"):
        if hasattr(fit, name):
            yield name, getattr(fit, name)
    for kind in ("response", "link", "class"):
        yield kind, lambda kind=kind: fit.predict(data, type=kind)
    if hasattr(fit, "glance"):
        for each in ({"ci": "profile"}, {"robust": "HC3"}, {"cluster": np.arange(len(data)) % 9}):
            yield f"tidy {[*each]}", lambda each=each: fit.tidy(level=0.9, **each).round(10)
            yield f"table {[*each]}", lambda each=each: fit.table(**each)
        for each in ("confidence", "prediction"):
            yield each, lambda each=each: fit.predict(data[:9], interval=each).round(9)
        for each in ("pearson", "working", "deviance"):
            yield each, lambda each=each: fit.residuals(each)
        yield "statsmodels", lambda: fit.statsmodels.params.round(9)
    yield "anova", lambda: ms.anova(fit)
    yield "vif", lambda: ms.vif(fit)
    yield "ms.table", lambda: (both := ms.table(fit, crude=True), both.tidy().to_csv())
    yield "plot", lambda: drawn(fit.plot())
    for kind in ("path", "forest", "effect", "diagnostics", "boundary"):
        yield kind, lambda kind=kind: drawn(fit.plot(kind))
    for judge in (ms.roc, ms.confusion, ms.calibration, ms.decision_curve):
        yield judge.__name__, lambda judge=judge: judge(fit, data[::2])
    yield "bootstrap", lambda: (v := checked(method="bootstrap", resamples=4), v.stability)
    yield "compare", lambda: ms.compare({"a": fit, "b": fit}, folds=2, repeats=1, n_jobs=1)
    yield "report", lambda: report(fit, validation=len(data) < 50 or checked())
    if (folder / "m.json").exists():
        yield "loaded", lambda: report(m := loaded(), validation=ms.validate(m, data=data))
        yield "command", command


@pytest.mark.parametrize("kind", [*KINDS, *MORE])
def test_nothing_has_changed(kind, tmp_path, monkeypatch, capsys):
    ms.report  # noqa: B018 (loads the module that renders its charts)
    (sections,) = (each for name, each in sys.modules.items() if name.endswith(".sections"))
    monkeypatch.setattr(sections, "image_bytes", lambda each, *_, **__: drawn(each).encode())
    function, formula, options = (KINDS | MORE)[kind]
    data = data_of(kind) if kind in KINDS else options.get("data", WIDER)
    fit, lines = function(formula, **options | {"data": data}), []
    for name, verb in verbs(fit, data, tmp_path, capsys):
        try:
            lines.append(f"## {name}\n{written(verb())}\n")
        except ms.ModelselError as error:
            lines.append(f"## {name}\nRefused: {error}\n")
    path, text = Path(__file__).with_name(f"{kind}.txt"), "".join(lines)
    if os.environ.get("FREEZE"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")
