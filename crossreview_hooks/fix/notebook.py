"""Edit a cell of a notebook, which a reviewer sees as its cells' source, and keep the rest of its JSON as it is."""

import json
from itertools import product
from typing import Any, NamedTuple

from crossreview_hooks.fix.edit import CannotFixError

_INDENTS = (1, 2, 4, "\t", None)  # Jupyter's, Colab's, and what editors write


class Cell(NamedTuple):
    number: int
    source: str
    first_index: int  # of its first line, in the form that view/readable.py gives a notebook


def cell_at(text: str, index: int) -> Cell:
    first_index = 1  # each cell has a heading before it, and an empty line after it
    for number, cell in enumerate(json.loads(text)["cells"]):
        source = "".join(cell["source"])
        count = source.removesuffix("\n").count("\n") + 1
        if first_index <= index < first_index + count:
            return Cell(number, source, first_index)
        first_index += count + 2
    raise CannotFixError("its quote is not within one cell of the notebook")


def with_source(text: str, number: int, source: str) -> str:
    notebook = json.loads(text)
    body = text.rstrip()
    line_end = "\r\n" if "\r\n" in body else "\n"
    layout = _layout_of(notebook, body.replace("\r\n", "\n"))

    cell = notebook["cells"][number]
    if isinstance(cell["source"], str):
        cell["source"] = source
    else:
        *ended, last = source.split("\n")
        cell["source"] = [f"{line}\n" for line in ended]
        if last:
            cell["source"].append(last)
    return json.dumps(notebook, **layout).replace("\n", line_end) + text[len(body) :]


def _layout_of(notebook: object, body: str) -> dict[str, Any]:
    """The options with which `json.dumps` writes this very text."""
    for indent, is_ascii, separators in product(_INDENTS, (False, True), (None, (",", ":"))):
        layout: dict[str, Any] = {"indent": indent, "ensure_ascii": is_ascii, "separators": separators}
        if json.dumps(notebook, **layout) == body:
            return layout
    raise CannotFixError("its notebook could not be written back without other changes. Save it in Jupyter first")
