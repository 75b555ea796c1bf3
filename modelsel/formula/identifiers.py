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
_NOT_LETTERS = re.compile(r"[\W_]+")


def is_named_for_people(name: str) -> bool:
    """Whether the whole name says that the column tells one person from another.

    >>> [is_named_for_people(name) for name in ("Patient ID", "USUBJID", "patient_age", "lipid")]
    [True, True, False, False]
    """
    letters = _NOT_LETTERS.sub("", name.replace("#", "no")).casefold()
    return _FOR_PEOPLE.fullmatch(letters) is not None
