"""The rules of docs/architecture.md that `lint-imports` cannot check."""

import re
from pathlib import Path

import modelsel as ms

PACKAGE = Path(ms.__file__).parent
ABOUT_THE_FAMILY = re.compile(
    r"\.(is_(multinomial|binomial|count|linear|quasi|canonical)\b|has_dispersion|estimates_theta"
    r"|can_diverge|n_classes\b(?<=family\.n_classes))|family\.(name|link|theta) (==|!=|in|is) "
)


def test_few_files_outside_outcomes_and_solvers_ask_about_the_family():
    asking = [
        path.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        if ABOUT_THE_FAMILY.search(path.read_text(encoding="utf-8"))
    ]
    outside = [name for name in asking if not name.startswith(("outcomes/", "solvers/"))]
    assert {name.rpartition("/")[0] for name in outside} == {"models/glm", "selection/search"}
    assert len(outside) <= 10


def test_no_folder_is_a_heap():
    folders = {path.parent for path in PACKAGE.rglob("*.py")}
    assert [each.name for each in folders if len(list(each.glob("*.py"))) > 18] == []


def test_no_module_hides_a_public_function():
    """Importing `modelsel.x` would overwrite `ms.x`."""
    assert {path.stem for path in PACKAGE.iterdir()} & set(dir(ms)) == set(ms._PACKAGES)


def test_a_star_import_leaves_scikit_learn_in_place():
    names = {}
    exec("import sklearn; from modelsel import *", names)
    assert names["sklearn"].__name__ == "sklearn" and names["glm"] is ms.glm
