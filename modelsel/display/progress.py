"""Signs of life on standard error during long work."""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic

from modelsel.display.cells import printable
from modelsel.display.host import in_quarto, is_watched

_PATIENCE = 1.0
_LONG = 5.0
_REDRAW = 0.1
_open: list["_Bar"] = []


@contextmanager
def progress(total: int | None, label: str, if_long: str = "") -> Iterator[Callable[..., None]]:
    """Yield ``advance(n=1)``, which moves a bar that appears once the work has lasted a second.

    Only the outermost use on the main thread has a bar. Uses inside it keep its clock running.
    After a few seconds `if_long` is written once, even to a log, where there is no bar.
    """
    due = None if if_long and _in_charge() and sys.stderr and not in_quarto() else inf
    with _bar(total, label) as move:

        def advance(n: int = 1) -> None:
            nonlocal due
            due = due or monotonic() + _LONG  # from the first advance, since compiling is not work
            if monotonic() > due:
                due = inf
                for bar in _open:
                    bar.erase()
                sys.stderr.write(f"{if_long}\n")
                sys.stderr.flush()
            move(n)

        yield advance


@contextmanager
def _bar(total: int | None, label: str) -> Iterator[Callable[..., None]]:
    if not (_in_charge() and is_watched()):
        yield lambda n=1: None
    elif _open:
        outer = _open[0]
        yield lambda n=1: outer.advance(0)
    else:
        bar = _Bar(total, printable(label))
        _open.append(bar)
        try:
            yield bar.advance
        finally:
            _open.pop().erase()


def _in_charge() -> bool:
    on_main_thread = threading.current_thread() is threading.main_thread()
    return on_main_thread and multiprocessing.parent_process() is None


class _Bar:
    """One line, redrawn after a carriage return, which terminals and notebooks both obey."""

    def __init__(self, total: int | None, label: str) -> None:
        self.total, self.label = total, label
        self.done = self.drawn_width = 0
        self.started = monotonic()
        self.due = self.started + _PATIENCE

    def advance(self, n: int = 1) -> None:
        self.done += n
        now = monotonic()
        if now >= self.due:
            self.due = now + _REDRAW
            self._draw(now - self.started)

    def erase(self) -> None:
        if self.drawn_width:
            sys.stderr.write(f"\r{' ' * self.drawn_width}\r")
            sys.stderr.flush()
            self.drawn_width = 0

    def _draw(self, seconds: float) -> None:
        from rich.console import Console
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        console = Console(file=sys.stderr, force_terminal=True, force_jupyter=False)
        status = f"{self.done:,}, {seconds:.0f} s"
        if self.total:
            status = f"{self.done:,}/{self.total:,}, {seconds:.0f} s"
            if 0 < self.done < self.total:
                status += f", {seconds * (self.total / self.done - 1):.0f} s left"
        bar = ProgressBar(self.total, self.done, width=20)
        bar.complete_style = bar.finished_style = bar.pulse_style = "blue"
        line = Table.grid(padding=(0, 1))
        line.add_row(Text(self.label, no_wrap=True), bar, Text(status, no_wrap=True))
        self.drawn_width = min(console.width, 80) - 1
        segments = console.render_lines(line, console.options.update(width=self.drawn_width))[0]
        with console.capture() as drawn:
            console.print(Text.assemble(*((s.text, s.style or "") for s in segments)), end="")
        sys.stderr.write(f"\r{drawn.get()}")
        sys.stderr.flush()
