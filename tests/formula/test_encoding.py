import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modelsel import ModelselError
from modelsel.formula import Columns, Factor, Layout, learn_encoding, left_side, parse
from tests.formula.helpers import design, encode, small

CENSORED = ["<1", *map(str, range(2, 13))]


@pytest.mark.parametrize(
    ("text", "frame", "message"),
    [
        ("z ~ x", small()[:0], "no rows"),
        ("z ~ .", small(m=None), "'m' is missing in every row"),
        ("z ~ ns(m, 2)", small(m=np.nan), "'m' is missing in every row"),
        ("z ~ log(x - 2)", small(), r"log\(x - 2\) has no finite value in 2 rows.*x is 1"),
        ("log(y) ~ x", small(), "y is 0; a log needs values above zero"),
        ("z ~ x + offset(log(y))", small(), "y is 0"),
        ("z ~ I(1/y > 2)", small(), "1/y has no finite value"),
        ("z ~ .", small(who=list("ABCDEFGHIJKL")), "'who' looks like an identifier.*- who"),
        ("z ~ .", small(PatientID=range(500, 512)), "'PatientID' looks like an identifier"),
        ("z ~ x", small(x=CENSORED), "'x' is mostly numbers, but row 1 has '<1'"),
        ("x ~ z", small(x=CENSORED), "'x' is mostly numbers"),
        ("z ~ log(x)", small(x=CENSORED), "'x' holds text such as '<1'"),
        ("z ~ x", small().astype({"x": str}), "numbers stored as text"),
        ("z ~ relevel(g, 'B')", small(), "Did you mean 'b'"),
        ("z ~ C(x, Treatment(0))", small(), "no row has the level '0'"),
        ("z ~ poly(y, 2)", small(), "less than the 2 distinct"),
        ("z ~ ns(x, knots = 50)", small(), "between 1 and 12"),
        ("z ~ cut(x, 2, labels = 'a')", small(), "each of the 2 intervals"),
    ],
)
def test_bad_data_names_the_culprit(text, frame, message):
    with pytest.raises(ModelselError, match=message):
        encode(text, frame)


def test_a_problem_met_in_reading_is_raised_while_the_column_is_text():
    frame = small(x=CENSORED)
    frame.attrs["problems"] = {"x": "Say what '<1' means."}
    for right in ("x", "log(x)"):
        with pytest.raises(ModelselError, match="Say what"):
            encode(f"z ~ {right}", frame)
    assert design("z ~ factor(x)", frame).shape == (12, 11)
    assert design("z ~ as.numeric(x)", frame).shape == (11, 1)
    frame["x"] = range(12)
    assert design("z ~ x", frame).shape == (12, 1)


def test_an_impossible_value_in_a_dropped_row_is_harmless():
    frame = small(z=[np.nan, *range(11)])
    assert design("z ~ log(x - 1)", frame).iloc[:, 0].tolist() == list(np.log(range(1, 12)))


def test_constants_are_left_out_with_a_note():
    encoding, _ = encode("z ~ x * site + k + poly(k, 2) + g", small(site="A", k=7))
    assert encoding.formula.text == "z ~ x + g"
    assert encoding.notes == (
        "k, site and poly(k, 2) each have only one value in the rows used, so they were left out, "
        "along with x:site.",
    )
    assert list(design("z ~ 0 + k + x", small(k=1))) == ["k", "x"]


def test_a_rare_value_is_not_mistaken_for_a_constant():
    frame = pd.DataFrame({"y": np.arange(500.0), "rare": np.arange(500) == 333}).astype(float)
    assert list(design("y ~ .", frame)) == ["rare"]


@pytest.mark.parametrize(
    "new", [[2, 1], [2.0, 1.0], ["2", "1.0"], pd.Categorical([2, 1], [9, 2, 1])]
)
def test_new_levels_are_matched_by_text(new):
    frame = small(k=pd.Categorical([1, 2, 3] * 4))
    for right in ("k", "factor(k)", "factor(k, labels = c('a', 'b', 'c'))"):
        assert design(f"z ~ {right}", frame, {"k": new}).to_numpy().tolist() == [[1, 0], [0, 0]]


def test_new_rows_need_not_have_the_reference_or_set_the_constants():
    matrix = design("z ~ relevel(g, 'b') + I(x - mean(x))", small(), {"g": ["c"], "x": [1]})
    assert matrix.to_numpy().tolist() == [[0, 1, -5.5]]
    assert design("z ~ as.numeric(g)", small(), {"g": ["c"]}).iloc[0, 0] == 3


def test_bad_new_data():
    with pytest.raises(ModelselError, match=r"g has the level 'B'.*Did you mean 'b'"):
        design("z ~ g", small(), {"g": ["a", "B"]})
    with pytest.raises(ModelselError, match="'x' holds text such as 'old'"):
        design("z ~ x", small(), {"x": ["old"]})


def test_a_gap_stays_in_its_own_terms():
    new = {"x": [None, 2], "g": ["a", None]}
    matrix = design("z ~ ns(x, 2) + g + I(x > 3)", small(), new)
    assert matrix.isna().to_numpy().tolist() == [[1, 1, 0, 0, 1], [0, 0, 1, 1, 0]]


def test_cbind_gives_two_outcomes():
    formula = parse("cbind(y, x - y) ~ z", small().columns)
    events, others = left_side(formula, Columns.from_frame(small(), ["x", "y", "z"]))
    assert (events + others).tolist() == list(range(1, 13))


