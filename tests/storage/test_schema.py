"""The format stands apart from the classes, and can grow without losing a file."""

import inspect
import json
from dataclasses import dataclass
from pathlib import Path

import pytest

import modelsel as ms
from modelsel.storage import schema
from modelsel.storage.codec import attributes, class_of
from modelsel.storage.schema import Added, Record
from tests.kinds import fit_of

VERSION_1 = Path(__file__).parent / "version1"


def test_the_stored_files_hold_every_record_with_exactly_its_keys():
    found = {}

    def note(node):
        found.setdefault(node.get("type") if "format" not in node else None, list(node)[1:])
        return node

    for path in VERSION_1.glob("*.json"):
        json.loads(path.read_text(), object_hook=note)
    first = {each.tag: [*attributes(each.fields)] for each in schema.RECORDS if each.version == 1}
    assert first == {tag: keys for tag, keys in found.items() if tag and tag[0].isupper()}


def test_the_later_files_hold_every_later_record_and_key():
    text = "".join(path.read_text() for path in VERSION_1.with_name("version2").glob("*.json"))
    for record in schema.RECORDS:
        assert record.version == 1 or f'"type": "{record.tag}"' in text
        assert all(f'"{each.field}": ' in text for each in record.added)


@pytest.mark.parametrize("record", schema.RECORDS, ids=lambda record: record.tag)
def test_no_field_of_a_class_is_left_out(record):
    kind = class_of(record)
    words = " ".join([record.fields, *(each.field for each in record.added)])
    assert set(attributes(words).values()) == set(inspect.signature(kind).parameters)


@dataclass(frozen=True)
class Jeffreys:
    """What a later release might make of `GlmLearner`: moved, renamed, and with a new field."""

    is_penalised: bool
    strength: float = 0.5

    def __getattr__(self, name):
        return getattr(fit_of("logistic").procedure.learner, name)


Jeffreys.__module__ = "modelsel.errors"


@pytest.fixture
def later_release(monkeypatch):
    def install(record):
        others = [each for each in schema.RECORDS if each.tag != record.tag]
        monkeypatch.setattr(schema, "RECORDS", (*others, record))
        monkeypatch.setattr("modelsel.errors.Jeffreys", Jeffreys, raising=False)

    return install


def saved_with(learner, path):
    fit = ms.load(VERSION_1 / "logistic.json")
    object.__setattr__(fit.procedure, "learner", learner)
    return json.loads(ms.save(fit, path).read_text())


def test_a_class_can_move_and_gain_a_field(later_release, monkeypatch, tmp_path):
    added = (Added("power=strength", 99, 0.5),)
    later_release(Record("GlmLearner", "errors.Jeffreys", "firth=is_penalised", added))
    assert ms.load(VERSION_1 / "logistic.json").procedure.learner == Jeffreys(False, 0.5)

    usual = saved_with(Jeffreys(False), tmp_path / "usual.json")
    assert usual["version"] == 1
    assert usual["fit"]["procedure"]["learner"] == {"type": "GlmLearner", "firth": False}
    assert saved_with(Jeffreys(False, 1.0), tmp_path / "new.json")["version"] == 99
    assert ms.load(tmp_path / "new.json").procedure.learner == Jeffreys(False, 1.0)

    monkeypatch.undo()
    assert ms.load(tmp_path / "usual.json").nobs == fit_of("logistic").nobs
    with pytest.raises(ms.ModelselError, match="upgrade modelsel"):
        ms.load(tmp_path / "new.json")


def test_only_a_file_with_a_later_tag_says_a_later_version(later_release, tmp_path):
    later_release(Record("Jeffreys", "errors.Jeffreys", "is_penalised strength", version=99))
    assert saved_with(Jeffreys(False), tmp_path / "new.json")["version"] == 99
    without = ms.load(VERSION_1 / "chow_liu.json")
    assert json.loads(ms.save(without, tmp_path / "m").read_text())["version"] == 1
