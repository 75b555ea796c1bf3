"""A table as HTML or LaTeX, by way of great-tables."""

import re
import unicodedata
from html import escape

import pandas as pd
from great_tables import GT

from modelsel.display.cells import Cells, spans
from modelsel.display.formats.widths import GAP, lay_out, total

# Takes the place of great-tables' 20 kB of styles. Colours are inherited, to suit any theme; the
# !important ones undo the stripes and borders that Jupyter and reveal.js give to every table.
STYLE = """\
.ms-table{width:fit-content;min-width:min(100%,30em);max-width:100%;margin:1em 0;
line-height:1.35;text-align:left}
.reveal .ms-table{font-size:.56em;margin:.6em auto}
.ms-table>.ms-text{contain:inline-size;overflow-wrap:anywhere;font-size:.87em;opacity:.8;
margin:.2em 0}
.ms-table>.ms-title{font-size:1em;font-weight:600;opacity:1}
.ms-table>.ms-grid{overflow-x:auto;margin:.5em 0}
.ms-table .ms-grid table{width:100%;margin:0;table-layout:auto;border-collapse:collapse;
font:inherit;font-size:.92em;font-variant-numeric:tabular-nums;color:inherit;border:solid;
border-width:2px 0}
.ms-table .ms-grid :is(thead,tbody,tr,th,td){background:none!important;border:0!important}
.ms-table .ms-grid thead{border-bottom:1px solid!important}
.ms-table .ms-grid :is(th,td){padding:.2em .6em;max-width:none;font-weight:400;
vertical-align:top;text-align:left!important}
.ms-table .ms-grid thead th{font-weight:600;vertical-align:bottom}
.ms-table .ms-grid .gt_right{text-align:right!important}
.ms-table .ms-grid td.gt_right{white-space:nowrap}
.ms-table .ms-grid .gt_center{text-align:center!important;padding-bottom:0}
.ms-table .ms-grid .gt_column_spanner{display:block;border-bottom:1px solid;padding-bottom:.2em}
.ms-table .ms-grid .gt_stub{min-width:8em}
.ms-table .ms-grid .gt_indent_1{padding-left:1.8em}
.ms-table .ms-grid .gt_indent_2{padding-left:3em}"""

