"""What a column's name says about whether it labels the rows."""

import re

_PEOPLE = (
    "(?:patient|participant|subject|person|respondent|individual|volunteer|student|child|infant"
    "|mother|woman|employee|customer|client|user|member|donor|proband|paciente)"
)
# These mean a person only before a word for a number: `case` is an outcome, `case_id` is not.
_STEMS = "(?:pat|pt|subj|ppt|resp|indiv|ind|pers|case|record|nhs|medicalrecord)"
_NUMBER = "(?:id|identifier|no|nr|num|number|code|key)"
_FOR_PEOPLE = re.compile(
    f"(?:unique|u|anon|study)?(?:{_PEOPLE}{_NUMBER}|(?:patient|participant|subject|subj))"
    f"|(?:unique|u|anon)?{_STEMS}{_NUMBER}"
    f"|(?:id|identifier)(?:{_PEOPLE}|pat|subj)"
    "|person|respondent|individual|proband|id|pid|uid|eid|mrn|seqn|idno|idnum|idnumber|uniqueid"
)
_KEY = r"(?:^|[\W_])(?:id|mrn|nhc|rownames?|unnamed: 0)"
_ENDS_AS_KEY = re.compile(rf"(?i:{_KEY}$)|[a-z]I[Dd]$")
_HOLDS_KEY = re.compile(rf"(?i){_KEY}[\W_]")
_COUNTER = re.compile(
    r"(?i)index|#|n[°º]|(s|sl|sr|row|obs|serial|seq|lfd)?[\W_]*(no|nr)\.?|row|obs|serial|seq"
    r"|(row|serial)[\W_]*num(ber)?"
)
_QUANTITY = re.compile(
    "(?:age|dose|dosage|conc|concentration|time|timestamp|date|year|yr|quarter|month|week|wk|day"
    "|hour|hr|minute|min|second|sec|period|duration|temp|temperature|weight|height|length|depth"
    "|distance|size|score|mg|kg|cm|mm|ml|edad|alter|leeftijd|dosis|jahr|jaar|año|ano|anno|année"
    "|tiempo|tempo|zeit|tijd)s?|t"
)
_PREDICTOR = re.compile(r"x\d*")  # whereas X is R's name for a column of row names
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_NOT_LETTERS = re.compile(r"[\W_]+")


def is_named_for_people(name: str) -> bool:
    """Whether the whole name says that the column tells one person from another.

    >>> [is_named_for_people(name) for name in ("Patient ID", "USUBJID", "patient_age", "lipid")]
    [True, True, False, False]
    """
    if name[-1:].isdigit():  # as most names of wide data do
        return False
    letters = _NOT_LETTERS.sub("", name.replace("#", "no")).casefold()
    return _FOR_PEOPLE.fullmatch(letters) is not None


def is_named_as_key(name: str, *, anywhere: bool = False) -> bool:
    """Whether the name ends in a word such as "ID". Elsewhere, that can mean another thing.

    >>> [is_named_as_key(name) for name in ("site_id", "VisitID", "ID consult", "lipid")]
    [True, True, False, False]
    """
    return bool(_ENDS_AS_KEY.search(name) or (anywhere and _HOLDS_KEY.search(name)))


def is_named_for_rows(name: str) -> bool:
    """Whether the name suits a label or a counter, provided that the values hardly repeat."""
    return is_named_as_key(name, anywhere=True) or _COUNTER.fullmatch(name) is not None


def is_named_for_quantity(name: str) -> bool:
    """Whether the name has a word for something that a study may raise in even steps."""
    return _PREDICTOR.fullmatch(name) is not None or any(
        _QUANTITY.fullmatch(word.casefold()) for word in _WORD.findall(name)
    )
