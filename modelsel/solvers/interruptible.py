"""Waiting for a call that is deaf to Ctrl-C, or that Ctrl-C would leave broken."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any


def aside(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """The call's result, from a thread that this one, and the program, can stop waiting for."""
    answer: Future[Any] = Future()

    def call() -> None:
        try:
            answer.set_result(function(*arguments, **options))
        except BaseException as error:
            answer.set_exception(error)

    thread = Thread(target=call, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.2)  # Windows cannot interrupt an endless wait.
    return answer.result()
