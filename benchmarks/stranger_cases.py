"""What strangers.py does with one data set, and how it sets each answer beside R's."""

import hashlib
import json
import re
import subprocess
import tempfile
from ast import literal_eval
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from race import environments

import modelsel as ms
from modelsel.formula.expressions import label

FOLDS, IMPUTATIONS = 5, 5
R_SIDE = Path(__file__).with_name("strangers.R")
SAME = "R's answer"


class Fault(BaseException):
    """Not an Exception, so that nothing in the product can swallow it."""


class R:
    """One R process, whose answers are kept on disk."""

    def __init__(self, rscript: str) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([rscript, R_SIDE], stdin=pipe, stdout=pipe)
        self.cache = environments.PEERS / "strangers"
        self.cache.mkdir(parents=True, exist_ok=True)

    def ask(self, job: dict[str, Any]) -> dict[str, Any]:
        line = json.dumps(job).encode() + b"\n"
        kept = self.cache / hashlib.sha256(line + R_SIDE.read_bytes()).hexdigest()
        if not kept.exists():
            assert self.process.stdin is not None and self.process.stdout is not None
            self.process.stdin.write(line)
            self.process.stdin.flush()
            kept.write_text(json.dumps(json.loads(self.process.stdout.readline())))
        return dict(json.loads(kept.read_bytes()))


