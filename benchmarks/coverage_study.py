"""Do the intervals and p-values hold what they claim? Prints the tables of docs/coverage.md.

    python benchmarks/coverage_study.py [--studies 400]

Each part also runs alone, and can pick out lines. The exit status is 1 if any line misses its
target by over two Monte Carlo errors.
"""

import subprocess
import sys
from pathlib import Path

PARTS = ("selective_study.py", "design_study.py", "effects_study.py", "comparison_study.py")

if __name__ == "__main__":
    commands = ([sys.executable, Path(__file__).with_name(part), *sys.argv[1:]] for part in PARTS)
    sys.exit(max([subprocess.call(command) for command in commands]))
