"""The functions that a formula may call, and their arguments."""

from functools import cache

MATHS = (
    *("log2", "log10", "log1p", "exp", "expm1", "sqrt", "abs", "sign", "floor", "ceiling", "trunc"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("asinh", "acosh", "atanh", "qlogis", "plogis", "qnorm", "pnorm"),
)
SUMMARIES = ("mean", "median", "sd", "var", "IQR", "mad", "min", "max", "range", "sum")
AS_NUMBERS = ("as.numeric", "as.double", "as.integer", "unclass")
PACKAGES = ("base", "stats", "splines", "rms", "MASS", "car", "survival")

# Each function's arguments in R's order. Those before the bar are required. Dots take any number,
# and then the others have to be named.
SIGNATURES = {
    **dict.fromkeys((*MATHS, *AS_NUMBERS, "I", "offset", "is.na", "length", "Q"), "x |"),
    **dict.fromkeys(("as.factor", "as.ordered", "droplevels", "as.character", "as.logical"), "x |"),
    **dict.fromkeys(SUMMARIES, "x | na.rm"),
    **dict.fromkeys(("c", "cbind", "pmin", "pmax", "paste0", "strata"), "... |"),
    "Surv": "time | time2 event",
    "quantile": "x | probs na.rm",
    "rank": "x | na.last ties.method",
    "log": "x | base",
    "round": "x | digits",
    "seq": "| from to by length.out",
    "ifelse": "test yes no |",
    "factor": "x | levels labels ordered",
    "ordered": "x | levels labels",
    "relevel": "x ref |",
    "interaction": "... | drop sep lex.order",
    "paste": "... | sep",
    "C": "x | contr levels how.many base scores contrast",
    "cut": "x breaks | labels include.lowest right dig.lab ordered_result",
    "scale": "x | center scale",
    "poly": "x | degree raw",
    "ns": "x | df knots intercept Boundary.knots",
    "bs": "x | df knots degree intercept Boundary.knots",
    **dict.fromkeys(("rcs", "pol"), "x | parms"),
    "lsp": "x parms |",
    **dict.fromkeys(("cr", "cc"), "x | df knots lower_bound upper_bound constraints"),
    "te": "... | constraints",
}

# Contrasts stand only inside C(), by name or called with these arguments.
CONTRASTS = {
    **dict.fromkeys(("Treatment", "treatment", "contr.treatment", "contr.Treatment"), "treatment"),
    **dict.fromkeys(("SAS", "contr.SAS"), "sas"),
    **dict.fromkeys(("Sum", "sum", "contr.sum", "contr.Sum"), "sum"),
    **dict.fromkeys(("Helmert", "helmert", "contr.helmert", "contr.Helmert"), "helmert"),
    **dict.fromkeys(("Diff", "contr.sdif"), "diff"),
    **dict.fromkeys(("Poly", "poly", "contr.poly"), "poly"),
}
CONTRAST_SIGNATURES = {
    **{name: "| n" for name in CONTRASTS if name.startswith("contr.")},
    **dict.fromkeys(("contr.treatment", "contr.Treatment"), "| n base"),
    **dict.fromkeys(("Helmert", "Diff"), "|"),
    "contr.poly": "| n scores",
    "Treatment": "| reference",
    "Sum": "| omit",
    "Poly": "| scores",
}
_ALL = SIGNATURES | CONTRAST_SIGNATURES


@cache
def parameters(function: str) -> tuple[str, ...]:
    """The arguments that have names."""
    return tuple(word for word in _ALL[function].split() if word not in ("|", "..."))


def required(function: str) -> list[str]:
    return _ALL[function].partition("|")[0].split()


def is_variadic(function: str) -> bool:
    return _ALL[function].startswith("...")


def completed(function: str, keyword: str) -> str:
    """The argument that a keyword names. As in R, its start will do if no other shares that."""
    names = [name for name in parameters(function) if name.startswith(keyword)]
    return names[0] if len(names) == 1 else keyword
