"""A table as a real, editable Word table, ruled as journals rule theirs."""

import io
from typing import Any

import docx
from docx.document import Document
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt

from modelsel.display.cells import Cells, spans
from modelsel.display.formats.widths import GAP, lay_out, total

_SIZE, _SMALL, _TITLE = 9, 8, 10.5
_ROOMY, _EASY, _TIGHT = 6.5, 5.5, 4.6  # Points allowed for one character, at _SIZE.
_HEAVY, _LIGHT = 8, 4  # Rules, in eighths of a point.
_ROWS_KEPT_TOGETHER = 20
_ALIGN = {
    "left": WD_ALIGN_PARAGRAPH.LEFT,
    "right": WD_ALIGN_PARAGRAPH.RIGHT,
    "centre": WD_ALIGN_PARAGRAPH.CENTER,
}


def add_table(document: Document, table: Cells) -> None:
    """Append `table`, with its title and notes, in the document's own typeface."""
    table = table.printable()
    page: Any = document.sections[-1]
    room = (page.page_width - page.left_margin - page.right_margin) / Pt(1)
    if table.title:
        title = document.add_paragraph()
        _write(title, table.title, size=_TITLE, bold=True, keep=True)
        title.paragraph_format.space_before = Pt(10)
    for line in table.subtitle:
        _write(document.add_paragraph(), line, keep=True)
    # Set tight only if that saves a panel, since a wide typeface would then break numbers.
    panels = min((lay_out(table, int(room / each) - GAP) for each in (_EASY, _TIGHT)), key=len)
    for at, (panel, widths) in enumerate(panels):
        if at:
            _write(document.add_paragraph(), "")
        character = min(room / (total(widths) + GAP), _ROOMY)
        _add_grid(document, panel, [character * (width + GAP) for width in widths])
    # Word joins tables that no paragraph separates.
    for line in table.small_print or ("",):
        last = document.add_paragraph()
        _write(last, line, size=_SMALL)
    last.paragraph_format.space_after = Pt(10)


def to_word(table: Cells) -> bytes:
    """A .docx file that holds `table` alone."""
    document = docx.Document()
    document.styles["Normal"].font.name = "Times New Roman"
    document.sections[0].left_margin = document.sections[0].right_margin = Inches(1)
    document.core_properties.author = document.core_properties.comments = ""
    add_table(document, table)
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def to_openxml(table: Cells) -> str:
    """The markup of `table`, for the body of a document that another program is writing."""
    document = docx.Document()
    document.sections[0].left_margin = document.sections[0].right_margin = Inches(1)
    add_table(document, table)
    return "".join(part.xml for part in document.element.body[:-1])


def _add_grid(document: Document, table: Cells, points: list[float]) -> None:
    grid = document.add_table(0, len(points))
    grid.autofit = True
    for column, width in zip(grid.columns, points, strict=True):
        column.width = Pt(width)
    look = grid._tbl.tblPr.find(qn("w:tblLook"))
    borders = _element("tblBorders", _rule("top", _HEAVY), _rule("bottom", _HEAVY))
    grid._tbl.tblPr.find(qn("w:tblLayout")).addprevious(borders)
    margins = (_element(side, w=70, type="dxa") for side in ("left", "right"))
    look.addprevious(_element("tblCellMar", *margins))

    if any(header.spanner for header in table.headers):
        cells = _add_row(grid, repeats=True)
        for spanner, start, stop in spans(table.headers):
            if spanner:
                _heading(cells[start].merge(cells[stop - 1]), spanner, "centre", inset=True)
            for cell in () if spanner else cells[start:stop]:
                _write(cell.paragraphs[0], "", keep=True)
    for cell, header in zip(_add_row(grid, repeats=True), table.headers, strict=True):
        _heading(cell, header.text, header.align)
    for row in table.rows:
        keep = row.heading or len(table.rows) <= _ROWS_KEPT_TOGETHER
        paragraphs = [cell.paragraphs[0] for cell in _add_row(grid, repeats=False)]
        for paragraph, text, header in zip(paragraphs, row.cells, table.headers, strict=True):
            _write(paragraph, text, align=header.align, keep=keep)
        paragraphs[0].paragraph_format.left_indent = Pt(_SIZE * row.indent)


def _add_row(grid: Any, *, repeats: bool) -> Any:
    row = grid.add_row()
    flags = ("cantSplit", "tblHeader") if repeats else ("cantSplit",)
    row._tr.get_or_add_trPr().extend(map(_element, flags))
    return row.cells


def _heading(cell: Any, text: str, align: str, *, inset: bool = False) -> None:
    """An `inset` rule belongs to the paragraph, so it stops short of its neighbour's."""
    paragraph = cell.paragraphs[0]
    _write(paragraph, text, align=align, bold=True, keep=True)
    if inset:
        paragraph._p.pPr.find(qn("w:spacing")).addprevious(
            _element("pBdr", _rule("bottom", _LIGHT))
        )
    else:
        cell._tc.get_or_add_tcPr().append(_element("tcBorders", _rule("bottom", _LIGHT)))
    cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM


def _write(
    paragraph: Any,
    text: str,
    *,
    size: float = _SIZE,
    align: str = "left",
    bold: bool = False,
    keep: bool = False,
) -> None:
    run = paragraph.add_run(text)
    run.font.size, run.font.bold = Pt(size), bold or None
    layout = paragraph.paragraph_format
    layout.alignment, layout.keep_with_next = _ALIGN[align], keep or None
    layout.space_before = layout.space_after = Pt(1.5)
    layout.line_spacing = 1
    # An empty cell takes its height from the paragraph mark.
    paragraph._p.pPr.append(_element("rPr", _element("sz", val=round(2 * size))))


def _rule(side: str, weight: int) -> Any:
    return _element(side, val="single", sz=weight, space=0, color="auto")


def _element(name: str, *children: Any, **attributes: object) -> Any:
    element = OxmlElement(f"w:{name}", {qn(f"w:{k}"): str(v) for k, v in attributes.items()})
    element.extend(children)
    return element
