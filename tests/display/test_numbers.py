import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modelsel.display import numbers


@pytest.mark.parametrize(
    ("function", "arguments", "text"),
    [
        (numbers.number, (0.012345,), "0.0123"),
        (numbers.number, (9.9996,), "10.0"),
        (numbers.number, (-12345.6,), "-12,346"),
        (numbers.number, (1.234e-9,), "1.23e-09"),
        (numbers.number, (1e12,), "1.00e+12"),
        (numbers.number, (-0.0,), "0"),
        (numbers.number, (-math.inf,), "-Inf"),
        (numbers.number, (math.nan,), "NA"),
        (numbers.fixed, (-0.001, 2), "0.00"),
        (numbers.percent, (0.1234,), "12.3%"),
        (numbers.percent, (1e-5,), "<0.1%"),
        (numbers.percent, (0.99999,), ">99.9%"),
        (numbers.p_value, (0.00099,), "<0.001"),
        (numbers.p_value, (0.049,), "0.049"),
        (numbers.p_value, (0.0496,), "0.0496"),
        (numbers.p_value, (0.0499999,), "0.0499"),
        (numbers.p_value, (math.nan,), "NA"),
        (numbers.plural, (1, "row"), "1 row"),
        (numbers.plural, (1234, "class", "classes"), "1,234 classes"),
    ],
)
def test_numbers_read_well(function, arguments, text):
    assert function(*arguments) == text


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ((1.1, 0.98, 1.24), ("1.10", "0.98 to 1.24")),
        ((1.0012, 1.0001, 1.0023), ("1.0012", "1.0001 to 1.0023")),
        ((1.5, 1.001, 2.25), ("1.50", "1.001 to 2.25")),
        ((0.03, 0.0004, 2.5), ("0.03", "0.00040 to 2.50")),
        ((40.0, 0.04, 900.0), ("40.0", "0.040 to 900.0")),
        ((math.inf, math.nan, math.nan), ("Inf", "")),
        ((math.inf, 2.5, math.inf), ("Inf", "2.50 to Inf")),
    ],
)
def test_ratios_get_the_digits_they_need(values, texts):
    assert numbers.estimate_and_interval(*values, null=1) == texts


@given(st.floats(-9, 3), st.floats(-9, 1), st.sampled_from([-1, 1]), st.sampled_from([0, 1]))
def test_a_limit_stays_on_its_side_of_the_null(size, spread, sign, null):
    centre, half = sign * min(10**size, 20), 10**spread
    values = [math.exp(x) if null else x for x in (centre, centre - half, centre + half)]
    _, interval = numbers.estimate_and_interval(*values, null=null)
    shown = [float(limit.replace(",", "")) for limit in interval.split(" to ")]
    for printed, true in zip(shown, values[1:], strict=True):
        assert (printed > null, printed < null) == (true > null, true < null)