@dataclass
class Case:
    """One data set, as a user who follows each error's advice would work through it.

    The formula has a `left` side, if not just the outcome, and any term `beside` the dot. Those
    read the columns in `roles`.
    """

    frame: pd.DataFrame
    outcome: str
    turn: int
    r: R
    left: str = ""
    beside: str = ""
    roles: tuple[str, ...] = ()
    left_out: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    fits: list[Any] = field(default_factory=list)
    validation: Any = False

    def fit(self, function: Callable[..., Any], **options: Any) -> Any:
        while True:
            whole = f"{self.left or label(self.outcome)} ~ .{self.beside}"
            formula = " - ".join([whole, *map(label, self.left_out)])
            try:
                fit = function(formula, self.frame, **self.options, **options)
                break
            except ms.ModelselError as error:
                if not self.follow(str(error)):
                    raise
        said = fit.predict(type="link" if fit.procedure.formula.is_conditional else "response")
        # A filled row may need an effect that the table says is not estimable.
        is_told = fit.cohort.imputations > 1 and "Not estimable" in str(fit)
        if "nan" in re.findall(r"\w+", str(fit)) or (np.isnan(said).any(axis=None) and not is_told):
            raise Fault("a NaN in the table or the predictions")
        self.fits.append(fit)
        return fit

    def follow(self, advice: str) -> bool:
        for column in self.frame.columns.difference([self.outcome, *self.roles, *self.left_out]):
            is_gappy = (
                re.search("most gaps are|^Every value|^Too little is known", advice)
                and repr(column) in advice
            )
            if is_gappy or re.search(rf"- {re.escape(label(column))}[.),]+( |$)", advice):
                self.left_out.append(column)
                return True
        if event := re.search(r"or event=(-?[\d.]+|'.*')\.$", advice):
            self.options["event"] = literal_eval(event[1])
        elif values := re.search(r"has the values (\d+), .* name that one with censored=", advice):
            self.options["censored"] = int(values[1])
        elif "a stop that is not after its start" in advice:
            self.frame = self.frame[~(self.frame[self.roles[0]] >= self.frame[self.roles[1]])]
            return len(self.frame) > 0
        elif 'give family="multinomial"' in advice:
            self.options["family"] = "multinomial"
        else:
            return False
        return True

    def coded(self, rows: pd.DataFrame, fit: Any) -> pd.DataFrame:
        if fit.event is None:
            return rows
        return rows.assign(**{self.outcome: (rows[self.outcome] == fit.event).astype(int)})

    def in_r(self, task: str, fit: Any, **extras: Any) -> dict[str, Any]:
        """R's answer on the complete rows, with the documented coding of dates and events."""
        rows = self.coded(self.frame.drop(columns=self.left_out).dropna(), fit)
        job = {"task": task, "outcome": self.outcome, "family": fit.outcome.family.name}
        return self.r.ask({**job, "data": as_json(rows), **extras})

    def glm(self) -> str:
        fit = self.fit(ms.glm)
        theirs = self.in_r("glm", fit)
        if "error" in theirs:
            return f"no answer from R | {theirs['error']}"
        ours = np.ravel(fit.coef, order="F")
        if not np.isfinite(ours).all() and not fit.notes:
            raise Fault("a coefficient is not finite, and no note says why")
        if np.isinf(ours).any():
            if fit.deviance > theirs["deviance"] + 1e-4:
                raise Fault(f"deviance {fit.deviance}, but {theirs['deviance']} in R")
            return "documented: separation"
        if is_exact(fit):
            agree("coefficients", ours, theirs["coef"], 1e-6)
            return SAME  # The AIC of a perfect fit is rounding error.
        if fit.family.is_multinomial and fit.deviance < theirs["deviance"] - 1e-7:
            return "documented: R stops short"
        agree("AIC", fit.aic, theirs["aic"], 1e-7)
        if fit.family.is_multinomial and np.isnan(ours).any():
            return "documented: multinom keeps aliased columns"
        agree("coefficients", ours, theirs["coef"], 1e-3 if fit.family.is_multinomial else 1e-6)
        return SAME

    def step(self) -> str:
        fit = self.fit(ms.step)
        theirs = self.in_r("step", fit)
        if "error" in theirs:
            return f"no answer from R | {theirs['error']}"
        if set(fit.terms) == set(theirs["terms"]):
            return SAME
        if any("max_terms" in note for note in fit.notes):
            return "documented: stops before a perfect fit"
        if np.isinf(fit.coef).any(axis=None) and fit.aic < theirs["aic"] - 1e-4:
            return "documented: R stops short"
        if np.isinf(fit.coef).any(axis=None) and fit.loglik > -1e-4:
            return "documented: separation"
        if is_exact(fit) or abs(fit.aic - theirs["aic"]) < 1e-6:
            return "documented: a tie"
        raise Fault(f"{fit.terms} (AIC {fit.aic}), but {theirs} in R")

    def lasso(self) -> str:
        complete = self.frame.drop(columns=self.left_out).notna().all(axis=1).to_numpy()
        ranks = self.frame[self.outcome][complete].rank(method="first")
        folds = np.ones(len(complete), int)
        folds[complete] += ranks.to_numpy(int) % FOLDS
        fit = self.fit(ms.lasso, folds=folds, n_jobs=1)
        lambdas = [float(f"{penalty:.9g}") for penalty in fit.cv.penalty]
        theirs = self.in_r("lasso", fit, folds=folds[complete].tolist(), lambdas=lambdas)
        if "error" in theirs:
            return f"no answer from R | {theirs['error']}"
        reached = min(int(fit.cv.loss.argmin()) + 1, len(theirs["loss"]))
        agree("held-out loss", fit.cv.loss[:reached], theirs["loss"][:reached], 1e-3)
        if len(theirs["loss"]) <= fit.cv.loss.argmin():
            return "documented: R stops short"
        agree("penalty", fit.lambda_1se, theirs["lambda"], 1e-6)
        if fit.outcome.follow_up:  # As relative hazards, since their logarithms pass through 0.
            said, expected = np.exp(fit.predict(type="link")), np.exp(theirs["predicted"])
        else:
            said, expected = fit.predict(), theirs["predicted"]
        agree("predictions", np.ravel(said, order="F"), expected, 1e-4, least=1e-8)
        return SAME

    def validate(self) -> str:
        if not self.fits:
            return "no fit to use"
        self.fits = [self.fits[self.turn % len(self.fits)]]
        check = partial(ms.validate, self.fits[0], repeats=1, n_jobs=1)
        try:
            self.validation = check(folds=FOLDS)
        except ms.ModelselError as error:
            if not (fewer := re.search(r"give folds=(\d+)", str(error))):
                raise
            self.validation = check(folds=int(fewer[1]))
        str(self.validation)
        if self.validation.tidy().estimate.isna().any() and not self.validation.notes:
            raise Fault("an estimate is NaN, and no note says why")
        return "done"

    def report(self) -> str:
        if not self.fits:
            return "no fit to use"
        with tempfile.TemporaryDirectory() as folder:
            path = ms.report(self.fits[0], Path(folder, "report.html"), validation=self.validation)
            page = re.sub(r"<[^>]*>", " ", path.read_text(encoding="utf-8"))
        if found := re.search(r".{0,80}(\bnan\b|\w(Error|Warning)\b).{0,200}", page):
            raise Fault(f"the page says {found[0]!r}")
        return "done"


@dataclass
class LargeCase(Case):
    """A model whose errors and likelihood are compared too. Only the plain fit is validated."""

    def in_r(self, task: str, fit: Any, **extras: Any) -> dict[str, Any]:
        given = {"left": self.left, "beside": self.beside, "roles": self.roles}
        return super().in_r(task, fit, **given, **extras)

    def glm(self) -> str:
        fit = self.fit(ms.cox if self.left else ms.glm)
        ours, theirs = fit.tidy(), self.in_r("errors", fit)
        if not np.isfinite(ours.estimate).all() and not fit.notes:
            raise Fault("a coefficient is not finite, and no note says why")
        if "error" in theirs:
            return f"no answer from R | {theirs['error']}"
        if np.isinf(ours.estimate).any():
            if fit.loglik < theirs["loglik"] - 1e-3:
                raise Fault(f"log likelihood {fit.loglik}, but {theirs['loglik']} in R")
            return "documented: separation"
        if fit.loglik > theirs["loglik"] + 1e-4:
            return f"documented: R stops short | by {fit.loglik - theirs['loglik']:.2g}"
        agree("log likelihood", fit.loglik, theirs["loglik"], 1e-6)
        agree_within_errors(ours, theirs, 1e-2 if fit.model.mixed else 1e-4)
        return SAME

    def validate(self) -> str:
        self.fits = [
            fit for fit in self.fits if not fit.method.search and fit.method.penalty is None
        ]
        return super().validate()


