"""Let the rendered site work without a server. Quarto runs this in docs/, after rendering.

From a file, a browser loads plain scripts, but neither modules nor JSON, and a link to a folder
shows its list of files.
"""

import os
import re
from pathlib import Path

SITE = Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"])
MAIN_MODULE = r'(<script src="[^"]*/quarto\.js") type="module"'
OTHER_MODULES = r'<script src="[^"]*" type="module"></script>\n'  # for tabs and audits: unused
HOME = r'(<a href="\.\.?/)"'


def rewrite(path: Path, *changes: tuple[str, str]) -> None:
    text = path.read_text(encoding="utf-8")
    for pattern, replacement in changes:
        text = re.sub(pattern, replacement, text)
    path.write_text(text, encoding="utf-8")


for page in SITE.rglob("*.html"):
    rewrite(page, (MAIN_MODULE, r"\1 defer"), (OTHER_MODULES, ""), (HOME, r'\1index.html"'))
rewrite(
    SITE / "site_libs/quarto-html/quarto.js",
    (r"(?s)\Aimport \* as tabsets .*?;(.*)", r"(tabsets => {\1})({init() {}});"),
)
index = (SITE / "search.json").read_text(encoding="utf-8")
(SITE / "search.js").write_text(f"searchEntries = {index};", encoding="utf-8")
