"""Spreadsheets, whose cells are typed by hand and so get the same care as text files."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from modelsel.data.file_notes import with_notes
from modelsel.data.formats import sheet_parts
from modelsel.data.formats.delimited import Declared, read_delimited
from modelsel.data.formats.records import as_bytes
from modelsel.data.options import Options
from modelsel.data.spelling import MOST_CODES, SIGNS, is_number, number, proven_mark
from modelsel.errors import ModelselError, hint, listing
from modelsel.notes import Note

Grid = list[list[Any]]
_MERGED = {".ods": sheet_parts.merged_in_ods, ".xlsb": sheet_parts.merged_in_xlsb}
_ROWS_JUDGED, _HEADING_ROWS = 100, 10


def read_workbook(path: Path, options: Options) -> pd.DataFrame:
    """One sheet: the one that `options` names, or else the one that holds the data."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        names = book.sheet_names
        if options.sheet is None:
            tables = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            shown = [each.name for each in tables if each.visible == SheetVisibleEnum.Visible]
            sheet = _data_sheet([book.get_sheet_by_name(name) for name in shown or names])
        else:
            sheet = book.get_sheet_by_name(_sheet_name(str(options.sheet), names))
        cells = sheet.to_python(skip_empty_area=False)
        find_merged = _MERGED.get(path.suffix.lower())
        merged = find_merged(path, sheet.name) if find_merged else sheet.merged_cell_ranges
    _fill_merged(cells, merged or ())
    decimal = options.decimal or _decimal_mark(cells, options)
    text = as_bytes(([_written(cell, decimal) for cell in row] for row in cells), "\t")
    declared = Declared(decimal, _coded_columns(cells))
    frame = read_delimited(text, replace(options, sep="\t"), declared=declared)
    if hidden := sheet_parts.hidden_rows(path, sheet.name):
        fact = f"The sheet's hidden rows were read with the others: {listing(hidden)}."
        frame = with_notes(frame, Note(fact, "skip_rows= leaves rows out.", joint="; "))
    if options.sheet is None and len(names) > 1:
        others = listing((repr(other) for other in names if other != sheet.name), joiner="or")
        advice = f"Pass sheet= to read {others}."
        frame = with_notes(frame, Note(f"The sheet {sheet.name!r} was read.", advice, joint=". "))
    return frame


def _data_sheet(sheets: Sequence[Any]) -> Any:
    """The longest sheet, if any before it hold only words, and no other has the same columns."""
    filled = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    tables = [sheet for sheet in filled if _has_values(sheet)]
    longest = max(filled, key=lambda sheet: sheet.height)
    chosen = filled[0] if tables == filled[:1] else longest
    names = _heading(chosen)
    has_rival = any(
        sheet is not chosen and sheet.height > 1 and 2 * len(names & _heading(sheet)) > len(names)
        for sheet in filled
    )
    if not has_rival and any(chosen is first for first in (*tables[:1], filled[0])):
        return chosen
    sizes = listing(f"{sheet.name!r} ({sheet.height:,} rows)" for sheet in filled)
    raise ModelselError(
        f"it has the sheets {sizes}. Say which holds the data, such as sheet={longest.name!r}."
    )


def _heading(sheet: Any) -> set[str]:
    """The words of the first row that has the most of them."""
    rows = sheet.to_python(nrows=_HEADING_ROWS)
    words = ({cell for cell in row if cell and isinstance(cell, str)} for row in rows)
    return max(words, key=len, default=set())


def _has_values(sheet: Any) -> bool:
    cells = [cell for row in sheet.to_python(nrows=_ROWS_JUDGED) for cell in row if cell != ""]
    return 10 * sum(not isinstance(cell, str) or is_number(cell) for cell in cells) > len(cells) > 8


def _sheet_name(wanted: str, names: list[str]) -> str:
    known = {str(at): name for at, name in enumerate(names, 1)} | {n: n for n in names}
    if wanted not in known:
        raise ModelselError(
            f"it has no sheet {wanted!r} (numbers count from 1). {hint(wanted, names)}"
        )
    return known[wanted]


def _fill_merged(cells: Grid, ranges: Iterable[sheet_parts.Range]) -> None:
    """Give a merged cell's value to the rows of the table that it spans."""
    is_blank = [all(cell == "" for cell in row) for row in cells]
    is_data = [not all(isinstance(cell, str) for cell in row) for row in cells]
    repeats: dict[int, set[str]] = {}
    for (top, left), (bottom, right) in ranges:
        if top >= len(cells) or left >= len(cells[top]):
            continue
        value, columns = cells[top][left], range(left, min(right + 1, len(cells[top])))
        for at in range(top, min(bottom + 1, len(cells))):
            # Spread over its row, a title would pass for the columns' names.
            for column in () if is_blank[at] else columns if is_data[at] else columns[:1]:
                cells[at][column] = value
        if right > left and bottom + 1 < len(cells) and not any(is_data[top : bottom + 2]):
            # "Before" over "weight", where "weight" is also under "After".
            names = cells[bottom + 1]
            counts = Counter(names)
            twice = repeats.setdefault(bottom + 1, {x for x in counts if x and counts[x] > 1})
            if len(columns) < len(names) and not any(is_data[:top]) and any(is_data):
                for column in columns:
                    names[column] = f"{value} " * (names[column] in twice) + names[column]


def _decimal_mark(cells: Grid, options: Options) -> str:
    """The mark in the numbers that are stored as text. True numbers say nothing of it."""
    as_text = {name for name, kind in options.types.items() if kind == "text"}
    columns = (x for x in zip(*cells, strict=True) if as_text.isdisjoint(x[:_ROWS_JUDGED]))
    texts = (cell.strip(SIGNS + " ") for x in columns for cell in x if isinstance(cell, str))
    figures = [text for text in dict.fromkeys(texts) if is_number(text)]
    if mark := proven_mark(figures):
        return mark
    for text in figures:
        by_point, by_comma = number(text, "."), number(text, ",")
        if by_point != by_comma and None not in (by_point, by_comma):
            raise ModelselError(
                f"the cell {text!r} is stored as text, and could be {by_point:g} or {by_comma:g}. "
                "Pass decimal='.' for the first or decimal=',' for the second."
            )
    return "."


def _coded_columns(cells: Grid) -> set[int]:
    """The columns of figures that were stored as text on purpose, as measurements seldom are."""
    merging, repeating, has_numbers = set(), set(), False
    for at, column in enumerate(zip(*cells, strict=True)):
        texts = Counter(cell.strip() for cell in column if isinstance(cell, str))
        figures = {text: value for text in texts if (value := number(text, ".")) is not None}
        if len(set(figures.values())) < len(figures):
            merging.add(at)
        if texts.total() < len(column):
            has_numbers = True
        elif 0 < 2 * len(figures) <= min(2 * MOST_CODES, sum(texts[text] for text in figures)):
            repeating.add(at)
    # A writer that stores everything as text declares nothing by it.
    return merging | repeating if has_numbers else merging


def _written(cell: object, decimal: str) -> str:
    """The cell as text that can be read back in only one way."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell)
