"""Sort a patch's lines by how they stand to the change."""

from collections.abc import Collection, Sequence
from itertools import groupby
from operator import itemgetter

from crossreview_hooks.change.records import Hunk, Line, Patch

Zones = dict[str, list[Line]]

# The zones that each value of a trigger's `lines` takes in.
LOOKS_AT = {
    "new": ("new",),
    "added": ("new", "edited"),
    "removed": ("removed",),
    "changed": ("new", "edited", "removed"),
    "adjacent": ("new", "edited", "removed", "adjacent"),
    "nearby": ("new", "edited", "removed", "adjacent", "further"),
}

_ADJACENT_LINES = 3
# Unchanged comments and imports say little about the change: a licence header speaks of "permissions".
_NOT_CODE = ("# ", "//", "/*", "* ", "-- ", "import ", "from ", "use ", "using ", "#include")


def zones_of(patch: Patch, quiet: Collection[Line] = ()) -> Zones:
    """The `quiet` lines are left out, and so is a hunk that changes no others."""
    zones: Zones = {zone: [] for zone in LOOKS_AT["nearby"]}
    added = []
    for hunk in patch.hunks:
        changed = [line for line in hunk.lines if line.kind in "+-"]
        telling = [line for line in changed if line not in quiet]
        if changed and not telling:
            continue
        added += [line for line in telling if line.kind == "+"]
        zones["removed"] += [line for line in telling if line.kind == "-"]

        adjacent, others = _context(hunk)
        zones["adjacent"] += adjacent
        zones["further"] += others

    openings = {_opening(line) for line in zones["removed"]}
    for line in added:
        is_edited = bool(openings) and _opening(line) in openings
        zones["edited" if is_edited else "new"].append(line)
    return zones


def _context(hunk: Hunk) -> tuple[list[Line], list[Line]]:
    """The unchanged lines of code that are next to a change, with the hunk's heading, and the others."""
    adjacent, others = [], []
    runs = [(kind, list(lines)) for kind, lines in groupby(hunk.lines, itemgetter(0))]
    for index, (kind, lines) in enumerate(runs):
        if kind != " ":
            continue
        start, end = 0, len(lines)
        if index > 0:  # these lines follow a change
            start = _ADJACENT_LINES
        if index < len(runs) - 1:  # a change follows them
            end -= _ADJACENT_LINES
        end = max(start, end)
        adjacent += lines[:start] + lines[end:]
        others += lines[start:end]
    adjacent.append(Line("@", hunk.new_start, hunk.heading))
    return _code(adjacent), _code(others)


def _code(lines: Sequence[Line]) -> list[Line]:
    return [line for line in lines if not line.text.lstrip().startswith(_NOT_CODE)]


def _opening(line: Line) -> str:
    """What stays the same when a line's arguments or value are edited."""
    return line.text.partition("(")[0].partition("=")[0].strip()
