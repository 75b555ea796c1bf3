"""Do the intervals and p-values hold what they claim? Prints tables of docs/coverage.md.

    python benchmarks/coverage_study.py [--studies 400]

Each part also runs alone, and can pick out lines, as mixed_study.py does for the rest. The exit
status is 1 if any line misses its target by over two Monte Carlo errors.
"""

import subprocess
import sys
from pathlib import Path

PARTS = (
    "selective",
    "design",
    "effects",
    "imputation",
    "survival",
    "ordinal_and_matched",
    "comparison",
)

if __name__ == "__main__":
    scripts = (Path(__file__).with_name(f"{part}_study.py") for part in PARTS)
    commands = ([sys.executable, script, *sys.argv[1:]] for script in scripts)
    sys.exit(max([subprocess.call(command) for command in commands]))
