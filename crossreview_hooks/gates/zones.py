"""Sort a patch's lines by how they stand to the change."""

from collections.abc import Collection, Iterable, Iterator, Sequence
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
    "enclosing": ("new", "edited", "removed", "adjacent", "enclosing"),
    "nearby": ("new", "edited", "removed", "adjacent", "enclosing", "further"),
}

_ADJACENT_LINES = 3
# Unchanged comments and imports say little about the change: a licence header speaks of "permissions".
_NOT_CODE = ("# ", "//", "/*", "* ", "-- ", "import ", "from ", "use ", "using ", "#include")
_NO_BLOCK_HEAD = ("#", "//", ")", "{")  # these may stand at any depth, or end a head that began above


def zones_of(patch: Patch, quiet: Collection[Line] = (), faint: Collection[Line] = ()) -> Zones:
    """The `quiet` lines are left out, and so is a hunk that changes no others. The `faint` ones count as distant."""
    zones: Zones = {zone: [] for zone in LOOKS_AT["nearby"]}
    added = []
    for hunk in patch.hunks:
        changed = [line for line in hunk.lines if line.kind in "+-"]
        telling = [line for line in changed if line not in quiet]
        if changed and not telling:
            continue
        code = [line for line in telling if line not in faint]
        added += [line for line in code if line.kind == "+"]
        zones["removed"] += [line for line in code if line.kind == "-"]
        zones["further"] += [line for line in telling if line in faint]

        adjacent, others = _context(hunk)
        zones["adjacent"] += adjacent
        if not others:
            continue
        apart = _apart(hunk)
        zones["enclosing"] += [line for line in others if line not in apart]
        zones["further"] += [line for line in others if line in apart]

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


def _apart(hunk: Hunk) -> set[Line]:
    """The unchanged lines that belong to other blocks, such as a loop that has ended before the change."""
    if all(line.kind == " " for line in hunk.lines):
        return set()  # there is no change to be apart from
    unchanged = {line for line in hunk.lines if line.kind == " "}
    return unchanged.difference(_outwards(hunk.lines), _outwards(reversed(hunk.lines)))


def _outwards(lines: Iterable[Line]) -> Iterator[Line]:
    """Going on from each change, the first line of each lesser depth: a `for` above it, or a `catch` below."""
    depth = 0
    for line in lines:
        text = line.text.expandtabs()
        code = text.lstrip()
        if not code:
            continue
        indent = len(text) - len(code)
        if line.kind in "+-":
            depth = max(depth, indent)
        elif indent < depth and code.rstrip() == "}":
            depth = indent + 1  # its `catch` may stand on the next line
        elif indent < depth and not code.startswith(_NO_BLOCK_HEAD):
            depth = indent
            yield line


def _code(lines: Sequence[Line]) -> list[Line]:
    return [line for line in lines if not line.text.lstrip().startswith(_NOT_CODE)]


def _opening(line: Line) -> str:
    """What stays the same when a line's arguments or value are edited."""
    return line.text.partition("(")[0].partition("=")[0].strip()
