"""Read a rule file's Markdown: which files it takes in, and which of its sections are for a reviewer."""

from collections.abc import Iterator

_CUT = "[The rest of this file is left out.]"
_FENCES = ("```", "~~~")


def is_import(text: str) -> bool:
    return text.startswith("@") and text.endswith(".md")


def imports_in(body: str) -> list[str]:
    """The paths of `@docs/style.md` and the like, on a line or in a sentence. An example in code takes in nothing."""
    mentions = []
    for line, is_code in _lines(body):
        if not is_code:
            mentions.append(line.strip())  # alone on its line, a path may have spaces
            mentions += [word.lstrip("(").rstrip(".,;:)") for word in line.split()]
    return [mention[1:] for mention in dict.fromkeys(mentions) if is_import(mention)]


def shortened(body: str, size: int) -> str:
    """The sections on reviewing and then the file's start, in so many bytes. Those sections often come last."""
    start = _review_sections_first(body).encode()[:size].decode(errors="ignore")
    whole_lines = start.rpartition("\n")[0]
    if len(whole_lines) > len(start) // 2:
        start = whole_lines
    return f"{start}\n{_CUT}"


def _review_sections_first(body: str) -> str:
    on_reviewing, others = [], []
    review_level = 0  # of the heading on reviewing that this line is under, if any
    for line, is_code in _lines(body):
        level = 0 if is_code else _heading_level(line)
        if level and (not review_level or level <= review_level):
            review_level = level if _is_on_reviewing(line) else 0
        if review_level:
            on_reviewing.append(line)
        else:
            others.append(line)
    return "\n".join([*on_reviewing, *others])


def _is_on_reviewing(heading: str) -> bool:
    """As in "Review guidelines" or "For reviewers", and not "Previews"."""
    return any(word.startswith("review") for word in heading.lower().replace("-", " ").split())


def _heading_level(line: str) -> int:
    marks = line.partition(" ")[0]
    if marks.strip("#"):
        return 0
    return len(marks)


def _lines(body: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it belongs to a fenced block of code."""
    fence = ""
    for line in body.split("\n"):
        start = line.lstrip()[:3]
        yield line, bool(fence) or start in _FENCES
        if start == fence:
            fence = ""
        elif not fence and start in _FENCES:
            fence = start
