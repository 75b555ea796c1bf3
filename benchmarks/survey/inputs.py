"""The survey's data and fits. A function's parameters name the inputs that it needs."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import modelsel as ms
from modelsel.core.fit import Fit

Maker = Callable[..., Any]


class Size(NamedTuple):
    rows: int = 1_000
    columns: int = 20
    levels: int = 10
    groups: int = 100
    imputations: int = 20


def patients(size: Size) -> pd.DataFrame:
    """Neighbours correlated at 0.95, gaps in two columns, a 3% event and outcomes of each kind."""
    n, random = size.rows, np.random.default_rng(size)
    x = random.normal(size=(size.columns - 5, n))
    for at in range(1, len(x)):
        x[at] = 0.95 * x[at - 1] + np.sqrt(1 - 0.95**2) * x[at]
    age, stage = random.uniform(20, 90, n), random.integers(4, size=n)
    site, ward = np.arange(n) % size.levels, random.integers(size.groups, size=n)
    risk = 0.6 * x[0] - 0.4 * x[7] + ((age - 55) / 35) ** 2 + 0.3 * stage + 0.3 * np.sin(site) - 1
    risk += random.normal(0, 0.5, size.groups)[ward]
    latent = risk + random.logistic(size=n)
    grade = np.digitize(latent, [-1, 1])
    frame = pd.DataFrame(x.T.round(4)).add_prefix("x")
    return frame.assign(
        age=age.round(),
        crp=np.where(random.random(n) < 0.05, np.nan, random.lognormal(size=n).round(2) + 0.1),
        sex=random.choice(["female", "male"], n),
        stage=pd.Series(np.array(["I", "II", "III", "IV"])[stage]).mask(random.random(n) < 0.03),
        site=np.array([f"site {at}" for at in range(size.levels)])[site],
        ward=ward,
        match=np.arange(n) // 5,
        w=random.integers(1, 4, n),
        score=latent.round(3),
        visits=random.poisson(np.exp(risk / 2) * random.gamma(4, 0.25, n)),
        grade=pd.Categorical.from_codes(grade, ["low", "middle", "high"], ordered=True),
        ill=latent > 0.5,
        died=latent > 3.9,
        days=np.ceil(365 * random.exponential(np.exp(-risk))),
        ended=random.choice(3, n, p=[0.3, 0.5, 0.2]),
    )


def genes(size: Size) -> pd.DataFrame:
    """300 rows and fifty times the usual columns, with 2% of the cells missing."""
    random, shape = np.random.default_rng(size), (300, 50 * size.columns)
    x = np.where(random.random(shape) < 0.02, np.nan, random.normal(size=shape).round(3))
    return pd.DataFrame(x).add_prefix("g").assign(ill=x[:, 0] + random.logistic(size=300) > 0)


def written(frame: pd.DataFrame, name: str) -> str:
    frame.to_csv(name, index=False)
    return name


def saved(fit: Fit, name: str = "model.json") -> str:
    ms.save(fit, name)
    return name


INPUTS: dict[str, Maker] = {
    "d": lambda size: patients(size),
    "genes": lambda size, columns: genes(size),
    "complete_genes": lambda genes: genes.fillna(0),
    "nullable": lambda complete_genes: complete_genes.convert_dtypes(),
    "csv": lambda d, size: written(d, f"patients{hash(size)}.csv"),
    "genes_csv": lambda genes, size: written(genes, f"genes{hash(size)}.csv"),
    # The right sides of formulas.
    "plain": lambda columns: " + ".join(f"x{at}" for at in range(columns - 5)) + " + sex + stage",
    "messy": lambda plain, levels: f"{plain} + site + ns(age, 4) + log(crp) + sex:x1",
    "gappy": lambda plain: f"{plain} + age + crp",
    "ward": lambda groups: "ward",
    "impute": lambda imputations: ms.prep.impute(m=imputations),
    "fit": lambda d, messy: ms.glm(f"ill ~ {messy}", d),
    "linear": lambda d, messy: ms.lm(f"score ~ {messy}", d, weights="w", weight_type="precision"),
    "classes": lambda d, plain: ms.glm(f"grade ~ {plain}", d, family="multinomial"),
    "ordinal": lambda d, messy: ms.glm(f"grade ~ {messy}", d, family="ordinal"),
    "matched": lambda d, plain: ms.glm(f"ill ~ {plain} + strata(match)", d),
    "clustered": lambda d, messy, ward: ms.glm(f"ill ~ {messy}", d, cluster=ward),
    "mixed": lambda d, messy, ward: ms.lm(f"score ~ {messy} + (1 | {ward})", d),
    "mixed_logistic": lambda d, plain, ward: ms.glm(f"ill ~ {plain} + (1 | {ward})", d),
    "pooled": lambda d, gappy, impute: ms.glm(f"ill ~ {gappy}", d, prepare=impute),
    "forward": lambda d, messy: ms.step(f"ill ~ {messy}", d),
    "best": lambda d, plain: ms.subsets(f"ill ~ {plain}", d),
    "lasso": lambda d, messy: ms.lasso(f"ill ~ {messy}", d),
    "forest": lambda d, plain: ms.learn(f"ill ~ {plain}", d, "forest"),
    "trees": lambda d, plain: ms.chow_liu(f"ill ~ {plain}", d, prepare=ms.prep.discretize()),
    "hazards": lambda d, messy: ms.cox(f"Surv(days, ended > 0) ~ {messy}", d),
    "competing": lambda d, messy: ms.cox(f"Surv(days, ended) ~ {messy}", d, event=1),
    "checked": lambda fit: ms.validate(fit),
    # A model of a few rows, for many new ones.
    "fixed": lambda size, messy: ms.glm(f"ill ~ {messy}", patients(size._replace(rows=3_000))),
    "model": lambda fixed, size: saved(fixed, f"fixed{hash(size)}.json"),
}


def needs(function: Maker) -> set[str]:
    """The inputs and the fields of `Size` that it depends on, however indirectly."""
    names = set(inspect.signature(function).parameters)
    return names.union(*(needs(INPUTS[name]) for name in names & INPUTS.keys()))


@cache
def given(name: str, size: Size) -> Any:
    if name not in INPUTS:
        return size if name == "size" else getattr(size, name)
    return INPUTS[name](*arguments(INPUTS[name], size))


def arguments(function: Maker, size: Size) -> Iterator[Any]:
    """Fits are copied without what they have already worked out."""
    for name in inspect.signature(function).parameters:
        value = given(name, size)
        yield dataclasses.replace(value, summaries={}) if isinstance(value, Fit) else value
