"""Students install the package on Google Colab, where replacing a library means a restart."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

# From pip-freeze.txt in the repository googlecolab/backend-info.
COLAB = {
    "charset-normalizer": "3.4.9",
    "dask": "2026.8.0",
    "imbalanced-learn": "0.14.2",
    "ipykernel": "6.17.1",
    "joblib": "1.6.0",
    "matplotlib": "3.10.0",
    "nbclient": "0.10.4",
    "nbformat": "5.11.1",
    "numba": "0.61.2",
    "numpy": "2.1.3",
    "orjson": "3.13.0",
    "pandas": "2.2.3",
    "patsy": "1.0.3",
    "platformdirs": "4.13.6",
    "pyarrow": "23.0.1",
    "pyyaml": "6.0.3",
    "rich": "13.9.4",
    "scikit-learn": "1.6.1",
    "scipy": "1.16.3",
    "statsmodels": "0.15.0",
    "threadpoolctl": "3.7.0",
    "typer": "0.27.3",
}


def test_every_requirement_admits_colabs_version():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    lists = (project["dependencies"], *project["optional-dependencies"].values())
    shared = [need for each in lists for need in map(Requirement, each) if need.name in COLAB]
    assert shared and [need for need in shared if COLAB[need.name] not in need.specifier] == []
