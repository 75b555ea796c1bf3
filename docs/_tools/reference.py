"""Write the reference from the docstrings. Quarto runs this in docs/, before rendering.

Griffe reads them and griffe2md sets them out. This chooses what is shown, and on which page:
every public name, and each class that one leads to, without its internal attributes.
"""

import json
import re
import shutil
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import griffe
import griffe2md

import modelsel as ms
from modelsel.public import Public

FOLDER = Path("reference")
# A name is on the first page that lists its package.
PAGES = {
    "data": ("Data", "data datasets assess.describe"),
    "preparation": ("Preparation", "prep public"),
    "models": ("Models", "models core"),
    "selection": ("Selection", "selection"),
    "effects": ("Effects", "estimands"),
    "judging": ("Judging predictions", "assess.judging"),
    "validation": ("Validation", "assess"),
    "clinic": ("Prediction studies", "clinic"),
    "reporting": ("Tables, reports and files", "reporting storage"),
    "scikit-learn": ("scikit-learn estimators", "sklearn"),
    "common": ("Results and errors", ""),
}
# No member is set out unasked.
OPTIONS = {"filters": ["!."], "inherited_members": False, "show_bases": False, "summary": False}
TEMPLATES = griffe2md.prepare_env()

SOURCE = griffe.load("modelsel", search_paths=[Path(ms.__file__).parents[1]])


def source_of(value: Any) -> griffe.Object:
    return SOURCE[f"{value.__module__}.{value.__qualname__}".removeprefix("modelsel.")]


def parsed(text: str) -> griffe.Docstring:
    """Apart from its function, so that types keep the words that they were written in."""
    return griffe.Docstring(text, parser="numpy", parser_options={"warnings": False})


def descendants(base: type) -> list[type]:
    return [each for child in base.__subclasses__() for each in (child, *descendants(child))]


def public_names() -> dict[str, Any]:
    """Each function and class, by the name that the manual gives it."""
    spaces = {"ms": ms, "ms.datasets": ms.datasets, "ms.prep": ms.prep, "ms.sklearn": ms.sklearn}
    found = {
        f"{prefix}.{name}": value
        for prefix, space in spaces.items()
        for name in space.__all__
        if callable(value := getattr(space, name))
    }
    classes = {each.__name__: each for each in descendants(Public)}
    waiting = list(found.values())
    for value in waiting:
        for name in ("Result", *types_given(value)):
            if name in classes and classes[name] not in waiting:
                found[name] = classes[name]
                waiting.append(classes[name])
    return found


def types_given(value: Any) -> list[str]:
    """The words in what a function returns, or in the types of a class's members."""
    if isinstance(value, type):
        types = [member.annotation for member in members(value, value.__mro__)]
    else:
        sections = parsed(value.__doc__).parsed
        types = [each.annotation for s in sections if s.kind == "returns" for each in s.value]
    return re.findall(r"\w+", " ".join(map(str, types)))


def members(cls: type, among: Any) -> list[Any]:
    """Its documented methods and properties that some of its bases define."""
    hidden = cls._internal_names() if issubclass(cls, Public) else set()
    found = {
        name: member
        for base in reversed(among)
        if base.__module__.startswith("modelsel")
        for name, member in source_of(base).members.items()
        if member.docstring and not name.startswith("_") and name not in hidden
    }
    return sorted(found.values(), key=lambda member: member.name)


NAMES = public_names()


def page_of(value: Any) -> str:
    module = value.__module__.removeprefix("modelsel.") + "."
    for page, (_, packages) in PAGES.items():
        if module.startswith(tuple(f"{package}." for package in packages.split())):
            return page
    return "common"


def anchor(name: str) -> str:
    return name.removeprefix("ms.")


def target(name: str, suffix: str = "qmd") -> str:
    return f"{page_of(NAMES[name])}.{suffix}#{anchor(name)}"


def listed(entries: Any) -> Iterator[griffe.DocstringParameter]:
    """Entries that share their words as one, with the docstring's own account of their type."""

    def words(entry: Any) -> str:
        kind = entry.annotation not in (None, "optional") and f"*{entry.annotation}*."
        return " ".join(filter(None, [kind, entry.description]))

    for text, alike in groupby(entries, words):
        names = ", ".join(entry.name.replace("*", r"\*") for entry in alike)
        yield griffe.DocstringParameter(names, description=text)


