"""Each peer's own environment, made on first use under `benchmarks/.peers`."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PEERS = HERE.parent / ".peers"

_R = ("r", ["r-base=4.4", "r-glmnet", "r-leaps", "r-proc", "r-rms", "r-jsonlite"])
_CONDA = {
    **dict.fromkeys(("R", "glmnet", "leaps", "pROC", "rms", "survival"), _R),
    "lme4": ("lme4", ["r-lme4", "r-jsonlite"]),
    "strangers": ("strangers", ["r-glmnet", "r-lme4", "r-mice", "r-ordinal", "r-jsonlite"]),
    "mice": ("mice", ["r-mice"]),
    "fastglm": ("fastglm", ["r-fastglm", "r-jsonlite"]),
}
_PYPI = (
    *("abess", "adelie", "glum", "gpboost", "lifelines"),
    *("lme-python", "mixedlm-rs", "scikit-survival"),
)


def command(side: str) -> list[str]:
    """What runs one side, after installing it if need be."""
    if side not in _CONDA and side not in _PYPI:
        return [sys.executable, str(HERE / "python_side.py")]
    name, packages = _CONDA.get(side, (side, [side, "numpy"]))
    prefix = PEERS / name
    if not (prefix / "ready").exists():
        print(f"Installing {', '.join(packages)}...", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        if side in _CONDA:
            asyncio.run(_install_conda(packages, prefix))
        else:
            uv = [sys.executable, "-m", "uv", "--quiet"]
            subprocess.run([*uv, "venv", "--python", sys.executable, prefix], check=True)
            subprocess.run([*uv, "pip", "install", "--python", prefix, *packages], check=True)
        (prefix / "ready").touch()
    if side in _CONDA:
        return [str(prefix / "bin" / "Rscript"), str(HERE / "r_side.R")]
    return [str(prefix / "bin" / "python"), str(HERE / "python_side.py")]


async def _install_conda(packages: list[str], prefix: Path) -> None:
    import rattler

    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
    await rattler.install(records, target_prefix=prefix, show_progress=False)
