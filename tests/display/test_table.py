import csv
import re
from dataclasses import replace
from html.parser import HTMLParser

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

import modelsel as ms
from modelsel.display.cells import Header, Row
from modelsel.display.result import Text
from modelsel.display.table import Table

NAMES = ["<b>", "50% & $x_1$", "[red]", "a|b", "=1+1", '{{x^2}} <i> "q"', "*a* `b` \\", "1. _c_"]
MODELS = Table(
    "Two models",
    (Header("Term", "left"), Header("OR", spanner="Crude"), Header("95% CI", spanner="Crude")),
    (
        Row(("Age", "-1,234.5", "-0.98 to 1.24")),
        Row(("Sex",), heading=True),
        Row(("Male", "2.00", "12/50"), indent=1),
    ),
    ("579 rows",),
    ("AIC 12",),
    ("Take care.",),
)


def everywhere(name):
    headers = (Header(name, "left"), Header(name, spanner=name))
    return Table(name, headers, (Row((name, name)),), (name,), (name,), (name,))


def visible(html):
    texts = []
    parser = HTMLParser()
    parser.handle_data = texts.append
    parser.feed(re.sub(r"(?s)<style>.*?</style>", "", html))
    return [text.strip() for text in texts if text.strip()]


def test_text_layout():
    assert repr(MODELS).splitlines() == [
        "Two models",
        "579 rows",
        "",
        "                 Crude",
        "        -----------------------",
        "Term          OR         95% CI",
        "-------------------------------",
        "Age     -1,234.5  -0.98 to 1.24",
        "Sex",
        "  Male      2.00          12/50",
        "-------------------------------",
        "AIC 12",
        "",
        "Note: Take care.",
    ]
    assert repr(Text("a\nb")) == "a\nb"


@given(st.text("ab_ 年é\x1b\n", max_size=120), st.integers(1, 14))
def test_text_fits_and_keeps_every_number(label, columns):
    cells = [f"{at}.125 to {at}.875" for at in range(10, 10 + columns)]
    headers = [Header(label, spanner=f"{label}{at // 3}") for at in range(columns)]
    rows = (Row((label, *cells), indent=1),)
    text = Table(label, (Header(label, "left"), *headers), rows, notes=(label,)).to_text()
    assert max(map(cell_len, text.splitlines())) <= 80
    assert all(text.count(cell) == 1 for cell in cells)
    assert "\x1b" not in text


def test_a_long_name_breaks_at_its_joints():
    rows = (Row(("Alamine_Aminotransferase_at_entry", "1" * 54)),)
    text = Table("", (Header("", "left"), Header("")), rows).to_text()
    assert "\n Aminotransferase_at_\n entry\n" in text


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(name, tmp_path):
    table = everywhere(name)
    expected = [name] * 8 + [f"Note: {name}"]
    assert visible(table.to_html()) == expected
    markdown = MarkdownIt().enable("table").render(table.to_markdown())
    assert visible(markdown) == [*expected[:3], f"{name}: {name}", *expected[5:]]
    body = docx.Document(table.save(tmp_path / "t.docx")).element.body
    assert body.xpath(".//w:t/text()") == expected


def test_latex_escapes_everything():
    latex = everywhere("[a] \\ ^~<>|#_%&$ {{b}} -- ≥").to_latex()
    escaped = (
        r"{[}a] \textbackslash{} \textasciicircum{}\textasciitilde{}\textless{}\textgreater{}"
        r"\textbar{}\#\_\%\&\$ \{\{b\}\} -{}- \ensuremath{\geq}"
    )
    assert latex.count(escaped) == 9 + 3  # The headings come again for later pages.
    assert latex.isascii()
    assert latex.replace("\n", "").isprintable()


def test_word_table_is_a_real_one(tmp_path):
    table = replace(MODELS, title="a\x00b\ud800")
    document = docx.Document(table.save(tmp_path / "t.docx"))
    assert document.paragraphs[0].text == r"a\x00b\ud800"
    (grid,) = document.tables
    assert [cell.text for cell in grid.rows[0].cells] == ["", "Crude", "Crude"]
    assert len(grid._tbl.xpath(".//w:tblHeader")) == 2
    assert grid.cell(4, 0).paragraphs[0].paragraph_format.left_indent > 0


def test_csv_is_safe_in_a_spreadsheet(tmp_path):
    attacks = ("=1+1", " @SUM(A1)", "-2+3"), ("+a", "\t=1", "-1")
    table = replace(MODELS, rows=(*MODELS.rows, *map(Row, attacks)))
    content = table.save(tmp_path / "t.csv").read_text(encoding="utf-8")
    assert list(csv.reader(content.splitlines())) == [
        ["\ufeffTerm", "Crude: OR", "Crude: 95% CI"],
        ["Age", "-1234.5", "−0.98 to 1.24"],
        ["Sex", "", ""],
        ["  Male", "2.00", " 12/50"],
        ["'=1+1", "' @SUM(A1)", "'-2+3"],
        ["'+a", "' =1", "-1"],
    ]


@pytest.mark.parametrize("suffix", [".html", ".tex", ".MD"])
def test_saved_files_need_nothing_else(suffix, tmp_path):
    for table in (MODELS, replace(MODELS, rows=())):
        content = table.save(tmp_path / f"t{suffix}").read_text(encoding="utf-8")
        assert "Take care." in content
        assert not re.search("http|<script|@import", content)


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(ms.ModelselError, match=r"ends in \.docx"):
        MODELS.save(tmp_path / "t.pdf")


def test_quarto_gets_markdown_since_html_would_bring_web_scripts(monkeypatch):
    assert set(MODELS._repr_mimebundle_()) == {"text/plain", "text/html"}
    monkeypatch.setenv("QUARTO_FIG_FORMAT", "png")
    bundle = everywhere("{{< env HOME >}}")._repr_mimebundle_()
    assert set(bundle) == {"text/plain", "text/markdown"}
    markdown = bundle["text/markdown"]
    assert set(re.findall(r"```\{=(\w+)", markdown)) == {"html", "latex", "typst", "openxml"}
    assert "{{<" not in markdown
