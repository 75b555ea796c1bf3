"""Run the race: uv run --group bench python -m benchmarks.race [PART or WORKLOAD ...]

The table goes to standard output, as docs/performance.md has it. Lines that miss their goals are
named on standard error. The exit code is 1 if a side did not run, or an answer differs from R's.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.race.environments import command
from benchmarks.race.workloads import FOLDS, PARTS, WORKLOADS, Workload, simulate, write_inputs

# Largest difference from R, relative to R's largest value. R's own errors are of its last but
# one iterate, and rms runs an approximate search on other resamples.
_TOLERANCES = {"se": 1e-3, "fixed": 1e-4, "loss": 1e-4, "slopes": 1e-4, "corrected_auc": 0.04}
_USUAL_TOLERANCE = 1e-6
_LONGEST = 900  # seconds for one side
_PEER_TOLERANCE = 0.02  # the other peers, at their default accuracy


def run_side(side: str, folder: Path, spec: dict[str, Any]) -> dict[str, Any]:
    (folder / "spec.json").write_text(json.dumps(spec))
    # These pin OpenBLAS to an older processor's kernels.
    pinned = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    environment = {name: value for name, value in os.environ.items() if name not in pinned}
    call = [*command(side), folder, side]
    outcome = folder / f"{side}.json"
    try:
        subprocess.run(call, env=environment, check=True, capture_output=True, timeout=_LONGEST)
    except subprocess.TimeoutExpired:
        if not outcome.exists():
            raise
        return json.loads(outcome.read_text()) | {"cut_off": True}
    return json.loads(outcome.read_text())


def disagreements(answer: dict[str, Any], reference: dict[str, Any], floor: float) -> list[str]:
    found = []
    for name in answer.keys() & reference.keys():
        ours, theirs = np.array(answer[name]), np.array(reference[name])
        if name == "greedy_aic":  # an exhaustive search may beat the greedy one
            ours = np.maximum(ours, theirs)
        elif name == "loss" and floor:  # a peer runs as far as glmnet does at its default accuracy
            ours, theirs = ours[: len(theirs)], theirs[: len(ours)]
        tolerance = max(_TOLERANCES.get(name, _USUAL_TOLERANCE), floor)
        if ours.shape != theirs.shape:
            found.append(f"{name} has {len(ours)} values, not {len(theirs)}")
        elif not (gap := np.abs(ours - theirs).max()) <= tolerance * np.abs(theirs).max() + 1e-12:
            found.append(f"{name} differs by {gap:.1e}")
    return found


def two_digits(seconds: float) -> str:
    return f"{seconds:.0f}" if seconds >= 10 else f"{seconds:#.2g}".rstrip(".")


def race(workload: Workload, options: argparse.Namespace, versions: dict[str, str]) -> list[str]:
    """Print the workload's line of the table, and return what went wrong."""
    x, y = simulate(workload, options.seed, options.correlation, options.signal, options.factors)
    spec = asdict(workload) | {
        "folds": FOLDS,
        "factors": options.factors,
        "patience": options.patience,
    }
    results, faults = {}, []
    with tempfile.TemporaryDirectory() as name:
        write_inputs(Path(name), x, y)
        for side in (*(() if options.alone else workload.peers), "modelsel"):
            try:
                results[side] = result = run_side(side, Path(name), spec)
            except Exception as error:
                detail = (getattr(error, "stderr", None) or b"").decode().strip() or str(error)
                faults.append(f"{side} did not run: {detail.splitlines()[-1]}")
                continue
            versions[side] = result["version"]
            if "cut_off" in result:
                faults.append(f"{side} did not converge in {_LONGEST} s, so nothing was checked")
            if side == "glmnet":  # the others get the stretch of the path that it covers
                answer = result["answer"]
                spec |= {"penalties": answer["timed_penalty"], "check_at": answer["check_at"][0]}
    reference = results.get(workload.peers[0], {}).get("answer", {})
    for side, result in results.items():
        floor = 0 if side == "modelsel" else _PEER_TOLERANCE
        faults += [f"{side}: {text}" for text in disagreements(result["answer"], reference, floor)]
    if ours := results.pop("modelsel", None):
        times = sorted((result["seconds"], side) for side, result in results.items())
        ratio = times[0][0] / ours["seconds"] if times else None
        cells = [
            workload.title,
            f"{workload.rows:,} × {workload.columns:,}",
            two_digits(ours["seconds"]),
            ", ".join(f"{side} {two_digits(seconds)}" for seconds, side in times),
            f"**{ratio:.{int(ratio < 10)}f}**" if ratio else "",
            f"{ours['memory'] / x.nbytes:.1f}" if x.nbytes > 1e7 and x.shape[1] > 1 else "",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        if ratio and ratio < workload.target:
            print(f"{workload.name} is short of its goal, {workload.target:g}", file=sys.stderr)
    return [f"{workload.name}: {fault}" for fault in faults]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join([*PARTS, *(w.name for w in WORKLOADS)]))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--correlation", type=float, default=0.5)
    parser.add_argument("--signal", type=float, default=1.0, help="0 for pure noise")
    parser.add_argument("--factors", action="store_true", help="every fifth predictor is a factor")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the rows")
    parser.add_argument("--alone", action="store_true", help="time modelsel only")
    parser.add_argument("--patience", type=float, default=3.0, help="seconds of repeats per side")
    options = parser.parse_args()
    known = PARTS | {workload.name: [workload] for workload in WORKLOADS}
    if unknown := set(options.names) - known.keys():
        parser.error(f"no part or workload is called {', '.join(unknown)}")
    chosen = [workload for name in options.names or PARTS for workload in known[name]]
    print("| Workload | Rows × predictors | Ours | Peers | Ratio | Memory |")
    print("|---|---|--:|---|--:|--:|")
    faults, versions = [], {}
    for workload in chosen:
        faults += race(
            replace(workload, rows=round(workload.rows * options.scale)), options, versions
        )
    print(f"\n{', '.join(f'{side} {number}' for side, number in versions.items())}")
    print(
        "\n".join(faults)
        or ("No peers were run." if options.alone else "Every answer agrees with R's.")
    )
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