class SurvivalCase(LargeCase):
    def coded(self, rows: pd.DataFrame, fit: Any) -> pd.DataFrame:
        is_event = rows[self.outcome] == fit.outcome.follow_up.event
        return rows.assign(**{self.outcome: is_event.astype(int)})


class OrdinalCase(LargeCase):
    def lasso(self) -> str:
        self.fit(ms.lasso, folds=FOLDS, n_jobs=1)
        return "done"


class MatchedCase(OrdinalCase):
    """Like the ordinal lasso, its own has no counterpart in glmnet."""


class MixedCase(LargeCase):
    def step(self) -> str:
        self.fit(ms.step)
        return "done"

    lasso = OrdinalCase.lasso


class GappyCase(OrdinalCase):
    """R fits and pools our imputations. Those of mice differ by chance, and are only measured."""

    def glm(self) -> str:
        fit = self.fit(ms.glm)
        ours, task = fit.tidy(), fit.study.task
        if not np.isfinite(ours.estimate).all():
            if not fit.notes:
                raise Fault("a coefficient is not finite, and no note says why")
            return "documented: separation or aliased columns"
        rows = self.coded(self.frame.drop(columns=self.left_out).iloc[task.rows], fit)
        copies = pd.concat([rows] * fit.cohort.imputations, ignore_index=True)
        for name in rows.columns[rows.isna().any()]:
            filled = task.imputed.columns[name]
            is_number = isinstance(filled, np.ndarray)
            copies[name] = filled if is_number else np.array(filled.values, object)[filled.codes]
        job = {"outcome": self.outcome, "family": fit.outcome.family.name, "m": IMPUTATIONS}
        theirs = self.r.ask({**job, "task": "pool", "data": as_json(copies)})
        if "error" in theirs:
            return f"no answer from R | {theirs['error']}"
        if is_exact(fit):  # Its errors are rounding error.
            agree("coefficients", ours.estimate, theirs["coef"], 1e-6, least=1e-8)
            return SAME
        agree_within_errors(ours, theirs, 1e-4)
        own = self.r.ask({**job, "task": "mice", "data": as_json(rows)})
        if "error" in own or len(own["coef"]) != len(ours):
            return SAME
        apart = np.abs(ours.estimate - np.array(own["coef"], float)) / ours.std_error
        return (
            f"{SAME} | standard errors from mice: {apart.median():.2f}, at most {apart.max():.2f}"
        )

    step = MixedCase.step


def as_json(rows: pd.DataFrame) -> dict[str, list[Any]]:
    """With dates as days, as a formula takes them."""
    days = {x: (rows[x] - pd.Timestamp(0)).dt.days for x in rows.select_dtypes("datetime")}
    return rows.assign(**days).astype(object).where(rows.notna(), None).to_dict("list")


def agree_within_errors(ours: pd.DataFrame, theirs: dict[str, Any], tolerance: float) -> None:
    """Estimates and their standard errors, to this share of the latter."""
    found = ours[["estimate", "std_error"]].dropna(subset="estimate").to_numpy()
    expected = np.array([theirs["coef"], theirs["se"]], float).T
    expected = expected[~np.isnan(expected[:, 0])]
    if found.shape != expected.shape:
        raise Fault(f"{len(found)} coefficients, but {len(expected)} in R")
    if not (right := (np.abs(found - expected) <= tolerance * expected[:, 1:]).all(axis=1)).all():
        raise Fault(f"estimate and error {found[~right][0]}, but {expected[~right][0]} in R")


def is_exact(fit: Any) -> bool:
    return fit.df_residual == 0 or any("The fit is exact" in note for note in fit.notes)


def agree(what: str, ours: Any, theirs: Any, tolerance: float, least: float = 1e-14) -> None:
    ours, theirs = np.array(ours, float), np.array(theirs, float)
    floor = max(tolerance * np.nanmax(np.abs(theirs)) / 100, least)
    if ours.shape != theirs.shape:
        raise Fault(f"{ours.size} {what}, but {theirs.size} in R")
    wrong = ~np.isclose(ours, theirs, tolerance, floor, equal_nan=True)
    if wrong.any():
        raise Fault(f"{what} {ours[wrong][:3]}, but {theirs[wrong][:3]} in R")
