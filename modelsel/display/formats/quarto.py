"""A table as Markdown for Quarto, which would answer an HTML output by adding web scripts."""

import re

from modelsel.display.cells import Cells, spans
from modelsel.display.formats.html_latex import to_html, to_latex
from modelsel.display.formats.markdown_csv import to_markdown
from modelsel.display.formats.widths import GAP, lay_out, total
from modelsel.display.formats.word import to_openxml

_TYPST_WIDTH = 98


def to_quarto(table: Cells) -> str:
    """Every format at once, since one kernel may serve several. Pandoc keeps the one it needs."""
    raw = {
        "html": to_html(table),
        "latex": to_latex(table),
        "typst": "\n".join(_typst(*panel) for panel in lay_out(table, _TYPST_WIDTH)),
        "openxml": to_openxml(table),
    }
    blocks = {name: f"```{{={name}}}\n{markup}\n```\n" for name, markup in raw.items()}
    # PowerPoint takes raw openxml too, but not Word's.
    word = f'::: {{.content-visible when-format="docx"}}\n{blocks.pop("openxml")}:::\n'
    others = to_markdown(table)
    for served in ("html", "markdown", "latex", "typst", "docx"):
        others = f'::: {{.content-hidden when-format="{served}"}}\n{others}\n:::\n'
    return "\n".join([*blocks.values(), word, others])


def _typst(table: Cells, widths: list[int]) -> str:
    line = max(total(widths) + GAP, _TYPST_WIDTH * 3 // 4)
    head = ["table.hline(stroke: 0.8pt)"]
    if any(header.spanner for header in table.headers):
        for spanner, start, stop in spans(table.headers):
            rule = "width: 100%, stroke: (bottom: 0.4pt), inset: (bottom: 4pt)"
            label = f"block({rule}, strong({_string(spanner)}))" if spanner else "[]"
            head.append(f"table.cell(colspan: {stop - start}, align: center + bottom, {label})")
    head += [
        f"table.cell(align: {header.align} + bottom, strong({_string(header.text)}))"
        for header in table.headers
    ]
    head.append("table.hline(stroke: 0.4pt)")
    rows = []
    for row in table.rows:
        label, *cells = map(_string, row.cells)
        rows.append(", ".join([f"pad(left: {row.indent}em, {label})", *cells]))
    grid = [
        "table(stroke: none, inset: (x: 3pt, y: 3pt)",
        f"columns: ({''.join(f'{(width + GAP) / line:.2%},' for width in widths)})",
        f"align: ({''.join(f'{header.align},' for header in table.headers)})",
        f"table.header({', '.join(head)})",
        *rows,
        "table.hline(stroke: 0.8pt))",
    ]
    title = [f"text(10pt, strong({_string(table.title)}))"] if table.title else []
    return "\n".join(
        [
            "#block(width: 100%, below: 1.4em, {",
            "set text(9pt); set par(justify: false); set align(left); set block(spacing: 0.7em)",
            *(f"block(sticky: true, {text})" for text in (*title, *map(_string, table.subtitle))),
            ",\n".join(grid),
            *(f"block(text(8pt, {_string(text)}))" for text in table.small_print),
            "})",
        ]
    )


def _string(text: str) -> str:
    """A Typst string, in which Quarto will find no shortcode."""
    return '"' + re.sub(r'[\\"<]', lambda sign: f"\\u{{{ord(sign[0]):x}}}", text) + '"'
