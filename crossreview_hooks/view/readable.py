"""Turn a file's bytes into what a reviewer can read: decoded source, a notebook's cells, and no embedded data."""

import hashlib

import msgspec
from msgspec import Struct

from crossreview_hooks.regex import Regex

_WIDE_ENCODINGS = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")

# Anything shorter stays, since it may be a key, a hash or a small table that the reviewer should see.
_SHORTEST_DATA = 1000
_EMBEDDED_DATA = Regex(
    rb"(?m)(?:[A-Za-z0-9+/_-]|\\/){400,}=*"  # base64 on one line
    rb"|(?:[A-Za-z0-9+/]{60,}=*\\n){8,}"  # base64 in lines, within one string
    # Base64 in lines, quoted or not. Commas would make it a list of values, unless each ends in an escaped line end.
    rb"""|(?:^[ \t+]*b?["']?[A-Za-z0-9+/]{60,}=*(?:\\n["'],|\\n)?["';+\\ \r]*\n)+"""
    rb"|(?:0x[0-9a-fA-F]{2},\s*){200,}"  # an array of bytes
    rb"|(?:(?:25[0-5]|2[0-4]\d|1?\d?\d),\s*){1000,}"  # the same in decimal, which a list of ids also looks like
    rb"""|(?:\\x[0-9a-fA-F]{2}(?:["']\s+b?["'])?){200,}""",  # a string of escaped bytes
    megabytes=64,
)
_DIGEST_LINES = Regex(rb"""(?:[ \t"']*(?:[0-9a-fA-F]{64}|[0-9a-fA-F]{128})["' \r]*\n)+""")


class _Cell(Struct):
    cell_type: str
    source: str | list[str]


class _Notebook(Struct):
    cells: list[_Cell]


def readable(path: str, data: bytes) -> bytes:
    """The file as UTF-8. Lines keep their numbers, except in a notebook."""
    text = _as_utf8(data)
    if is_notebook(path):
        text = _cells(text)
    return _without_embedded_data(text)


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def encoding_of(data: bytes) -> str:
    if _is_utf8_text(data):
        return "utf-8"
    import chardet  # 10 ms, which few changes need

    # Without a NUL it is not UTF-16, whatever its first two bytes say. Read as that, a script would be gibberish.
    excluded = None if b"\0" in data else _WIDE_ENCODINGS
    guess = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, exclude_encodings=excluded)
    return guess["encoding"] or "utf-8"


def _as_utf8(data: bytes) -> bytes:
    if data.isascii() and b"\0" not in data:  # most files, which a large search must not copy
        return data
    return data.decode(encoding_of(data), "backslashreplace").encode()


def _is_utf8_text(data: bytes) -> bool:
    """A few stray bytes do not make it another encoding, in whose text few pairs of bytes would be valid UTF-8."""
    if b"\0" in data:
        return False
    valid = data.decode(errors="ignore")
    stray_bytes = len(data) - len(valid.encode())
    beyond_ascii = len(valid) - len(valid.encode("ascii", errors="ignore"))
    return beyond_ascii >= 2 * stray_bytes


def _cells(text: bytes) -> bytes:
    """Each cell's source, without outputs or metadata. A broken notebook stays JSON, so that the break shows."""
    try:
        notebook = msgspec.json.decode(text.decode("utf-8-sig"), type=_Notebook)
    except (msgspec.DecodeError, RecursionError):
        return text
    cells = []
    for cell in notebook.cells:
        source = "".join(cell.source).removesuffix("\n")
        cells.append(f"# %% [{cell.cell_type}]\n{source}\n")
    return "\n".join(cells).encode()


def _without_embedded_data(text: bytes) -> bytes:
    if len(text) < _SHORTEST_DATA:
        return text
    return _EMBEDDED_DATA.sub(lambda match: _marker_for(match.group()), text)


def _marker_for(data: bytes) -> bytes:
    """The digest makes changed data show as a changed line."""
    if len(data) < _SHORTEST_DATA or _DIGEST_LINES.fullmatch(data):
        return data
    digest = hashlib.sha256(data).hexdigest()[:6]
    marker = f"[EMBEDDED DATA {digest}: {len(data) // 1000} kB left out]"
    return marker.encode() + b"\n" * data.count(b"\n")