_PAGE_STYLE = """\
:root{color-scheme:light dark;font-family:system-ui,sans-serif}
body{margin:1rem auto;padding:0 1rem;max-width:64rem}"""
PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
{body}
</body>
</html>
"""

# Control codes never occur in a printable table, so they can mark places in the library's output.
_BREAK, _OPEN, _CLOSE, _INDENT, _NEWLINE = "\x01", "\x02", "\x03", "\x04", "\x05"
_LATEX_WIDTH = 84
_LATEX_SIGNS = {
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",
    "*": "{*}",
    "≤": r"\ensuremath{\leq}",
    "≥": r"\ensuremath{\geq}",
    "−": r"\ensuremath{-}",
    _INDENT: r"\hspace*{1em}",
    _NEWLINE: r"\\ ",
    **{
        letter: rf"\ensuremath{{\{unicodedata.name(letter).split()[-1].lower()}}}"
        for letter in "αβγδεηθκμπρστφχω"
    },
    "λ": r"\ensuremath{\lambda}",
}


def to_html(table: Cells, *, styled: bool = True) -> str:
    """An HTML fragment. A page of many tables may hold `STYLE` once and pass ``styled=False``."""
    grid = _great(table, [row.cells for row in table.rows], stub=True)
    for depth in {row.indent for row in table.rows} - {0}:
        rows = [at for at, row in enumerate(table.rows) if row.indent == depth]
        grid = grid.tab_stub_indent(rows, min(depth, 2))
    inside = grid.as_raw_html().partition("<thead>")[2].rpartition("</table>")[0]
    # Ids are made from labels, so they would clash between tables. Each heading has its scope.
    inside = re.sub(rf' (id|headers)="[^"]*"|[{_BREAK}{_OPEN}{_CLOSE}]', "", inside)
    inside = re.sub(r"\n\s*", "\n", inside)

    def lines(texts: tuple[str, ...], kind: str = "ms-text") -> list[str]:
        return [f'<div class="{kind}">{escape(text)}</div>' for text in texts if text]

    name = escape(table.title or "Table")
    return "\n".join(
        [
            '<div class="ms-table mathjax_ignore tex2jax_ignore">',
            *([f"<style>{STYLE}</style>"] if styled else []),
            *lines((table.title,), "ms-text ms-title"),
            *lines(table.subtitle),
            '<div class="ms-grid" tabindex="0">',
            f'<table aria-label="{name}" data-quarto-disable-processing="true">',
            f"<thead>{inside}</table>\n</div>",
            *lines(table.small_print),
            "</div>",
        ]
    )


def to_page(table: Cells) -> str:
    """A whole HTML page that needs no other file."""
    return PAGE.format(title=escape(table.title or "Table"), style=_PAGE_STYLE, body=to_html(table))


def to_latex(table: Cells) -> str:
    """A `longtable` for each panel, with headings that repeat on every page."""
    needs = "% Needs \\usepackage{array,booktabs,caption,longtable}\n"
    return needs + "\n".join(_longtable(*panel) for panel in lay_out(table, _LATEX_WIDTH))


def _longtable(table: Cells, widths: list[int]) -> str:
    cells = [(_INDENT * row.indent + row.cells[0], *row.cells[1:]) for row in table.rows]
    grid = _great(table, cells, stub=False)
    if table.title or table.subtitle:
        subtitle = _marked(_NEWLINE.join(table.subtitle)) if table.subtitle else None
        grid = grid.tab_header(_marked(table.title), subtitle)
    for line in table.small_print:
        grid = grid.tab_source_note(_marked(line))
    latex = grid.as_latex(use_longtable=True)

    line_width = max(total(widths) + GAP, _LATEX_WIDTH * 3 // 4)
    shares = [(width + GAP) / line_width for width in widths]
    ragged = {"left": r"\raggedright", "right": r"\raggedleft"}
    columns = "".join(
        rf">{{{ragged[header.align]}\arraybackslash}}p{{\dimexpr {share:.3f}\linewidth-6.1pt}}"
        for header, share in zip(table.headers, shares, strict=True)
    )
    top, _, rest = (
        latex.partition("\\begin{longtable}")[2].partition("\n")[2].partition("\\toprule")
    )
    headings, _, body = rest.partition("\\midrule")
    top = top.replace("{\n{\\large", "{%\n{\\normalsize\\bfseries")
    head = f"\\toprule{headings}\\midrule\n"
    latex = (
        "\\begingroup\\footnotesize\\setlength{\\tabcolsep}{3pt}\\setlength{\\LTpost}{3pt}\n"
        "\\setlength{\\LTleft}{0pt}\\setlength{\\LTcapwidth}{\\linewidth}\n"
        "\\captionsetup{singlelinecheck=false,justification=raggedright}\n"
        f"\\begin{{longtable}}{{{columns}}}\n{top.lstrip()}{head}\\endfirsthead\n{head}\\endhead\n"
    ) + body.replace("\\begin{minipage}", "\\noindent\\begin{minipage}")
    return re.sub(f"{_OPEN}(.*?){_CLOSE}", _finish_escaping, latex)


def _finish_escaping(marked: re.Match[str]) -> str:
    """Deal with what great-tables leaves: bars, ligatures, and signs that pdfLaTeX lacks."""
    text = marked[1].replace(_BREAK, "").translate(str.maketrans(_LATEX_SIGNS))
    return re.sub(r"([-',])(?=\1)", r"\1{}", text)


def _marked(text: str) -> str:
    """great-tables reads a label with ``{{`` in it as markup, and then escapes none of it."""
    return _OPEN + text.replace("{", "{" + _BREAK) + _CLOSE


def _great(table: Cells, cells: list[tuple[str, ...]], *, stub: bool) -> GT:
    """The headings and cells. With `stub`, the first column holds the headings of the rows."""
    names = [f"column{at}" for at in range(len(table.headers))]
    headers = dict(zip(names, table.headers, strict=True))
    frame = pd.DataFrame([map(_marked, row) for row in cells], columns=names, dtype=object)
    grid = GT(frame, rowname_col=names[0] if stub else None, id="table")
    if stub:
        grid = grid.tab_stubhead(_marked(headers.pop(names[0]).text))
    grid = grid.cols_label({name: _marked(header.text) for name, header in headers.items()})
    for align in ("left", "right"):
        grid = grid.cols_align(align, [name for name in headers if headers[name].align == align])
    for spanner, start, stop in spans(list(headers.values())):
        if spanner:
            under = list(headers)[start:stop]
            grid = grid.tab_spanner(_marked(spanner), under, id=f"over-{under[0]}")
    return grid
