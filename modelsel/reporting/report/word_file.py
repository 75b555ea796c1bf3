"""A report as an editable Word document."""

import io
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from modelsel.display import Table
from modelsel.display.formats.word import add_table
from modelsel.reporting.report.document import Block, Bullets, Document, Figure, Omission, Verbatim

_WIDEST, _TALLEST = 6.5, 8.0  # inches of a page, with room left for a caption
_FIGURE_SCALE = 0.75  # brings a chart's lettering down to that of the tables
_LONGEST_PROPERTY = 255
_SERIF = "Times New Roman"
# Each style's typeface, size, and space before and after, in points.
_STYLES = {
    "Normal": (_SERIF, 11, 0, 6),
    "Title": (_SERIF, 18, 0, 10),
    "Heading 1": (_SERIF, 13, 16, 5),
    "Caption": (_SERIF, 10, 2, 12),
    "macro": ("Courier New", 9, 2, 8),
}


def to_word(document: Document) -> bytes:
    file = _blank(document.title)
    file.add_heading(document.title, 0)
    for section in document.sections:
        file.add_heading(section.title, 1)
        for block in section.blocks:
            _add(file, block)
    content = io.BytesIO()
    file.save(content)
    return content.getvalue()


def _blank(title: str) -> Any:
    """A black-on-white manuscript with page numbers."""
    file: Any = docx.Document()
    about, page = file.core_properties, file.sections[0]
    about.title, about.author, about.comments = title[:_LONGEST_PROPERTY], "", ""
    about.created = about.modified = datetime.now(UTC)
    page.left_margin = page.right_margin = Inches(1)
    for name, (typeface, size, before, after) in _STYLES.items():
        style = file.styles[name]
        # The template's theme fonts would override a named one, and its title has a blue rule.
        for inherited in style.element.xpath(".//w:rFonts | .//w:pBdr"):
            inherited.getparent().remove(inherited)
        style.font.name, style.font.size = typeface, Pt(size)
        style.font.color.rgb, style.font.bold = RGBColor(0, 0, 0), size > 11
        layout = style.paragraph_format
        layout.space_before, layout.space_after = Pt(before), Pt(after)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))
    return file


def _add(file: Any, block: Block) -> None:
    match block:
        case Table():
            add_table(file, block)
        case Figure(image, width, height, caption, alt):
            scale = min(_FIGURE_SCALE, _WIDEST / width, _TALLEST / height)
            holder = file.add_paragraph()
            holder.paragraph_format.keep_with_next = True
            picture = holder.add_run().add_picture(io.BytesIO(image), Inches(scale * width))
            picture._inline.docPr.set("descr", alt)
            file.add_paragraph(caption, "Caption")
        case Bullets(items):
            for item in items:
                file.add_paragraph(item, "List Bullet")
        case Verbatim(lines):
            file.add_paragraph("\n".join(lines), "macro")
        case Omission(text):
            file.add_paragraph().add_run(text).italic = True
        case _:
            file.add_paragraph(block)
