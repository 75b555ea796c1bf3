"""R's formula dialect, compiled to a plain-data encoding."""

from modelsel.data.identifiers import is_named_for_people
from modelsel.formula.columns import Columns
from modelsel.formula.encoding import Encoding
from modelsel.formula.factors import Column, Factor
from modelsel.formula.layout import Layout, Part, TermLayout
from modelsel.formula.learning import incomplete_rows, learn_encoding, left_side, strata_in
from modelsel.formula.terms import Formula, parse
