"""Find the JSON object in an answer. A model that is not held to a schema puts it in a code fence, or among words."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

_MAX_ATTEMPTS = 200  # each can read to the end of the text


class FoundObject(NamedTuple):
    document: dict[str, Any]
    text: str
    around: str


def find_object(text: str, keys: Collection[str]) -> FoundObject | None:
    """The first whole object that has these keys."""
    if text.lstrip().startswith("<think>"):  # a local model's reasoning, with drafts in it
        text = text.partition("</think>")[2]
    decoder = json.JSONDecoder()
    start = text.find("{")
    for _ in range(_MAX_ATTEMPTS):
        if start < 0:
            break
        try:
            document, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            if document.keys() >= set(keys):
                return FoundObject(document, text[start:end], text[:start] + text[end:])
        start = text.find("{", end)
    return None
