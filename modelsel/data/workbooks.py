"""Spreadsheets, whose cells are typed by hand and so get the same care as text files."""

from dataclasses import replace
from pathlib import Path

from modelsel.data.delimited import as_text, read_delimited
from modelsel.data.options import Contents, Options
from modelsel.errors import ModelselError, hint, listing


def read_workbook(path: Path, options: Options) -> Contents:
    """One sheet: the one that `options` names, or else the first with anything in it."""
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        names = book.sheet_names
        if options.sheet is None:
            name = next((name for name in names if book.get_sheet_by_name(name).height), names[0])
        else:
            name = _sheet_name(str(options.sheet), names)
        cells = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    rows = ([_written(cell, options.decimal or ".") for cell in row] for row in cells)
    contents = read_delimited(as_text(rows, "\t"), replace(options, sep="\t"))
    if options.sheet is not None or len(names) == 1:
        return contents
    others = listing((repr(other) for other in names if other != name), joiner="or")
    note = f"The sheet {name!r} was read. Pass sheet= to read {others}."
    return replace(contents, notes=(note, *contents.notes))


def _sheet_name(wanted: str, names: list[str]) -> str:
    known = {str(number): name for number, name in enumerate(names, 1)} | {n: n for n in names}
    if wanted not in known:
        raise ModelselError(
            f"it has no sheet {wanted!r} (numbers count from 1). {hint(wanted, names)}"
        )
    return known[wanted]


def _written(cell: object, decimal: str) -> str:
    """The cell as text that can be read back in only one way."""
    if not isinstance(cell, float):
        return str(cell)
    whole, _, decimals = repr(cell).removesuffix(".0").partition(".")
    padding = "0" * (len(decimals) == 3 and decimals.isdecimal())  # 1.234 could be 1234
    return f"{whole}{decimal}{decimals}{padding}" if decimals else whole
