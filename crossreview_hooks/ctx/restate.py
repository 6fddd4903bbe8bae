"""A key's new value, from the one that is written. Whatever else someone wrote there is kept."""

import re
import time
from collections.abc import Callable

from crossreview_hooks.ctx import values

Edit = Callable[[str], str]

_STATE = re.compile(rf"(?:[`*_ ]{{0,4}}(?:{'|'.join(values.STATE_WORDS.values())})\ufe0f?[`*_]{{0,4}}){{1,2}}", re.I)
_PHASE = re.compile(r"(?:(?:phase|フェーズ) ?)?\d{1,3}[a-z]?", re.IGNORECASE)
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:[ T]\d\d?:\d\d(?::\d\d)?)?")
_NAME = re.compile(r"[*\[]{0,3}`[^`]+`(?:\]\([^)]*\))?\*{0,2}|\[[^\]]*\]\([^)]*\)|[^\s（、]*[^\s（、,.。]")
_REMARK = re.compile(r"\s*(?:$|[(（—–,、;:：]|<!--)|\s+-+\s|\.\s")


def state(new: values.State, like: str) -> Edit:
    """In the vocabulary of the status `like`."""
    spelt = values.spell_state(new, like=found[0] if (found := _STATE.match(like)) else "")
    return lambda old: _with_remark(spelt, old, _STATE)


def phase(number: int) -> Edit:
    return lambda old: _with_remark(str(number), old, _PHASE)


def name(new: str) -> Edit:
    """Of a branch or a file. All that follows such a name is a remark."""
    return lambda old: new + old[found.end() :] if (found := _NAME.match(old)) and not values.is_nothing(old) else new


def today(old: str) -> str:
    return _with_remark(time.strftime("%Y-%m-%d"), old, _DATE)


def _with_remark(new: str, old: str, replaced: re.Pattern[str]) -> str:
    """Words that are not set apart, as in "Waiting for legal", would read wrongly after another value."""
    if (found := replaced.match(old)) and _REMARK.match(old, found.end()):
        return new + old[found.end() :]
    return new if values.is_nothing(old) else f"{new} (was: {old})"
