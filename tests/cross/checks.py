"""Identities that a cell's answers must meet, each with a twin that was fitted another way."""

import re
import tempfile
import traceback
import warnings
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import modelsel as ms
from modelsel.assess.validation import reselection, scheme
from tests.cross.verbs import VERBS, command_line, horizon

# Verbs that word the options, draw rows at random, or show each row.
WORDED, RANDOM = {"print", "summary", "report"}, {"folds", "bootstrap", "shrink"}
BY_ROW = {"diagnostics", "effect_plot", "residuals", "influence"}
WITH_ERRORS = {"tidy", "wald", "intervals", "anova", "nested", "assumptions", "effects", "means"}
WITH_ERRORS |= {"subgroups", "update", "refit"}
POINTS = {"tidy", "predict", "effects", "means", "subgroups", "validate", "external", "net_benefit"}
IN_A_FILE = {"tidy", "wald", "table", "explain", "plot", "predict", "intervals"}
UNITLESS = {"plot", "nomogram"}  # A search's plot may show its terms alone.
QUESTIONS = (*VERBS, "command")
MAY_BE_BLANK = ["apparent", "baseline", "p_interaction"]


def expanded(rows):
    return rows.loc[rows.index.repeat(rows["w"])].reset_index(drop=True)


def shuffled(rows):
    return rows.sample(frac=1, random_state=0)


def rescaled(rows):
    return rows.assign(w=rows["w"] * 1000)


def with_outsiders(rows):
    return pd.concat([rows.assign(inside=1), rows[::4].assign(inside=0, x=9)], ignore_index=True)


def asked(verb, *arguments):
    """An answer, or the text of a refusal."""
    try:
        # More resamples would take most of the time, and no identity needs them.
        with (
            warnings.catch_warnings(action="error"),
            patch.object(reselection, "SAMPLES", 3),
            patch.object(scheme, "_MOST_REPEATS", 1),
        ):
            return verb(*arguments)
    except ms.ModelselError as error:
        assert str(error).endswith((".", "?")), f"the refusal is no sentence: {error}"
        return str(error)


class Subject:
    """A fit, made when first asked for, and what it answers."""

    def __init__(self, make, new):
        self.make, self.new, self.answers = make, new, {}

    @cached_property
    def fit(self):
        return asked(self.make)

    def __getitem__(self, verb):
        if verb not in self.answers:
            is_refused = isinstance(self.fit, str)
            self.answers[verb] = self.fit if is_refused else asked(VERBS[verb], self.fit, self.new)
        return self.answers[verb]


def difference(one, other, only=None):
    """How two answers differ, or None. Two refusals agree."""
    if isinstance(one, str) or isinstance(other, str):
        refusals = [each for each in (one, other) if isinstance(each, str)]
        is_expected = len(refusals) == 2 or refusals[0].startswith("A saved model has intervals")
        return None if is_expected else f"only one is refused: {refusals[0]}"
    if len(one) != len(other):
        return f"{len(one)} rows against {len(other)}"
    for name in one.columns.intersection(other.columns if only is None else only):
        a, b = one[name].to_numpy(), other[name].to_numpy()
        if a.dtype.kind == "f":
            differs = ~np.isclose(a, b.astype(float), rtol=2e-4, atol=2e-5, equal_nan=True)
        else:
            differs = a.astype(str) != b.astype(str)
        if differs.any():
            return f"{name} is {a[differs][0]} against {b[differs][0]}"
    return None


def silent_gap(answer):
    if isinstance(answer, str):
        return None
    if "text" in answer:
        return next(iter(re.findall(r".{0,60}\bnan\b.{0,60}", "\n".join(answer["text"]))), None)
    numbers = answer.select_dtypes("number").drop(columns=MAY_BE_BLANK, errors="ignore")
    gaps = numbers.columns[~np.isfinite(numbers.astype(float)).all()]
    return f"{list(gaps)} not finite" if len(gaps) and not answer.attrs.get("notes") else None


