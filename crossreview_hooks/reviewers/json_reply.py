"""Find the JSON in an answer. A model that is not held to a schema puts it in a code fence, or among words."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from crossreview_hooks.regex import Regex

_MAX_ATTEMPTS = 200  # each can read to the end of the text
_OBJECT_START = Regex(r'\{\s*"')
# Some templates put the opening tag in the prompt. No string in JSON can hold this line.
_END_OF_REASONING = Regex(r"(?m)(?:^[ \t]*</think>|</think>[ \t\r]*$)")


class Found(NamedTuple):
    documents: list[dict[str, Any]]  # the different ones, in order
    around: str


def find_objects(text: str, keys: Collection[str]) -> Found:
    """The whole objects that have these keys, and the rest of the text. A local model's reasoning is left out."""
    text = _without_reasoning(text)
    decoder = json.JSONDecoder()
    documents = []
    around = []
    kept_from = read_to = attempts = 0
    for opening in _OBJECT_START.finditer(text):
        start = opening.start()
        if start < read_to:
            continue
        attempts += 1
        if attempts > _MAX_ATTEMPTS:
            break
        try:
            document, read_to = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        if document.keys() >= set(keys):
            around.append(text[kept_from:start])
            kept_from = read_to
            if document not in documents:
                documents.append(document)
    return Found(documents, "\n".join([*around, text[kept_from:]]))


def _without_reasoning(text: str) -> str:
    if text.lstrip().startswith("<think>"):
        return text.partition("</think>")[2]
    end = _END_OF_REASONING.search(text)
    if end and not _OBJECT_START.search(text, 0, end.start()):  # or the tag may be quoted, after the real answer
        return text[end.end() :]
    return text
