"""Take every combination of features through every verb, and check each answer by an identity.

    python -m benchmarks.cross [--strength 3] [--seed 0] [--cells PATTERN] [VERB ...]

The cells, verbs and identities are those of tests/cross. All of them take hours. With a strength,
it takes few cells, in which any so many features still meet. The exit status is 1 on any fault.
"""

import argparse
import re
import sys
from collections import Counter

import matplotlib

from tests.cross.cells import covering, every_cell, refusal
from tests.cross.checks import QUESTIONS, Trial


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("verbs", nargs="*", metavar="VERB", help=", ".join(QUESTIONS))
    parser.add_argument("--strength", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cells", default="", help="a regular expression, such as ordinal.*lasso")
    arguments = parser.parse_args()
    matplotlib.use("Agg")
    cells = [cell for cell in every_cell(arguments.seed) if not refusal(cell)]
    cells = [cell for cell in cells if re.search(arguments.cells, str(cell))]
    endings: Counter[str] = Counter()
    for cell in covering(cells, arguments.strength) if arguments.strength else cells:
        trial = Trial(cell)
        for verb in arguments.verbs or QUESTIONS:
            for fault in (faults := trial.faults(verb)):
                print(f"{cell} {verb}: {fault}", flush=True)
            is_refused = isinstance(trial.own.answers.get(verb), str)
            endings["faults" if faults else "refused" if is_refused else "answered"] += 1
    print(dict(endings))
    sys.exit(bool(endings["faults"]))


if __name__ == "__main__":
    main()
