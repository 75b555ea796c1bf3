"""Which of two classes is the event, where their words leave no doubt."""

import re
import unicodedata
from collections.abc import Sequence

Words = tuple[str, ...]

_YES_AND_NO = ("yes ja oui si sim", "no nein nee neen non nao")
# Each line has words for an event, and words that may stand against any of them.
_ANSWERS = (
    ("1 true verdadero verdadeiro vrai wahr vero waar", "0 false falso faux falsch onwaar"),
    _YES_AND_NO,
    ("y j", "n"),
    ("t", "f"),
)
_STATES = (
    ("died dead death deceased expired", "survived alive survivor survival living lived"),
    (
        "case disease diseased sick ill unhealthy abnormal pathological malignant cancer",
        "control healthy well normal benign",
    ),
    ("positive pos +", "negative neg -"),
    ("present presence", "absent absence"),
    ("checked", "unchecked"),
    ("up", "down"),
    ("poor bad unfavourable unfavorable", "good favourable favorable"),
    ("event died dead death", "censored"),
    ("relapse relapsed", "remission"),
)
_CENSORED = (
    *("0", "no", "none", "no event", "event free", "censor", "censored", "censoring"),
    *("alive", "living", "survived", "lost", "lost to follow up"),
)
_NEGATIONS = ("no", "non", "not", "un", "never", "without")
_FILLERS = frozenset({"is", "has", "had", "was", "status", "flag", "outcome"})
_WORD = re.compile(r"[^\W_]+|[<>=≤≥+]|^-$|-$|^-(?=\d)")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")


def event_among(outcome_name: str, classes: Sequence[str]) -> int | None:
    """The position of the event among two classes, or None if a reader could doubt it."""
    pair, name = [_words(text) for text in classes], _words(outcome_name)
    if (answer := _listed(pair, _ANSWERS)) is not None:
        return answer
    if (answer := _listed([words[:1] for words in pair], [_YES_AND_NO])) is not None:
        return answer  # as in "Yes, daily"
    bare_name = tuple(word for word in name if word not in _FILLERS)
    if (named := _only([words in (name, bare_name) for words in pair])) is not None:
        return named
    found = _listed(pair, _STATES)
    if found is None:
        found = _only([_negates(pair[1], pair[0]), _negates(pair[0], pair[1])])
    # Under a name such as survived_30d, "died" may well be the wrong way round.
    mentioned = _only([set(words) <= set(name) for words in pair])
    return found if mentioned in (None, found) else None


def means_censored(value: str) -> bool:
    """Whether a status says that follow-up ended with no event."""
    return " ".join(_words(value)) in _CENSORED


def _words(text: str) -> Words:
    """Without case, accents, punctuation or plurals."""
    letters = unicodedata.normalize("NFKD", _CAMEL.sub(" ", text.strip()))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return tuple(map(_singular, _WORD.findall(plain.casefold())))


def _singular(word: str) -> str:
    is_plural = len(word) > 3 and not word.endswith(("ss", "us", "is"))
    return word.removesuffix("s") if is_plural else word


def _only(marks: list[bool]) -> int | None:
    return marks.index(True) if sum(marks) == 1 else None


def _listed(pair: list[Words], lines: Sequence[tuple[str, str]]) -> int | None:
    texts = [" ".join(words) for words in pair]
    for events, others in lines:
        for at in (0, 1):
            if texts[at] in events.split() and texts[1 - at] in others.split():
                return at
    return None


def _negates(denial: Words, words: Words) -> bool:
    """Whether `denial` is "not `words`". Against "not alive", either class may be meant."""
    text = "".join(words)
    if any(text in others.split() for _, others in _STATES):
        return False
    return len(text) > 1 and "".join(denial) in (opening + text for opening in _NEGATIONS)