def test_a_transformed_outcome_keeps_its_constants_on_new_rows():
    encoding, columns = encode("scale(x) ~ z", small())
    (outcome,) = left_side(encoding.formula, columns.take(np.array([0, 1])), encoding.select([]))
    assert outcome == pytest.approx(np.array([-5.5, -4.5]) / 13**0.5)


@given(st.lists(st.integers(0, 11), min_size=6, max_size=12, unique=True))
def test_relearning_equals_learning_from_those_rows(rows):
    text = "y ~ poly(x, 2) + ns(scale(z), 2) + I(x - mean(x)) + offset(scale(x))"
    encoding, columns = encode(text, small())
    resample = columns.take(np.array(rows))
    again, fresh = encoding.relearn(resample), learn_encoding(encoding.formula, resample)
    assert not encoding.is_static
    assert np.allclose(again.matrix(columns), fresh.matrix(columns))
    assert np.allclose(again.offset(columns), fresh.offset(columns))


def test_relearning_keeps_levels_and_survives_a_constant_resample():
    encoding, columns = encode("z ~ g + cut(x, 2)", small())
    resample = columns.take(np.array([0, 0]))
    assert encoding.is_static
    assert encoding.relearn(resample) is encoding
    assert not encoding.matrix(resample).any()
    encoding, _ = encode("z ~ poly(x, 2) + ns(x, 2) + scale(x)", small())
    assert np.isfinite(encoding.relearn(resample).matrix(columns)).all()


def test_relearning_codes_a_discretised_column_as_a_factor():
    encoding, columns = encode("z ~ x * y", small())
    binned = columns.replace({"x": Factor(np.arange(12) // 4, ("low", "mid", "high"))})
    again = encoding.relearn(binned)
    assert again.layout.names == ("xmid", "xhigh", "y", "xmid:y", "xhigh:y")
    assert again.matrix(binned).sum(axis=0).tolist() == [4, 4, 6, 2, 3]


@pytest.mark.parametrize(
    ("right", "sliceable"),
    [("g * b * x", True), ("g/x", True), ("0 + g + b", False), ("x:y + x:g", False)],
)
def test_select_slices_and_recode_codes_afresh(right, sliceable):
    frame = small(b=[True, False] * 6)
    encoding, columns = encode(f"z ~ {right}", frame)
    layout, whole, agree = encoding.layout, encoding.matrix(columns), True
    for size in range(len(layout.terms) + 1):
        for chosen in combinations(range(len(layout.terms)), size):
            labels = [layout.labels[at] for at in chosen]
            selected, recoded = encoding.select(labels), encoding.recode(labels)
            assert np.array_equal(selected.matrix(columns), whole[:, layout.columns_of(labels)])
            fresh = learn_encoding(parse(recoded.formula.text, frame.columns), columns)
            assert {frozenset(name.split(":")) for name in recoded.layout.names} == {
                frozenset(name.split(":")) for name in fresh.layout.names
            }
            if all(set(layout.margins[at]) <= set(chosen) for at in chosen):
                agree &= selected.layout.names == recoded.layout.names
    assert layout.sliceable == agree == sliceable


def test_layout_describes_terms():
    layout = encode("z ~ g * poly(x, 2) + log(x)", small())[0].layout
    assert layout.margins == ((), (), (), (0, 1))
    factor, basis = layout.terms[3].parts
    assert factor[:6] == ("g", ("g",), "factor", ("a", "b", "c"), "a", ("b", "c"))
    assert (basis.kind, basis.sources, basis.suffixes) == ("basis", ("x",), ("1", "2"))
    assert Layout.plain(["PC1", "PC2"], True).columns_of(["PC2"]).tolist() == [1]


def test_definitions_and_pickling():
    encoding, columns = encode("z ~ scale(x) + ns(x, 2) + poly(z, 2) + C(g, Poly)", small())
    scale, spline = encoding.select(["scale(x)", "ns(x, 2)"]).definitions()
    assert f"m = 6.5 and s = {13**0.5!r}" in scale
    assert "knots at 6.5 and boundaries at 1.0, 12.0" in spline
    assert len(encoding.definitions()) == 5
    copy = pickle.loads(pickle.dumps(encoding))
    assert copy == encoding
    assert np.array_equal(copy.matrix(columns), encoding.matrix(columns))


def test_designs_too_large_to_hold_are_refused():
    rows = np.arange(5000)
    with pytest.raises(ModelselError, match="over 100,000 columns"):
        encode("y ~ factor(a):factor(b)", pd.DataFrame({"y": rows, "a": rows, "b": rows}))
    encoding, _ = encode("z ~ g", small())
    codes = np.broadcast_to(0, 10**13)
    vast = Columns(("g",), np.empty((10**13, 0)), {}, {"g": Factor(codes, ("a",))}, frozenset(), {})
    with pytest.raises(ModelselError, match="too much for this computer's memory"):
        encoding.matrix(vast)


def test_only_a_name_and_distinct_values_together_make_numbers_an_identifier():
    frame = pd.DataFrame({"y": np.arange(30) % 2, "day": range(30), "ward_id": np.arange(30) // 2})
    frame["apnoea_index"] = frame.day**2
    encoding = encode("y ~ .", frame)[0]
    assert encoding.layout.names == ("day", "ward_id", "apnoea_index")
    assert [note[:19] for note in encoding.notes] == ["day counts the rows"]
    assert "id" in encode("y ~ . + id", frame.assign(id=frame.day + 100))[0].layout.names
