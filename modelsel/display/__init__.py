"""Tables, their renderers and charts of arrays. Knows no model."""

from modelsel.display.cells import Header, Row, printable
from modelsel.display.result import Prose, Result, Tabulated, Text
from modelsel.display.table import Table
