"""What the words of a column's name say about it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

_NUMBER_START = re.compile(r"\s*[-+.]?\d")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|%|[^\W\d_]+")


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


PERSON_WORDS = _set(
    "subject subj sub participant part patient pat pt person user respondent volunteer individual member child infant "
    "resident client case record student athlete player proband teilnehmer sujet paciente participante"
)
ID_WORDS = _set("id ids identifier no nr num number code key uuid guid")
_STAFF_WORDS = _set(
    "doctor physician clinician nurse provider rater interviewer assessor therapist examiner operator technician "
    "investigator coordinator author gp by caregiver carer guardian kin spouse"
)
_PRIVATE_WORDS = _set(
    "mrn ssn nhs uuid guid email mail phone telephone tel mobile fax address street zip zipcode postcode postal "
    "initials surname firstname lastname fullname forename nickname username vorname nachname nom prenom serial imei "
    "ip url passport dob birthdate birthday dateofbirth brthdtc geburtsdatum latitude longitude lat lon lng barcode "
    "accession signature filename usubjid subjid seq"
)
_NAME_QUALIFIERS = PERSON_WORDS | _set(
    "first last full given family middle maiden sur mother father parent contact file"
)
_GROUP_WORDS = _set(
    "site centre center clinic hospital arm group cohort treatment condition study trial country region sex gender "
    "diagnosis icd drug class type status event visit test item activity dose unit ward"
)
NOTE_WORDS = _set(
    "note notes comment comments remark remarks description narrative freetext memo specify notizen bemerkung "
    "kommentar commentaire"
)
_TABLE_WORDS = _set(
    "data demographics demographic participants subjects patients people baseline visits vitals labs lab results "
    "scores survey surveys questionnaire questionnaires diary daily hourly weekly activity activities sleep steps "
    "measurements observations outcomes followup medications events symptoms clinical info metadata summary long "
    "wide sheet cgm body food foods export study table report"
)
PERSON_ID, PLAIN_ID, PERSON_NAME, OTHER_ID = 4, 3, 2, 1
"""How surely a column's name says that it holds subjects."""
_WEAK_PERSON_WORDS = {"case", "record", "part", "sub", "pat", "pt", "member", "individual"}
_QUALIFIERS = {"study", "unique", "anon", "anonymous", "random", "pseudo", "trial", "de", "deidentified", "redcap"}
_JOINED = re.compile(r"u?subj(ect)?(id|no|num)|(p|pt|pat|part|s|u|r|e)id|pp?n|vp(nr)?|seqn|mrn|pseudonym")
NOT_PEOPLE = re.compile(
    r"visit|site|cent(er|re)|row|sample|session|event|item|test|arm|group|log|entry|obs|measure|concept|type|lab|"
    r"wave|week|day|trial|encounter|clinic|hospital|cohort|question|response|seq|index|line|zip|post|status|variable|"
    r"metric|param|sensor|signal|activity|label"
)


@lru_cache(maxsize=2**12)
def words_of(name: str) -> tuple[str, ...]:
    """In lower case and without accents: `restingHR_2` is `resting`, `hr` and `2`."""
    plain = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    return tuple(word.lower() for word in _WORD.findall(plain))


def subject_rank(name: str) -> int:
    words = set(words_of(name)) - _QUALIFIERS
    joined = "".join(words_of(name))
    stem = re.sub(f"({'|'.join(ID_WORDS)})$", "", joined)
    people = (words & PERSON_WORDS) or ({stem} & PERSON_WORDS if stem != joined else set())
    if _JOINED.fullmatch(joined):
        return PERSON_ID if "subj" in joined else PLAIN_ID
    if people and (words <= PERSON_WORDS | ID_WORDS or stem in PERSON_WORDS):
        if people - _WEAK_PERSON_WORDS:
            return PERSON_ID
        return PLAIN_ID if stem != joined else OTHER_ID
    if words and words <= {"id", "identifier", "uuid"}:
        return PLAIN_ID
    if joined in ("name", "who", "fullname") or (people and words - people == {"name"}):
        return PERSON_NAME
    is_id = words & ID_WORDS or re.fullmatch(r"[a-z]{2,}(?<!val|flu|.ac|lip|cov|.gr|.pa|ero|yro|rap|iqu)id", joined)
    return OTHER_ID if is_id and not NOT_PEOPLE.search(joined) else 0


def is_header_like(cells: Sequence[str]) -> bool:
    """Whether a row has several cells, and no number or date."""
    return sum(bool(cell.strip()) for cell in cells) > 1 and not any(map(_NUMBER_START.match, cells))


def is_generic(title: str, header: Iterable[str]) -> bool:
    """Whether a table's title or file name has only usual words and those of its header. Any other may be a name."""
    allowed = _TABLE_WORDS.union(*map(words_of, header))
    is_plain = re.fullmatch(r"[A-Za-z][A-Za-z _-]{0,60}\d?", title)
    return bool(is_plain) and all(word in allowed or word.isdigit() for word in words_of(title))


def is_identifier_name(name: str) -> bool:
    """Whether a column of this name holds IDs, names, contact details, dates of birth or notes."""
    words = words_of(name)
    found = set(words) | {"".join(words)}
    is_staff = found & _STAFF_WORDS and set(words) <= _STAFF_WORDS | ID_WORDS
    if found & (_PRIVATE_WORDS | NOTE_WORDS) or is_staff or words == ("name",):
        return True
    if words[-1:] == ("by",) or ("name" in found and found & (_NAME_QUALIFIERS | _STAFF_WORDS)):
        return True
    if found & {"birth", "born", "yob"} and (found & {"date", "year", "day", "month", "yob", "dt"} or len(words) == 1):
        return True
    if found & _GROUP_WORDS and not found & PERSON_WORDS:
        return False
    joined = re.fullmatch(r"(.+)id", "".join(words))
    is_numbered = words[-1:] and words[-1] in ID_WORDS and found & PERSON_WORDS
    return bool(found & {"id", "identifier"} or is_numbered or (joined and joined[1] in PERSON_WORDS))
