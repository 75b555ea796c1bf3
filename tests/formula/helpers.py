import pandas as pd

from modelsel.formula import Columns, incomplete_rows, learn_encoding, left_side, parse


def encode(text, frame):
    """The encoding and the complete rows, by the steps that a fitting function takes."""
    formula = parse(text, frame.columns)
    columns = Columns.from_frame(frame, formula.response_variables + formula.predictors)
    left_side(formula, columns)
    usable = ~incomplete_rows(formula, columns) & ~columns.missing(formula.response_variables)
    return learn_encoding(formula, columns, usable), columns.take(usable.nonzero()[0])


def design(text, frame, new=None):
    encoding, columns = encode(text, frame)
    if new is not None:
        columns = Columns.from_frame(pd.DataFrame(new), encoding.formula.predictors)
    return pd.DataFrame(encoding.matrix(columns), columns=list(encoding.layout.names))


def small(**extra):
    columns = {
        "x": range(1, 13),
        "y": [0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1],
        "g": list("abcabcabcbca"),
        "z": [2.1, 3.4, 1.9, 5.6, 4.2, 6.8, 5.1, 8.3, 7.7, 6.0, 9.9, 9.1],
    }
    return pd.DataFrame(columns | extra)
