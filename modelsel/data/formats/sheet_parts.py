"""What the parts of a zipped workbook say of a sheet, and calamine does not pass on."""

import posixpath
import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

Range = tuple[tuple[int, int], tuple[int, int]]  # the first and last row and column, from 0

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_HIDDEN_ROW = re.compile(
    rb'<(?:\w+:)?row (?=[^>]*hidden="(?:1|true)")[^>]*?\br="(\d+)"[^>]*(?<!/)>'
)
# [MS-XLSB]: BrtBeginMergeCells and its count, a BrtMergeCell for each range, BrtEndMergeCells.
_BINARY_MERGES = re.compile(rb"\xb1\x01\x04.{4}((?:\xb0\x01\x10.{16})+)\xb2\x01\x00", re.DOTALL)


def hidden_rows(path: Path, sheet: str) -> list[int]:
    """The numbers of the rows that a filter or a user hid, in a workbook of XML."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as book:
        if "content.xml" in book.namelist():
            rows = (
                _open_rows(book, sheet) if b"table:visibility" in book.read("content.xml") else ()
            )
            return [
                at + 1 for at, row in rows if row.get(f"{_TABLE}visibility", "visible") != "visible"
            ]
        if "xl/workbook.xml" not in book.namelist():
            return []
        sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        keys = next(each.attrib.values() for each in sheets if each.get("name") == sheet)
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        content = book.read(_part(next(link for link in links if link.get("Id") in keys)))
    return [int(row) for row in _HIDDEN_ROW.findall(content)] if b' hidden="' in content else []


def merged_in_xlsb(path: Path, sheet: str) -> list[Range]:
    with zipfile.ZipFile(path) as book:
        index, name = book.read("xl/workbook.bin"), _wide(sheet)
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.bin.rels"))
        # A sheet's record ends in the key of its link, and its name.
        link = next(each for each in links if _wide(each.attrib["Id"]) + name in index)
        found = _BINARY_MERGES.search(book.read(_part(link)))
    ranges = struct.iter_unpack("<3x4I", found[1] if found else b"")
    return [((top, left), (bottom, right)) for top, bottom, left, right in ranges]


def _wide(text: str) -> bytes:
    encoded = text.encode("utf-16-le")
    return struct.pack("<I", len(encoded) // 2) + encoded


def _part(link: ElementTree.Element) -> str:
    return posixpath.join("/xl", link.attrib["Target"]).lstrip("/")


def merged_in_ods(path: Path, sheet: str) -> list[Range]:
    ranges = []
    with zipfile.ZipFile(path) as book:
        for top, row in _open_rows(book, sheet) if b"-spanned" in book.read("content.xml") else ():
            left = 0
            for cell in row:
                rows, columns = (_count(cell, f"{way}-spanned") for way in ("rows", "columns"))
                if rows * columns > 1:
                    ranges.append(((top, left), (top + rows - 1, left + columns - 1)))
                left += _count(cell, "columns-repeated")
    return ranges


def _open_rows(book: zipfile.ZipFile, sheet: str) -> Iterator[tuple[int, ElementTree.Element]]:
    tables = ElementTree.fromstring(book.read("content.xml")).iter(f"{_TABLE}table")
    table, at = next(each for each in tables if each.get(f"{_TABLE}name") == sheet), 0
    for row in table.iter(f"{_TABLE}table-row"):
        yield at, row
        at += _count(row, "rows-repeated")


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