class Trial:
    """One cell, with its twins."""

    def __init__(self, cell):
        self.cell, self.new = cell, cell._replace(seed=cell.seed + 1).data
        self.own = Subject(cell.fit, self.new)

    def twin(self, change=lambda rows: rows, options=None, **levels):
        cell = self.cell._replace(**levels)
        return Subject(lambda: cell.fit(change(cell.data), **options or {}), change(self.new))

    def loaded(self):
        with tempfile.TemporaryDirectory() as folder:
            return ms.load(
                ms.save(
                    self.own.fit.at_horizon(horizon(self.own.fit).get("horizon")),
                    Path(folder, "model.json"),
                )
            )

    @cached_property
    def equalities(self):
        """Each is a name, two subjects, the verbs that they must answer alike, and any columns."""
        cell, own, twin, every = self.cell, self.own, self.twin, set(VERBS) - WORDED
        loaded = Subject(self.loaded, self.new)
        found = [
            ("loaded", own, loaded, IN_A_FILE, None),
            ("loaded", own, loaded, {"external"}, ["estimate", "conf_low", "conf_high"]),
            ("subset", own, twin(with_outsiders, {"subset": "inside == 1"}), every, None),
        ]
        if cell.gaps == "imputed":
            # Under any step, a lasso's inner folds learn their own knots.
            idle = {"prepare": [ms.prep.impute("median")]} if cell.search == "lasso" else {}
            whole = twin(pd.DataFrame.dropna), twin(pd.DataFrame.dropna, idle, gaps="dropped")
            found.append(
                ("no gaps", *whole, every - BY_ROW if cell.weights == "frequency" else every, None)
            )
        else:
            found.append(("row order", own, twin(shuffled), every - RANDOM, None))
        if cell.weights == "frequency":
            verbs = every - RANDOM - BY_ROW
            found.append(("expanded rows", own, twin(expanded, weights=None), verbs, None))
        if cell.weights == "sampling":
            found.append(("scale of weights", own, twin(rescaled), every, None))
        if cell.search is None and cell.gaps == "dropped":
            # Counts also move knots, and make ties for Efron's rule.
            if cell.weights == "sampling" and cell.terms == "plain":
                ties = {"ties": "breslow"} if "Surv" in cell.formula else {}
                both = twin(options=ties), twin(options=ties, weights="frequency")
                found.append(("weighted estimates", *both, POINTS, ["estimate"]))
            if cell.cluster:
                found.append(("clustered estimates", own, twin(cluster=None), POINTS, ["estimate"]))
        return found

    @cached_property
    def inequalities(self):
        """Each is an option, the twin that lacks it, and the verbs that it must change."""
        cell, every = self.cell, set(VERBS) - WORDED - UNITLESS
        found = [
            ("weights", cell.weights, self.twin(weights=None), every),
            ("cluster", cell.cluster, self.twin(cluster=None), WITH_ERRORS),
            ("imputation", cell.gaps == "imputed", self.twin(gaps="dropped"), every),
        ]
        if cell.search == "lasso":  # whose own estimates have no errors
            found[1] = (*found[1][:3], {"refit", "effects", "means"})
        return [(name, twin, verbs) for name, is_given, twin, verbs in found if is_given]

    def by_command(self):
        with tempfile.TemporaryDirectory() as folder:
            printed = command_line(self.cell, folder)
        defaults = {"folds": 10, "lambdas": None} if self.cell.search == "lasso" else {}
        return difference(self.cell.fit(**defaults).tidy(), printed)

    def _findings(self, verb):
        assert not isinstance(self.own.fit, str), self.own.fit
        if verb == "command":
            yield "command line", self.by_command()
            return
        answer = self.own[verb]
        if isinstance(answer, str):
            return
        # An empty model has no test, and a fit's notes speak for its bare frames.
        is_told = "notes" not in answer.attrs and "text" not in answer and self.own.fit.notes
        if not is_told and (self.own.fit.terms or verb != "glance"):
            yield "silent gap", silent_gap(answer)
        for name, one, other, verbs, only in self.equalities:
            if verb in verbs:
                yield name, difference(one[verb], other[verb], only)
        # Nothing changes an empty model, or an infinite estimate's lack of an interval.
        is_telling = set(self.own.fit.terms) - {"rare"} and answer.notna().any().all()
        if verb == "recalibrate" and np.count_nonzero(self.own.fit.coef) < 2:
            return  # A new slope leaves nothing of one coefficient.
        if verb == "vif" and len(self.own.fit.terms) < 2:
            return  # A lone term's is 1.
        for name, twin, verbs in self.inequalities:
            if verb in verbs and is_telling and not difference(answer, twin[verb]):
                yield name, "the option changes nothing"

    def faults(self, verb):
        try:
            return [f"{name}: {found}" for name, found in self._findings(verb) if found]
        except Exception:
            return [traceback.format_exc(limit=-3)]
