"""What to write in place of a function that R or patsy has, and a formula here does not."""

from modelsel.errors import hint
from modelsel.formula.functions.signatures import CONTRAST_SIGNATURES, SIGNATURES

RANDOM_EFFECTS = "Random effects are a term in brackets, such as (1 | g) or (1 + t | g)."
ONE_GROUPING = (
    "Random effects can have one grouping column, with an intercept and slopes that are "
    "correlated, as in (1 | g) or (1 + t | g)."
)
PENALISED = (
    "Penalised and local smoothers are not supported. Write a spline with a set number of "
    "columns, such as ns(x, df = 4) or rcs(x, 5); for a surface, te(cr(x, df = 4), cr(z, df = 4))."
)
_ADVICE = {
    "s lo ti t2 pspline pb ps loess smooth.spline mgcv::te": PENALISED,
    "fp mfp": "Write the powers out, as in log(x) + I(x^-2), or use rcs(x, 4).",
    "Hist": "Write Surv(time, status), and name the cause of interest with event=.",
    "tt": "Split each row where the term changes, and write Surv(start, stop, status).",
    "strat": "Write strata(g).",
    "Error re": RANDOM_EFFECTS,
    "frailty": 'Cox models have no random effects: give cluster="g", or add strata(g).',
    "cluster": 'Give cluster="g" beside the formula.',
    "weights": 'Give weights="w" and weight_type= beside the formula.',
    "subset": 'Give subset="age >= 18" beside the formula.',
    "polym": "Write poly(x, 2) + poly(z, 2) + x:z, or poly(x, 2) * poly(z, 2).",
    "nsk nsp naturalSpline": "Write ns(x, df = 4), which spans the same curves.",
    "bSpline": "Write bs(x, df = 5).",
    "rcspline.eval": "Write rcs(x, 5).",
    "lspline": "Write lsp(x, c(40, 60)).",
    "harmonic fourier pbs": "Write sin(2*pi*x/12) + cos(2*pi*x/12), or the cyclic spline cc().",
    "cut2 ntile cut_number quantcut qcut pd.qcut": (
        "Write cut(x, quantile(x, 0:4/4), include.lowest = TRUE)."
    ),
    "findInterval pd.cut": "Write cut(x, c(-Inf, 40, 60, Inf), right = FALSE).",
    "catg as_factor": "Write factor(x).",
    "scored": "Write ordered(x).",
    "asis identity": "Write I(x).",
    "fct_relevel fct_rev fct_infreq reorder rev": (
        'Write relevel(g, "b"), or factor(g, levels = c("b", "a")).'
    ),
    "levels nlevels unique sort": 'Write the values out, as in c("a", "b").',
    "addNA fct_explicit_na fct_na_value_to_level": (
        'Write ifelse(is.na(g), "Unknown", as.character(g)).'
    ),
    "coalesce replace_na": "Write ifelse(is.na(x), 0, x).",
    "complete.cases": "Write !is.na(x) & !is.na(z).",
    "isnan isna isnull is.nan is.null": "Write is.na(x).",
    "if if_else case_when switch where recode": "Write ifelse(test, yes, no), nested if need be.",
    "as.Date as.POSIXct ymd pd.Timestamp to_datetime": (
        'Compare a column of dates with the text itself, as in date >= "2020-02-01".'
    ),
    "between": "Write (x >= 40 & x <= 60).",
    "center centre": "Write scale(x, scale = FALSE).",
    "standardize standardise zscore": "Write scale(x).",
    "logit": "Write qlogis(x).",
    "expit invlogit inv.logit": "Write plogis(x).",
    "probit": "Write qnorm(x).",
    "ln": "Write log(x).",
    "power pow square bcPower boxcox": "Write the power inside I(), as in I(x^0.5).",
    "minimum maximum clip": "Write pmin(x, 10) or pmax(x, 0).",
    "rowSums rowMeans": "Write the sum out, as in I((a + b)/2).",
    "lag lead diff L d cumsum ave": (
        "Its value would depend on other rows, so add it to the data as a column first."
    ),
}
_ALTERNATIVES = {name: advice for names, advice in _ADVICE.items() for name in names.split()}


def instead_of(spelling: str, function: str) -> str:
    """Advice for a call that cannot be made. `function` is its `spelling` without any package."""
    if advice := _ALTERNATIVES.get(spelling) or _ALTERNATIVES.get(function):
        return advice
    if function in CONTRAST_SIGNATURES:
        return f"A contrast goes inside C(), as in C(g, {function})."
    if function in SIGNATURES:
        return f"If the usual {function}() will do, leave out the package's name."
    # Only a slip of the finger earns a guess: the nearest name to a real function is no use.
    if slips := [name for name in SIGNATURES if _is_slip(function.casefold(), name.casefold())]:
        return hint(function, slips)
    return "Work it out first, and add it to the data as a column."


def _is_slip(typed: str, name: str) -> bool:
    """Whether they differ only in punctuation, a doubled letter, or two neighbours' order."""
    typed, name = (word.replace(".", "").replace("_", "") for word in (typed, name))
    doubled = (name[: at + 1] + name[at:] for at in range(len(name)))
    swapped = (name[:at] + name[at : at + 2][::-1] + name[at + 2 :] for at in range(len(name)))
    dropped = (name[:at] + name[at + 1 :] for at in range(len(name)) if len(name) > 4)
    return typed in (*doubled, *swapped, *dropped)