def rendered(source: Any, docstring: griffe.Docstring, title: str) -> str:
    for section in docstring.parsed:
        if section.kind == "parameters":
            section.value = list(listed(section.value))
    source.docstring = docstring
    is_made_by_users = source.path.startswith("modelsel.sklearn")
    if source.is_class and is_made_by_users:
        source.members["__init__"] = source["__init__"]
    context = griffe2md.prepare_context(
        source, OPTIONS | {"merge_init_into_class": is_made_by_users}
    )
    text = TEMPLATES.get_template(f"{source.kind.value}.md.jinja").render(**context)
    text = re.sub("</?code>", "`", text.strip().partition("\n")[2])
    if source.is_function and source.parent.is_class and str(source.returns) != "Any":
        text = text.replace(")\n```", f") -> {source.returns}\n```", 1)
    return f"{title}\n{text.replace('```pycon', '```python')}\n"


def class_text(name: str, cls: type) -> str:
    """With what it inherits, unless that is from a class which has its own entry."""
    parent = next((base for base in cls.__mro__[1:] if base in NAMES.values()), object)
    own = [base for base in cls.__mro__ if base not in parent.__mro__]
    docstring, shown = parsed(cls.__doc__), members(cls, own)
    sections = docstring.parsed
    attributes = [each for s in sections if s.kind == "attributes" for each in s.value]
    attributes += [
        griffe.DocstringParameter(each.name, description=summary(each.docstring.value))
        for each in shown
        if each.is_attribute
    ]
    sections[:] = [section for section in sections if section.kind != "attributes"]
    if issubclass(parent, Public):
        inherited = f"It also has the attributes and methods of `{parent.__name__}`."
        sections.insert(1, griffe.DocstringSectionText(inherited))
    if attributes:
        sections.append(griffe.DocstringSectionParameters(attributes, "Attributes:"))
    methods = [
        rendered(each, parsed(each.docstring.value), heading(3, f"{name}.{each.name}"))
        for each in shown
        if each.is_function
    ]
    return "\n".join([rendered(source_of(cls), docstring, heading(2, name)), *methods])


def summary(text: str) -> str:
    """Its prose on one line, without the examples."""
    return " ".join(parsed(text).parsed[0].value.split())


def heading(level: int, name: str) -> str:
    shown = name if level == 2 else name.removeprefix("ms.").removeprefix("sklearn.")
    return f"{'#' * level} `{shown}` {{#{anchor(name)}}}"


def entry(name: str) -> str:
    value = NAMES[name]
    if isinstance(value, type):
        return class_text(name, value)
    return rendered(source_of(value), parsed(value.__doc__), heading(2, name))


def with_links(text: str) -> str:
    """To each class, and to a function that is cited for its options."""

    def link(match: re.Match[str]) -> str:
        name = next((each for each in (match[1], f"ms.{match[1]}") if each in NAMES), None)
        return f"[{match[0]}]({target(name)})" if name else match[0]

    return re.sub(r"(?:(?<=As in )|(?<=As for )|(?<!# )(?=`[A-Z]))`(\w+)`", link, text)


def write(page: str, title: str, order: int, parts: list[str]) -> None:
    searched = "false" if page == "index" else "true"  # which would only repeat the others
    top = f"---\ntitle: {title}\norder: {order}\nsearch: {searched}\n---\n"
    (FOLDER / f"{page}.qmd").write_text("\n".join([top, *parts]), encoding="utf-8")


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    index = ["Each public function, and what it returns, after `import modelsel as ms`.\n"]
    for order, (page, (title, _)) in enumerate(PAGES.items(), 1):
        names = [name for name, value in NAMES.items() if page_of(value) == page]
        names.sort(key=lambda name: isinstance(NAMES[name], type))
        write(page, title, order, [with_links(entry(name)) for name in names])
        index.append(f"\n## {title}\n\n| Name | Purpose |\n|---|---|")
        for name in names:
            index.append(f"| [`{name}`]({target(name)}) | {NAMES[name].__doc__.splitlines()[0]} |")
    write("index", "Reference", 0, index)
    links = {name: f"{FOLDER}/{target(name, 'html')}" for name in NAMES}
    (FOLDER / "links.json").write_text(json.dumps(links), encoding="utf-8")


main()
