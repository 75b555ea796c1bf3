"""A report as one HTML page that loads nothing and runs no script."""

import re
from base64 import b64encode
from html import escape

from modelsel.display import Table
from modelsel.display.formats import html_latex
from modelsel.reporting.report.document import Block, Bullets, Document, Figure, Omission, Verbatim

_PIXELS_PER_INCH = 96
_UNDERSCORE_IN_HEADING = re.compile(r"_(?=[^<>]{4,}</th>)")  # where a long name may break
# A table that is too wide scrolls, under a shadow that the white background covers at its end.
_STYLE = """\
html{font:16px/1.55 system-ui,sans-serif;color:#222;background:#fff}
body{max-width:54rem;margin:2rem auto 4rem;padding:0 1rem}
h1,p,li,figcaption{overflow-wrap:anywhere}
h1{font-size:1.7rem;line-height:1.25;margin:0 0 .8rem}
h2{font-size:1.25rem;margin:2.2rem 0 .7rem;padding-bottom:.2rem;border-bottom:1px solid #ccc}
nav{display:flex;flex-wrap:wrap;gap:.2rem 1.1rem;font-size:.9rem}
a{color:#005a8e}
ul{padding-left:1.3rem}
li{margin:.25rem 0}
figure{margin:1.8rem 0}
img{display:block;max-width:100%;height:auto}
figcaption{font-size:.9rem;margin-top:.4rem}
pre{font:.85rem/1.5 ui-monospace,monospace;background:#f5f5f5;padding:.8rem;overflow:auto}
.omission{border-left:3px solid #999;padding-left:.8rem;color:#555}
main .ms-table{margin:1.6rem 0}
@media print,(max-width:56rem){main .ms-table .ms-grid td.gt_right{white-space:normal}}
main .ms-table .ms-grid{background:linear-gradient(90deg,#fff0,#fff 50%) 100%/3rem no-repeat local,
linear-gradient(90deg,#0000,#0004) 100%/1rem no-repeat}
@media(max-width:40rem){html{font-size:15px}h1{font-size:1.4rem}pre{font-size:.75rem}
main .ms-table .ms-grid table{font-size:.72em}
main .ms-table .ms-grid :is(th,td){padding-inline:.3em}
main .ms-table .ms-grid .gt_stub{min-width:6.5em;overflow-wrap:anywhere}
main .ms-table .ms-grid .gt_indent_1{padding-left:1.2em}}
@media print{html{font-size:10pt}body{margin:0;max-width:none}nav{display:none}
h2{break-after:avoid}figure,.ms-table{break-inside:avoid}
pre{white-space:pre-wrap}}"""


def to_html(document: Document) -> bytes:
    links, sections = [], []
    for section in document.sections:
        name, anchor = escape(section.title), escape(section.title.lower().replace(" ", "-"))
        links.append(f'<a href="#{anchor}">{name}</a>')
        sections += [f'<section id="{anchor}">', f"<h2>{name}</h2>"]
        sections += [*map(_markup, section.blocks), "</section>"]
    title, style = escape(document.title), f"\n{html_latex.STYLE}\n{_STYLE}\n"
    contents = ['<nav aria-label="Contents">', *links, "</nav>"]
    body = "\n".join([f"<h1>{title}</h1>", *contents, "<main>", *sections, "</main>"])
    return html_latex.PAGE.format(title=title, style=style, body=body).encode()


def _markup(block: Block) -> str:
    match block:
        case Table():
            return _UNDERSCORE_IN_HEADING.sub("_<wbr>", html_latex.to_html(block, styled=False))
        case Figure(image, width, height, caption, alt):
            size = (
                f'width="{width * _PIXELS_PER_INCH:.0f}" height="{height * _PIXELS_PER_INCH:.0f}"'
            )
            source = f"data:image/svg+xml;base64,{b64encode(image).decode()}"
            return (
                f'<figure><img alt="{escape(alt)}" {size} src="{source}">\n'
                f"<figcaption>{escape(caption)}</figcaption></figure>"
            )
        case Bullets(items):
            return "\n".join(["<ul>", *(f"<li>{escape(item)}</li>" for item in items), "</ul>"])
        case Verbatim(lines):
            return '<pre tabindex="0">' + escape("\n".join(lines)) + "</pre>"
        case Omission(text):
            return f'<p class="omission">{escape(text)}</p>'
    return f"<p>{escape(block)}</p>"
