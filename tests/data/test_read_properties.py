import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import modelsel as ms
from tests.support import dataset

DIALECTS = st.fixed_dictionaries(
    {
        "sep": st.sampled_from(",;\t"),
        "decimal": st.sampled_from(".,"),
        "group": st.sampled_from(["", "mark", "\xa0"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "gap": st.sampled_from(["", "NA", "n/a", ".", "#N/A"]),
        "end": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "pad": st.sampled_from(["", " "]),
        "day": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
        "title": st.booleans(),
    }
)
CELLS = [
    st.floats(-1e6, 1e6).map(lambda x: round(x, 3)),
    st.integers(-5000, 5000).map(float),
    st.sampled_from(["típic", "None", "a;b", "x, y", 'say "no"', "Größe €", "two\nlines"]),
    st.dates(pd.Timestamp("1900-01-01").date(), pd.Timestamp("2050-01-01").date()).map(
        pd.Timestamp
    ),
]


def saved(
    frame,
    sep=",",
    decimal=".",
    group="",
    encoding="utf-8",
    gap="",
    end="\n",
    quoting=csv.QUOTE_MINIMAL,
    pad="",
    day="",
    title=False,
):
    group = {".": ",", ",": "."}[decimal] if group == "mark" else group

    def spelt(cell):
        if pd.isna(cell):
            return gap
        if isinstance(cell, pd.Timestamp):
            return cell.strftime(day)
        if isinstance(cell, str):
            return cell
        return f"{cell:,}".removesuffix(".0").translate({ord(","): group, ord("."): decimal})

    blank = [""] * frame.shape[1]
    above = [["Export of ward 3", *blank[1:]], blank] if title else []
    rows = [[pad + spelt(cell) + pad for cell in row] for row in frame.to_numpy(object)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=sep, quoting=quoting)
    writer.writerows([*above, list(frame), *rows])
    return text.getvalue().replace("\r\n", end).encode(encoding)


@st.composite
def frames(draw):
    """The first row leaves no doubt about the decimal mark or the order of day and month."""
    n = draw(st.integers(1, 8))
    columns = {"weight": [70.5] * (n + 1)}
    firsts = [0.25, 1.0, "típic", pd.Timestamp("2020-01-31")]
    for at, kind in enumerate(draw(st.lists(st.integers(0, 3), min_size=1, max_size=5))):
        cells = draw(st.lists(st.none() | CELLS[kind], min_size=n, max_size=n))
        columns[f"año {at}"] = [firsts[kind], *cells]
    frame = pd.DataFrame(columns)
    return frame.where(frame.notna())  # pandas 2 would keep None among text


@settings(max_examples=80)
@given(frame=frames(), dialect=DIALECTS)
def test_random_frames_read_back_equal(read, frame, dialect):
    found = read(saved(frame, **dialect))
    assert "problems" not in found.attrs
    found = found.astype(dict.fromkeys(found.select_dtypes("int"), float))
    pd.testing.assert_frame_equal(found, frame, rtol=1e-15, atol=0)


@pytest.mark.parametrize(("name", "formula"), [("liver", "disease ~ ."), ("heart", "AHD ~ .")])
@pytest.mark.parametrize(
    "dialect",
    [
        {},
        {"encoding": "utf-8-sig", "end": "\r\n", "gap": "NA", "quoting": csv.QUOTE_ALL},
        {"sep": ";", "decimal": ",", "encoding": "cp1252", "group": "mark", "title": True},
        {"sep": ";", "gap": "n/a", "pad": " "},
        {"sep": "\t", "decimal": ",", "encoding": "utf-16", "group": "\xa0"},
        {"decimal": ",", "group": "mark", "gap": "."},
        {"group": "mark", "title": True, "end": "\r"},
    ],
)
def test_resaved_files_give_the_same_coefficients(read, name, formula, dialect):
    clean = dataset(name)
    found, expected = (
        ms.glm(formula, read(saved(clean, **dialect))).coef,
        ms.glm(formula, clean).coef,
    )
    assert list(found.index) == list(expected.index)
    np.testing.assert_allclose(found, expected, rtol=1e-10)


PIECES = [
    *",,;;\t| \"'\n\n\n\r.-<%{}\0\ufeff\x1a\x1c\x85é٣",
    *("\r\n", "a", "b", "1", "0", "1,234", "1.234", "1e999", "9" * 25, "NA", "TRUE", "Total"),
    *("03/04/2020", "2020-01-31", "T25:00", " 10:00+02:00", "0000-00-00", "sep=;", "```", "inf"),
]
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "header": st.sampled_from([True, False, 1, 3, 10**30]),
        "encoding": st.sampled_from(["cp1252", "utf-16", "shift_jis"]),
        "sep": st.sampled_from(",; \t"),
        "decimal": st.sampled_from(".,"),
        "dayfirst": st.booleans(),
        "na": st.sampled_from(["a", 1, ["", "1,234"]]),
    },
)
CELL = st.lists(st.sampled_from(PIECES), max_size=2).map("".join)
GRID = st.lists(st.tuples(CELL, CELL, CELL).map(",".join), max_size=6).map("\n".join)


@settings(max_examples=200)
@example(content='a,b\n"' + "x" * 200_000, options={})
@given(content=st.binary() | GRID | st.lists(CELL).map("".join), options=OPTIONS)
def test_any_content_gives_a_frame_or_a_clear_error(read, content, options):
    try:
        frame = read(content, **options)
    except ms.ModelselError as error:
        assert "data.csv" in str(error)
    else:
        assert not frame.empty
        assert frame.columns.is_unique
