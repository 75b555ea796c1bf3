import modelsel as ms
from tests.support import r_answers


def test_the_split_and_folds_are_those_that_r_draws():
    train, test, folds = ms.datasets.liver_course_split()
    complete, drawn = ms.datasets.liver().dropna(), r_answers("course")
    assert test.equals(complete.iloc[drawn["test_rows"]])
    assert train.equals(complete.drop(test.index))
    assert folds.to_dict() == dict(zip(train.index, drawn["folds"], strict=True))
