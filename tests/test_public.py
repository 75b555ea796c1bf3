"""Whatever users can call or read is documented."""

import inspect
import re
from dataclasses import dataclass
from typing import get_args

import pytest

import modelsel as ms
from modelsel.public import Public

FUNCTIONS = {
    name: each
    for space in (ms, ms.prep, ms.datasets)
    for name in space.__all__
    if inspect.isfunction(each := getattr(space, name))
}
functions = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


def descendants(base):
    return {each for child in base.__subclasses__() for each in (child, *descendants(child))}


CLASSES = sorted((c for c in descendants(Public) if c.__module__.startswith("modelsel")), key=repr)


def entries(documented, heading):
    """The unindented lines of a section of a docstring."""
    text = inspect.cleandoc(documented.__doc__ or "")
    section = re.search(rf"^{heading}\n-+\n(.*?)(\n\n|\Z)", text, re.DOTALL | re.MULTILINE)
    return re.findall(r"^\S.*", section[1], re.MULTILINE) if section else []


def attributes(cls):
    names = {*dir(cls), *getattr(cls, "__dataclass_fields__", ())}
    return {name for name in names if not name.startswith("_")}


def undocumented(cls):
    listed = ", ".join(line for base in cls.__mro__ for line in entries(base, "Attributes"))
    return sorted(
        name
        for name in attributes(cls) - cls._internal_names() - set(listed.split(", "))
        if not any(
            hasattr(member := vars(base).get(name), "__get__") and member.__doc__
            for base in cls.__mro__
        )
    )


def test_there_are_functions_and_classes_to_check():
    assert len(FUNCTIONS) > 45 and len(CLASSES) > 40


@functions
def test_a_function_has_an_example(function):
    assert ">>>" in function.__doc__


@functions
def test_a_function_documents_each_argument(function):
    told = ms.glm if function is ms.lm else function  # as its docstring says
    names = ", ".join(line.split(" : ")[0] for line in entries(told, "Parameters"))
    assert set(inspect.signature(function).parameters) <= set(re.findall(r"\w+", names))


@functions
def test_a_function_says_what_it_returns(function):
    kinds = [line.split(" : ")[-1].split(".")[-1] for line in entries(function, "Returns")]
    assert kinds, "Add a Returns section: the type on one line, and what it holds under it."
    promised = inspect.signature(function, eval_str=True).return_annotation
    for each in get_args(promised) or [promised]:
        assert {base.__name__ for base in each.__mro__} & set(kinds)
        assert issubclass(each, Public) or not each.__module__.startswith("modelsel")


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_an_attribute_is_documented_or_internal(cls):
    assert undocumented(cls) == [], "See modelsel.public.Public."
    assert set(vars(cls).get("_internal", "").split()) <= attributes(cls)


def test_each_kind_of_undocumented_attribute_is_found():
    @dataclass
    class Example(Public):
        """An example.

        Attributes
        ----------
        listed, too
            Documented.
        """

        listed: int
        too: int
        hidden: int
        bare: int
        defaulted: str = ""
        _internal = "hidden"

        def told(self):
            """Documented."""

        def method(self): ...

        @property
        def computed(self): ...

    assert undocumented(Example) == ["bare", "computed", "defaulted", "method"]


def test_internal_attributes_are_not_offered_but_still_work(liver):
    fit = ms.glm("disease ~ Age", liver)
    assert {"coef", "seed", "notes"} <= set(dir(fit)) and "study" not in dir(fit)
    assert fit.study.frame.shape == liver.shape
    assert [name for name in dir(ms.prep.impute()) if not name.startswith("_")] == []
