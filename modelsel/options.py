"""A clear error for an option that is misspelt, or that belongs to another kind of model."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import ParamSpec, TypeVar

from modelsel.errors import ModelselError, hint

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

INTERVAL_OPTIONS = ("ci", "level", "robust", "cluster")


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
