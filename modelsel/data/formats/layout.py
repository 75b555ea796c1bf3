"""Where in a sheet the column names are, and where its data begin and end."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from modelsel.data.options import Options
from modelsel.data.spelling import DASHES, GAPS, date, is_number
from modelsel.errors import ModelselError

Row = Sequence[str]
_ROWS_JUDGED = 40
_COLUMNS_JUDGED = 200
_REMARK = re.compile(r"[*†‡#] ?\w.* |[^\W\d]+: \S")


@dataclass(frozen=True)
class SheetLayout:
    """The header's cells (None if there is no header), and the position of the first data row.

    `wording` is a row that says in full what each column is, as a survey's questions do.
    """

    names: Row | None
    start: int
    notes: tuple[str, ...] = ()
    wording: Row = ()


def find_layout(rows: Sequence[Row], options: Options) -> SheetLayout:
    """Lay out the first `rows` of a sheet, whose cells are stripped."""
    header = options.header
    used = [at for at, row in enumerate(rows) if any(row)]
    if not used:
        raise ModelselError("it is empty. Export the data again.")
    if header is False:
        return SheetLayout(None, used[0])
    if len(used) > 2 and all(cell.startswith('{"ImportId"') for cell in rows[used[2]] if cell):
        note = f"Rows {used[1] + 1} and {used[2] + 1} are Qualtrics' wording and codes, not data."
        if header in (None, True, used[0] + 1):
            return SheetLayout(rows[used[0]], used[2] + 1, (note,), rows[used[1]])
    if header is not None and header is not True:
        if header - 1 not in used:
            raise ModelselError(f"row {header} is empty. Give header= the row of the column names.")
        return SheetLayout(rows[header - 1], header)

    numeric = numeric_columns([rows[at] for at in used[1:]])
    titles = _count_titles([rows[at] for at in used], numeric)
    top, below = used[titles], [rows[at] for at in used[titles + 1 :]]
    if header is None and not _is_header(rows[top], below, numeric, top + 1):
        if titles:
            raise _unsure(used[0] + 1)
        note = "The first row holds data, so the columns are named V1, V2 and so on."
        return SheetLayout(None, top, (note,))
    notes, start, wording = [], top + 1, list[str]()
    if titles:
        notes.append(f"The column names are in row {top + 1}; the text above them was skipped.")
    if below and not options.keeps_rows:
        wording = list(below[0]) if _is_wording(below[0], below[1:]) else wording
        if wording or _is_units(below[0], below[1:], numeric):
            start = used[titles + 1] + 1
            notes.append(
                f"Row {start} describes the columns or gives their units, and was skipped."
            )
    return SheetLayout(rows[top], start, tuple(notes), wording)


def count_footnotes(rows: Sequence[Row], width: int, numeric: set[int]) -> int:
    """How many of a sheet's last `rows` are remarks under its table, or blank rows among them."""
    count = 0
    for back, row in enumerate(reversed(rows), 1):
        filled = [at for at, cell in enumerate(row) if cell]
        if not filled:  # a blank row sets apart whatever lies below it
            count = back
            continue
        first, is_short = filled[0], len(row) < width
        has_values = any(_is_value(row[at]) for at in numeric.intersection(filled))
        is_sparse = (is_short or 2 * len(filled) <= width) and not has_values
        if not (is_sparse and _is_word(row[first])) or _recurs(row, first, rows[:-back]):
            break
        # Over text, a few words could be a patient of whom nothing else is known.
        is_phrase = len(row[first].split()) > (1 if first in numeric or is_short else 4)
        if count == back - 1 and (_REMARK.match(row[first]) or (is_phrase and not filled[1:])):
            count = back
    return count


def column_names(cells: Row) -> tuple[list[str], tuple[str, ...]]:
    """A distinct name for every column, and a note for each repeated one."""
    names: dict[str, None] = {}
    notes = []
    given = [" ".join(cell.split()) for cell in cells]
    taken, copies = set(given), Counter[str]()
    for position, cell in enumerate(given, 1):
        name = stem = cell or f"V{position}"
        while name in names or (name != cell and name in taken):
            copies[stem] += 1
            name = f"{stem}.{copies[stem]}"
        if cell and name != cell:
            notes.append(f"Column {position} repeats the name {cell!r}, and is now {name!r}.")
        names[name] = None
    return list(names), tuple(notes)


