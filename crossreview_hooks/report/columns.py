"""Lay a table out for a terminal."""

from collections.abc import Sequence

from crossreview_hooks.text import one_line


def in_columns(rows: Sequence[Sequence[str]], *, are_numbers: bool = False) -> list[str]:
    """A line for each row, whatever its cells hold. With `are_numbers`, all but the first column are set right."""
    table = [[one_line(cell) for cell in row] for row in rows]
    first_width, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    align = str.rjust if are_numbers else str.ljust
    return ["  ".join([first.ljust(first_width), *map(align, others, widths)]).rstrip() for first, *others in table]
