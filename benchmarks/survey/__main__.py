"""Time every feature on messy data: python -m benchmarks.survey [--along FIELD] [WORD ...]

Without --along, each case runs on 1,000 rows and 20 predictors, and is bold past two seconds. With
it, each case that depends on that field runs at two sizes, ten times apart, and growth is bold past
what the job needs. Every time is that of one run, after the inputs are made and the code is loaded.
It needs Linux, which keeps the peak of a process's memory.
"""

import argparse
import contextlib
import ctypes
import os
import re
import signal
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.pyplot as plt

import modelsel as ms
from benchmarks.survey.cases import CASES, IN_MANUAL
from benchmarks.survey.inputs import Maker, Size, arguments, needs

MOST_SECONDS = 2
WARM_UP = Size(rows=600, groups=60, imputations=2)
# A fit's work is the square of its columns, and each level of a factor is one.
MOST_GROWTH = {"rows": 12, "columns": 100, "levels": 30, "groups": 12, "imputations": 12}


class Run(NamedTuple):
    seconds: float
    megabytes: float  # beyond what the process held before


def sizes(field: str, most_rows: int) -> tuple[Size, Size]:
    rows = {"rows": most_rows // 10, "imputations": 1_000, "groups": 10_000}.get(field, 5_000)
    small = Size(rows=rows)
    return small, small._replace(**{field: 10 * getattr(small, field)})


def cpu_time() -> float:
    return time.process_time() + sum(os.times()[2:4])


def memory(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def measured(case: Maker, size: Size, clock: Callable[[], float], patience: int) -> Run:
    signal.setitimer(signal.ITIMER_PROF, patience)
    inputs = list(arguments(case, size))
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be used again, unseen
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    signal.setitimer(signal.ITIMER_PROF, patience)
    before, start = memory("VmRSS"), clock()
    case(*inputs)
    return Run(clock() - start, max(memory("VmHWM") - before, 0))


def give_up(*_: Any) -> None:
    raise TimeoutError


def bold(text: str, condition: bool) -> str:
    return f"**{text}**" if condition else text


def cells(case: Maker, most_rows: int, options: argparse.Namespace) -> list[str]:
    clock, runs = cpu_time if options.cpu else time.perf_counter, []
    try:
        for size in (WARM_UP, *(sizes(options.along, most_rows) if options.along else [Size()])):
            runs.append(measured(case, size, clock, options.patience))
    except (ms.ModelselError, TimeoutError) as error:
        reason = f"refused: {error}" if str(error) else f"**over {options.patience} s**"
        return [*(f"{run.seconds:.3f}" for run in runs[1:]), reason.splitlines()[0]]
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    last = runs[-1]
    if not options.along:
        return [bold(f"{last.seconds:.3f}", last.seconds > MOST_SECONDS), f"{last.megabytes:.0f}"]
    growth = last.seconds / runs[1].seconds
    return [
        *(f"{run.seconds:.3f}" for run in runs[1:]),
        bold(f"{growth:.1f}", growth > MOST_GROWTH[options.along]),
        f"{last.megabytes:.0f}",
        f"{getattr(size, options.along):,}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the cases whose names contain one")
    parser.add_argument("--along", choices=Size._fields, help="what to make ten times as large")
    parser.add_argument("--manual", action="store_true", help="only those that the manual shows")
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    parser.add_argument("--patience", type=int, default=60, help="processor seconds for one run")
    options = parser.parse_args()
    plt.switch_backend("agg")
    signal.signal(signal.SIGPROF, give_up)
    heads = ["Seconds", "Peak MB"]
    if options.along:
        heads = ["Seconds, a tenth", "Seconds", "Growth", "Peak MB", options.along.capitalize()]
    print(f"| Case | {' | '.join(heads)} |\n|---|{'--:|' * len(heads)}")
    for most_rows, cases in CASES.items():
        for name, case in cases.items():
            fields = needs(case) | ({"rows"} if "genes" not in needs(case) else set())
            is_chosen = any(word in name for word in options.words or [""])
            is_chosen &= name in IN_MANUAL or not options.manual
            if is_chosen and options.along in (None, *fields):
                print(f"| {name} | {' | '.join(cells(case, most_rows, options))} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
