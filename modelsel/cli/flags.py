"""The library's advice, such as "give event=1", as it is typed here: "give --event=1"."""

import re

_READING = "header|sheet|encoding|sep|decimal|na"
_MODELLING = (
    "family|link|event|censored|ties|horizon|weights|groups|folds|criterion|keep|cluster|robust"
    "|subset|metric"
)


def in_flags(message: str) -> str:
    message, *formula = message.partition("\n    ")  # An error's echo of it stays as typed.
    for python, flag in {
        "cluster=False": "--no-cluster",
        "weight_type=": "--weight-type=",
        "prepare=[ms.prep.impute()]": "--prepare impute",
        "prepare=[ms.prep.discretize()]": "--prepare discretize",
    }.items():
        message = message.replace(python, flag)
    return _with_dashes(reading_in_flags(message), _MODELLING) + "".join(formula)


def reading_in_flags(message: str) -> str:
    """The options of `read` alone, which is all that the reader's notes mention."""
    for python, flag in {
        "header=False": "--no-header",
        "header=True": "--header=1",
        "skip_rows=False": "--keep-rows",
        "dayfirst=True": "--dayfirst",
        "dayfirst=False": "--monthfirst",
    }.items():
        message = message.replace(python, flag)
    message = re.sub(r"types=\{'(.*?)': '(\w+)'\}", r"--type '\1=\2'", message)
    message = re.sub(r"skip_rows=(?:\[(-?\d+)\])?", r"--skip-row=\1", message)
    message = re.sub(r"(?<= )na=\[([-\d., ]+)\]", _na_flags, message)
    return _with_dashes(message, _READING)


def _with_dashes(message: str, options: str) -> str:
    return re.sub(rf"(?<= )({options})=(?:\[([^],]*)\])?", r"--\1=\2", message)


def _na_flags(codes: re.Match[str]) -> str:
    return " ".join(f"--na={code}" for code in codes[1].split(", "))