def _is_value(cell: str) -> bool:
    return is_number(cell) or date(cell) is not None


def _is_word(cell: str) -> bool:
    return cell not in GAPS and cell not in DASHES and cell[0] not in "<>" and not _is_value(cell)


def numeric_columns(rows: Sequence[Row]) -> set[int]:
    votes = Counter[int]()
    for row in rows[-_ROWS_JUDGED:]:
        for at, cell in enumerate(row[:_COLUMNS_JUDGED]):
            votes[at] += 2 if _is_value(cell) else -_is_word(cell)
    return {at for at, vote in votes.items() if vote > 0}


def _names_numbers(row: Row, numeric: set[int]) -> bool:
    """Whether the row has words, and no values, where other rows have values."""
    cells = [row[at] for at in numeric if at < len(row)]
    return any(map(_is_word, cells)) and not any(map(_is_value, cells))


def _count_titles(rows: Sequence[Row], numeric: set[int]) -> int:
    """How many rows of titles, export details and group names lie above the table."""
    filled = [sum(map(bool, row)) for row in rows]
    if len(rows[0]) > 1 and all(rows[0][1:]) and len(rows[0]) == len(rows[-1]) and not rows[0][0]:
        return 0  # R leaves the column of row names unnamed
    first = next(at for at, count in enumerate(filled) if 2 * count > max(filled))
    if 2 * filled[0] >= max(filled) > 3 and _names_numbers(rows[0], numeric):
        first = 0
    for at in range(first + 1, len(rows)):
        if filled[at] > max(filled[:at]) and _names_numbers(rows[at], numeric):
            return at
        if filled[at] == max(filled):
            break
    return first


def _recurs(row: Row, at: int, below: Sequence[Row]) -> bool:
    return any(row[at] in other[at : at + 1] for other in below)


def _is_header(row: Row, below: Sequence[Row], numeric: set[int], number: int) -> bool:
    words = [at for at, cell in enumerate(row[:_COLUMNS_JUDGED]) if _is_word(cell)]
    values = [cell for cell in row if _is_value(cell)]
    new_words = [at for at in words if not _recurs(row, at, below)]
    if numeric.intersection(words) or (new_words and not values):
        return True
    # Names such as 2019, 2020, 2021 cannot be told from data.
    counting = len(values) > 2 and all(cell.isdecimal() and len(cell) < 9 for cell in values)
    counting = counting and all(int(cell) == int(values[0]) + at for at, cell in enumerate(values))
    if new_words or counting or not values:
        raise _unsure(number)
    return False


def _is_wording(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row asks questions, to which the rows below give other answers."""
    cells = row[:_COLUMNS_JUDGED]
    asks = any(" " in cell and cell.endswith("?") for cell in cells)
    is_new = asks and not any(_recurs(row, at, below) for at in range(len(cells)))
    return is_new and len(cells) > 1 and len(below) > 4 and all(map(_is_word, cells))


def _is_units(row: Row, below: Sequence[Row], numeric: set[int]) -> bool:
    words = [at for at, cell in enumerate(row[:_COLUMNS_JUDGED]) if _is_word(cell)]
    if any(map(_is_value, row)) or any(_recurs(row, at, below) for at in words):
        return False
    if not words:
        # Over text, a lone dash is a negative result.
        is_rule = all(
            cell in DASHES and (at in numeric or cell[1:]) for at, cell in enumerate(row) if cell
        )
        return len(row) > 1 and is_rule
    units = {row[at] for at in numeric.intersection(words)}
    return len(units) > 1 or any(not unit[0].isalnum() for unit in units)


def _unsure(number: int) -> ModelselError:
    return ModelselError(
        f"row {number} could be column names or data. Pass header=False if the file has no "
        "names, or else the number of their row, such as header=1."
    )
