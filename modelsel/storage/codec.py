"""Plain data to JSON values and back. Only the schema's types can ever be built."""

import math
from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from pkgutil import resolve_name
from typing import Any

import numpy as np

from modelsel.formula.dates import compares_with_dates
from modelsel.notes import Note
from modelsel.storage.schema import ADVICE, FIRST_FUNCTIONS, LATER_FAMILIES, LATER_SUMMARIES, Record

_DTYPES = {"f": "float64", "i": "int64", "u": "int64", "b": "bool"}


class Unstorable(Exception):
    """A value of a type that the format lacks."""


@cache
def attributes(words: str) -> dict[str, str]:
    """The attribute behind each of a record's keys."""
    return {word.partition("=")[0]: word.rpartition("=")[2] for word in words.split()}


def class_of(record: Record) -> Any:
    return resolve_name(":".join(f"modelsel.{record.home}".rsplit(".", 1)))


class Codec:
    """It reads files up to version `latest`. What it has encoded so far `needs` a version."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.by_tag = {record.tag: record for record in records}
        self.by_home = {f"modelsel.{record.home}": record for record in records}
        later_keys = [key.version for record in records for key in record.added]
        self.latest = max(later_keys + [record.version for record in records])
        self.needs = 1

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        kind = type(value)
        if kind is float and not math.isfinite(value):
            return {"type": "float", "value": repr(value)}
        if value is None or kind in (bool, int, float) or isinstance(value, str):
            return value
        if kind is tuple:
            return [self.encode(item) for item in value]
        if kind is dict:
            return {"type": "map", "items": {key: self.encode(x) for key, x in value.items()}}
        if kind is np.ndarray and value.dtype.kind in _DTYPES:
            items = [x if math.isfinite(x) else repr(x) for x in value.ravel().tolist()]
            return {"type": _DTYPES[value.dtype.kind], "shape": list(value.shape), "values": items}
        record = self.record_of(value)
        is_new_call = record.tag == "Call" and (
            value.function not in FIRST_FUNCTIONS.split() or compares_with_dates(value)
        )
        is_new_family = record.tag == "Family" and value.name in LATER_FAMILIES
        self.needs = max(self.needs, record.version, 2 if is_new_call or is_new_family else 1)
        fields = {key: getattr(value, name) for key, name in attributes(record.fields).items()}
        if record.summaries:
            keys = {name: key for key, name in _summary_names(record).items()}
            listed = ((keys[name], x) for name, x in value.summaries.items() if name in keys)
            fields["summaries"] = {k: x for k, x in listed if k not in LATER_SUMMARIES or x}
            if fields["summaries"].keys() & LATER_SUMMARIES:
                self.needs = max(self.needs, 2)
        node = {"type": record.tag} | {key: self.encode(field) for key, field in fields.items()}
        for field, version, default in record.added:
            ((key, name),) = attributes(field).items()
            if (written := self.encode(getattr(value, name))) != self.encode(default):
                node[key], self.needs = written, max(self.needs, version)
        return node

    def record_of(self, value: Any) -> Record:
        home = f"{type(value).__module__}.{type(value).__name__}"
        if home not in self.by_home:
            raise Unstorable(home)
        return self.by_home[home]

    def summarise(self, fit: Any) -> None:
        """Work out the summaries that the fit's record asks for, while it still has its rows."""
        attrgetter(*attributes(self.record_of(fit).summaries).values())(fit)

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return tuple(map(self.decode, node))
        if isinstance(node, str) and (ending := next(filter(node.endswith, ADVICE), "")):
            return Note(f"{node.removesuffix(ending)}.", ending, joint="")
        if not isinstance(node, dict):
            return node
        tag = node["type"]
        if tag == "float":
            return float(node["value"])
        if tag == "map":
            return {key: self.decode(item) for key, item in node["items"].items()}
        if tag in _DTYPES.values():
            return np.array(node["values"], dtype=tag).reshape(node["shape"])
        record = self.by_tag[tag]
        fields = {name: self.decode(node[key]) for key, name in attributes(record.fields).items()}
        if record.summaries:
            names = _summary_names(record)
            fields["summaries"] = {names[key]: x for key, x in fields["summaries"].items()}
        for field, _, default in record.added:
            ((key, name),) = attributes(field).items()
            fields[name] = self.decode(node[key]) if key in node else default
        return class_of(record)(**fields)


def _summary_names(record: Record) -> dict[str, str]:
    return {key: path.rpartition(".")[2] for key, path in attributes(record.summaries).items()}
