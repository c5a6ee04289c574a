"""Decides from their names which classes of a labelled set are wheels."""

import difflib
import re
from collections.abc import Set
from enum import Enum, auto
from pathlib import Path

import structlog

from core.errors import InputError

log = structlog.get_logger()

_WHEEL = re.compile(r"(wheel|tyre|tire|axle)s?")
# Words that only say which wheel it is.
_KIND = re.compile(
    r"front|rear|back|middle|left|right|raised|lifted|lift|lowered|single|dual|double|twin|steer|drive"
    r"|car|truck|lorry|bus|van|trailer|vehicle|motorcycle|motorbike|bike"
)
_NOT_A_ROAD_WHEEL = re.compile(r"steering|rim|hub|cap|hubcap|nuts?|bolts?|arch|chair|loader|tracks?|marks?")
_KNOWN = f"{_NOT_A_ROAD_WHEEL.pattern}|{_WHEEL.pattern}|{_KIND.pattern}|spare"
# Words that hold a wheel word and plainly mean something else.
_OTHER_THINGS = re.compile(r"(\w*wheeler|wheelbarrow|wheelbase|wheelie|flywheel|(en|re|at|sa)tire|tired|heel)s?")
_MAX_WORD = 40
_MAX_NAMES_SHOWN = 20


class Role(Enum):
    WHEEL = auto()
    IGNORED = auto()
    OTHER = auto()
    UNCLEAR = auto()


def _parted(word: str) -> list[str] | None:
    """The known words that are run together in it, as in "frontwheel"."""
    for end in range(len(word), 0, -1) if len(word) <= _MAX_WORD else ():
        if re.fullmatch(_KNOWN, word[:end]) and (rest := _parted(word[end:]) if word[end:] else []) is not None:
            return [word[:end], *rest]
    return None


def _resembles_a_wheel(word: str) -> bool:
    alike = _WHEEL.search(word) or word in ("axel", "axels") or difflib.get_close_matches(word, ["wheel"], 1, 0.8)
    return bool(alike) and not _OTHER_THINGS.fullmatch(word)


def role_of(class_name: str) -> Role:
    spaced = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", class_name)]
    words = [part for word in spaced for part in _parted(word) or [word]]
    rest = [word for word in words if not _WHEEL.fullmatch(word) and not _KIND.fullmatch(word)]
    if any(map(_NOT_A_ROAD_WHEEL.fullmatch, rest)):
        return Role.OTHER
    if "spare" in rest:  # Looks like a wheel, so it must not become a negative.
        return Role.IGNORED
    if not any(map(_WHEEL.fullmatch, words)):
        return Role.UNCLEAR if any(map(_resembles_a_wheel, words)) else Role.OTHER
    # "axle 2" is a wheel, but "2 axles" is a class of vehicle.
    numbered = len(rest) == 1 and rest[0].isdigit() and rest[0] == words[-1]
    return Role.WHEEL if not rest or numbered else Role.UNCLEAR


def assign_roles(used: Set[str], declared: Set[str], source: Path) -> dict[str, Role]:
    """The role of each class that some box has."""
    roles = {name: role_of(name) for name in used}
    if len(used) == 1 and not any(role_of(name) is Role.WHEEL for name in used | declared):
        (name,) = used
        if not name.isdigit():
            log.warning("taking the only class for wheels", labels=str(source), name=name)
        return {name: Role.WHEEL}
    if unclear := {name for name, role in roles.items() if role is Role.UNCLEAR}:
        raise InputError(
            f"{source}: cannot tell whether {_listed(unclear)} means wheels, among the classes {_listed(used)}; "
            "call wheels 'wheel', and keep wheel, tyre and axle out of the other names"
        )
    if used and Role.WHEEL not in roles.values():
        advice = "name them in classes.txt, one a line" if all(map(str.isdigit, used)) else "call that class 'wheel'"
        raise InputError(f"{source}: cannot tell which of the boxes' classes, {_listed(used)}, is the wheel; {advice}")
    return roles


def _listed(names: Set[str]) -> str:
    shown = ", ".join(map(repr, sorted(names)[:_MAX_NAMES_SHOWN]))
    return shown if len(names) <= _MAX_NAMES_SHOWN else f"{shown} and {len(names) - _MAX_NAMES_SHOWN} more"
