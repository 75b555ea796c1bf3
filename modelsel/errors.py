"""The one exception that bad input raises, and help in wording it."""

import difflib
import importlib
import os
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from inspect import signature
from itertools import takewhile
from numbers import Integral, Real
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

from modelsel.notes import Note


class ModelselError(ValueError):
    """Bad input. The message names the culprit and the cure."""

    @property
    def note(self) -> Note:
        """The message. Where it may end up in a report, its advice on calls is set apart."""
        return Note.of(self.args[0])

    def _render_traceback_(self) -> list[str]:
        """What IPython and notebooks show: the user's own line, and the message."""
        import traceback

        package = os.path.dirname(__file__) + os.sep  # noqa: PTH120
        frames = traceback.extract_tb(self.__traceback__)
        outside = list(takewhile(lambda frame: not frame.filename.startswith(package), frames))
        called = [f"Line {frame.lineno}: {frame.line}" for frame in outside[-1:] if frame.line]
        return [*called, f"{type(self).__name__}: {self}"]


def listing(items: Iterable[object], *, joiner: str = "and", most: int = 8) -> str:
    """Join items as prose: ``a, b and c``, cut short after `most` of them."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}"


def hint(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the known name nearest to `name`, or else lists them."""
    by_folded = {str(candidate).casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    if nearest and isinstance(name, str):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing(map(repr, by_folded.values()), joiner='or', most=12)}."


def choice(argument: str, value: object, options: Collection[str]) -> str:
    """The option that `value` spells, in any letter case."""
    if isinstance(value, str) and value.lower() in options:
        return value.lower()
    raise ModelselError(f"{argument}={value!r} is not known. {hint(value, options)}")


def flag(argument: str, value: Any) -> bool:
    """`value` as a bool. Text is refused, since "no" would count as true."""
    if value is None or (not hasattr(value, "__len__") and value in (True, False)):
        return bool(value)
    raise ModelselError(f"{argument} must be True or False, not {value!r}.")


def whole_number(argument: str, value: Any, *, least: int = 0) -> int:
    """`value` as an int, provided that it is a whole number of at least `least`."""
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least:
        return int(value)
    raise ModelselError(f"{argument} must be a whole number of at least {least}, not {value!r}.")


def check_jobs(n_jobs: Any) -> None:
    """As in joblib, a negative number counts back from all of the cores."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ModelselError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")


def fraction(argument: str, value: Any, *, ends: bool = False) -> float:
    """`value` as a float between 0 and 1; `ends` admits 0 and 1 themselves."""
    if isinstance(value, Real) and (0 < float(value) < 1 or (ends and value in (0, 1))):
        return float(value)
    raise ModelselError(f"{argument} must be a number between 0 and 1, not {value!r}.")


def import_extra(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ModelselError(
            f"{purpose} needs the '{extra}' extra. In a clone of modelsel, "
            f'run: pip install ".[{extra}]"'
        ) from error


Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def checks_options(
    subject: str, *inapplicable: str, cure: str = ""
) -> Callable[[Callable[Arguments, Answer]], Callable[Arguments, Answer]]:
    """Refuse an unknown keyword, with the `cure` if it is `inapplicable`, or the nearest name."""

    def decorate(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
        known = [name for name in signature(function).parameters if name not in ("self", "fit")]

        @wraps(function)
        def checked(*arguments: Arguments.args, **options: Arguments.kwargs) -> Answer:
            for name in options:
                if name not in known:
                    advice = cure if name in inapplicable else hint(name, known)
                    raise ModelselError(f"{subject} has no option {name}=. {advice}")
            return function(*arguments, **options)

        return checked

    return decorate
