"""Tables and sentences say what each contrast compares. The answers come from group means."""

import pytest

import modelsel as ms
from tests.support import dataset

BREAKS = dataset("datasets/warpbreaks")  # balanced, with the tensions H, L and M
H, L, M = BREAKS.groupby("tension").breaks.mean()
ALL = (H + L + M) / 3


def estimates(fit):
    table = fit.table(digits=6)
    at = [header.text for header in table.headers].index("Coefficient")
    return {row.cells[0]: row.cells[at] for row in table.rows}


@pytest.mark.parametrize(
    ("contrast", "expected"),
    [
        ("sum", {"H vs the average level": H - ALL, "L vs the average level": L - ALL}),
        ("Sum('H')", {"L vs the average level": L - ALL, "M vs the average level": M - ALL}),
        ("helmert", {"L vs H": L - H, "M vs the average of H and L": M - (H + L) / 2}),
        ("Diff", {"L vs H": L - H, "M vs L": M - L}),
    ],
)
def test_rows_and_sentences_name_the_comparison(contrast, expected):
    fit = ms.lm(f"breaks ~ C(tension, {contrast})", BREAKS)
    shown, sentences = estimates(fit), str(fit.explain())
    assert not {"Reference", "Curve"} & set(shown.values())
    for label, difference in expected.items():
        assert float(shown[label]) == pytest.approx(difference, abs=1e-5)
        said = f"{label.replace(' vs ', ' rather than ')} is associated with a difference of "
        size = sentences.partition(said)[2].split()[0]
        assert float(size) == pytest.approx(difference, abs=0.05)


def test_side_by_side_keeps_different_comparisons_apart():
    fits = [ms.lm("breaks ~ C(tension, sum)", d) for d in (BREAKS, BREAKS.query("tension != 'H'"))]
    rows = [line for line in str(ms.table(fits)).splitlines() if " vs the" in line]
    assert [row.split()[0] for row in rows] == ["H", "L", "L"]


def test_a_main_effect_beside_sum_contrasts_is_an_average():
    shown = estimates(ms.lm("breaks ~ wool * C(tension, sum)", BREAKS))
    a, b = BREAKS.groupby("wool").breaks.mean()
    assert "wool, when tension is averaged over its levels" in shown
    assert float(shown["B"]) == pytest.approx(b - a, abs=1e-5)
    assert "B vs A, H vs the average level" in shown


@pytest.mark.parametrize(
    ("right", "label"),
    [
        ("rcs(age, 3) * lwt", "when age is 0"),
        ("rcs(age - 25, 3) * lwt", "when the columns of rcs(age - 25, 3) are 0"),
        ("lsp(age, 25)", "age (spline)"),
        ("stats::poly(age, 2)", "age (polynomial)"),
        ("pol(age, 2)", "age (polynomial)"),
        ("cut(age, 4, labels = FALSE)", "cut(age, 4, labels = FALSE)"),
    ],
)
def test_labels_of_curves_and_their_conditions(right, label):
    shown = estimates(ms.lm(f"bwt ~ {right}", dataset("MASS/birthwt")))
    assert any(each.endswith(label) for each in shown)
