"""A decision tree, drawn as a flow chart."""

import re
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import modelsel as ms


def boxes(ax):
    return [text for text in ax.texts if text.get_text() not in ("no", "yes")]


def words(box):
    return " ".join(box.get_text().split())


def test_the_ends_count_the_rows_that_answer_so():
    heart = ms.datasets.heart()
    ax = ms.learn("AHD ~ MaxHR", heart, "tree", options={"max_depth": 1}).plot("tree")
    question, no, yes = boxes(ax)
    cut = float(re.fullmatch(r"Peak heart rate > ([\d.]+)\?", words(question))[1])
    for box, rows in ((no, heart[heart["MaxHR"] <= cut]), (yes, heart[heart["MaxHR"] > cut])):
        shares = rows["AHD"].value_counts(normalize=True)
        assert words(box) == f"{shares.max():.0%} {shares.idxmax()} {len(rows)} rows"
    answers = {text.get_text(): text.get_position()[0] for text in ax.texts}
    assert answers["no"] == no.get_position()[0] < yes.get_position()[0] == answers["yes"]
    assert no.get_bbox_patch().get_edgecolor() != yes.get_bbox_patch().get_edgecolor()


def test_a_regression_tree_ends_in_means_and_text_stays_text():
    data = pd.DataFrame({"$a$ or $b": [0, 1, 7, 8, 9], "y": [100.5, 101.5, 200, 210, 250]})
    drawn = boxes(ms.learn("y ~ .", data, "tree", options={"max_depth": 1}).plot("tree"))
    assert list(map(words, drawn)) == ["$a$ or $b > 4?", "101 2 rows", "220 3 rows"]
    assert not any(box.get_parse_math() for box in drawn)


def test_a_large_tree_is_cut_short_and_says_so(heart):
    fit = ms.learn("AHD ~ .", heart, "tree")
    ax = fit.plot("tree")
    hidden = [re.search(r"rows?(?: in (\d+) leaves)?$", words(box)) for box in boxes(ax)]
    assert sum(int(end[1] or 1) for end in hidden if end) == fit.estimator.get_n_leaves()
    assert ax.get_title("left") == "Tree of AHD: the first 3 levels"


def test_a_tree_that_never_splits_is_one_box(heart):
    fit = ms.learn("AHD ~ Age", heart, "tree", options={"min_samples_split": 999})
    assert list(map(words, boxes(fit.plot("tree")))) == ["54% No 303 rows"]


@settings(max_examples=6)
@given(st.integers(2, 16), st.integers(1, 60), st.booleans())
def test_no_two_boxes_overlap(leaves, letters, on_given_axes):
    random = np.random.default_rng(leaves)
    data = pd.DataFrame(random.normal(size=(80, 2)), columns=["x", "long " * (letters // 5) + "z"])
    data["y"] = random.choice(["one", "two", "W" * letters], 80)
    fit = ms.learn("y ~ .", data, "tree", options={"max_leaf_nodes": leaves})
    ax = fit.plot("tree", plt.subplots()[1] if on_given_axes else None)
    ax.figure.draw_without_rendering()
    frames = [box.get_bbox_patch().get_window_extent() for box in boxes(ax)]
    plt.close(ax.figure)
    assert len(frames) == 2 * leaves - 1
    assert not any(one.overlaps(two) for one, two in combinations(frames, 2))


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("lda", {}, "single decision tree"),
        ("tree", {"depth": 1.5}, "whole number"),
        ("tree", {"depth": 50}, "lower depth="),
        ("tree", {"dept": 2}, "depth"),
    ],
)
def test_bad_input_is_named(liver, learner, options, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.learn("disease ~ .", liver, learner).plot("tree", **options)
