"""How long `ms.read` takes over `pandas.read_csv`, on a million clean rows.

Run with `python -m benchmarks.reading [ROWS]`. pandas is told what we have to find out: the
separator, the decimal mark, and which columns are dates or zero-padded.
"""

import csv
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import modelsel as ms

REPEATS = 5


def tables(n: int) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """Each table's name, its frame, and the options with which it is written."""
    random = np.random.default_rng(0)
    clinic = pd.DataFrame(
        {
            "id": np.arange(n) + 1,
            "age": random.integers(18, 95, n),
            "sex": random.choice(["Female", "Male"], n),
            "bmi": random.normal(27, 4, n).round(1),
            "glucose": random.lognormal(1.7, 0.3, n).round(2),
            "town": random.choice(["Girona", "Reus", "Vic", "Olot", "Lleida"], n),
            "pressure": random.integers(90, 200, n),
            "died": random.integers(0, 2, n),
        }
    )
    gappy = clinic.mask(random.random(clinic.shape) < [0, 0, 0, 0.1, 0.1, 0.1, 0, 0])
    yield "Ten measurements", pd.DataFrame(random.normal(size=(n, 10)).round(4)).add_prefix("x"), {}
    yield "Ten counts", pd.DataFrame(random.poisson(20, (n, 10))).add_prefix("x"), {}
    yield "Numbers and levels", clinic, {}
    yield "With gaps", gappy, {}
    yield "As R writes it", gappy, {"quoting": csv.QUOTE_NONNUMERIC}
    yield "Semicolons, decimal commas", clinic, {"sep": ";", "decimal": ","}
    yield "Accents", clinic.replace({"Reus": "Mataró"}), {}
    yield "Text identifiers", clinic.assign(id="P" + clinic["id"].astype(str)), {}
    yield "Zero-padded identifiers", clinic.assign(id=clinic["id"].astype(str).str.zfill(8)), {}
    days = pd.Timestamp("2015-01-01") + pd.to_timedelta(random.integers(0, 3000, n), "D")
    yield "Dates", clinic.assign(seen=days), {}


def seconds(read: Callable[..., object], path: Path, **options: Any) -> float:
    start = time.perf_counter()
    read(path, **options)
    return time.perf_counter() - start


def main(n: int) -> None:
    print(f"| Table | pandas {pd.__version__} | Ours | Times as long |\n|---|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame, written in tables(n):
            frame.to_csv(path, index=False, **written)
            told = {key: written[key] for key in ("sep", "decimal") if key in written}
            told["parse_dates"] = list(frame.select_dtypes("datetime"))
            told["dtype"] = {"id": "str"} if name.startswith("Zero") else None
            found, expected = ms.read(path), pd.read_csv(path, **told)
            pd.testing.assert_frame_equal(found, expected, check_dtype=False)
            pairs = [
                (seconds(pd.read_csv, path, **told), seconds(ms.read, path)) for _ in range(REPEATS)
            ]
            theirs, ours = np.min(pairs, axis=0)
            print(f"| {name} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.1f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
