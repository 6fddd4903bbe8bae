"""What the start of a file says about whether anyone needs to review it."""

import codecs
import re

from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.gates.names import BINARY, MINIFIED

HEAD_BYTES = 8000  # as much as git reads to tell binary from text

_CONTROLS = bytes([*range(1, 8), *range(14, 27), *range(28, 32), 127])
_TEXT_OPENINGS = (b"#!", b"<?", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_COMMENT_OPENINGS = (b"//", b"/*", b"*", b"#", b"--", b"<!--", b";", b"<?", b'"""')
# The comment must speak of this file: a generator's own header also says "generated" and "do not edit".
_MARKER = re.compile(
    rb"""\W*(?:
      @generated\b | auto-generated\ ?/?>
    | (?:code\ |file\ )? (?:auto-?|automatically\ )? generated\ (?:by|from|with|file\b|code\b)
        .* do\ not\ (?:edit|modify)
    | do\ not\ (?:edit|modify) (?:\ this\ file|\ by\ hand|\ manually)? [.!:;,\ -]+
        (?:auto-?)? generated\ (?:by|from|with)
    | this\ (?:file|code)\ (?:is|was|has\ been)\ (?:(?:auto-?|automatically\ )@?generated | generated\b.*do\ not\ edit)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_SHORT_CODE_LINE = re.compile(rb"^[ \t]{0,200}(?!//|/\*|\*)\S.{0,300}$", re.MULTILINE)
_ACTIVE_SVG = re.compile(
    rb"[<:](?:script|foreignObject|iframe)|<!ENTITY|[\s\"'/]on[a-z]{3,30}\s{0,99}=|javascript:|&#|\0", re.IGNORECASE
)


def reason_in_content(path: str, head: bytes) -> str | None:
    if b"\0" in head:
        return BINARY if _is_binary(path, head) else None
    if _has_marker(head):
        return None if kinds_of(path) & {"instructions", "deploy", "dependencies"} else "generated"
    is_asset = path.lower().endswith((".js", ".mjs", ".css"))
    return MINIFIED if is_asset and len(head) > 2000 and is_minified(_whole_lines(head)) else None


def is_minified(data: bytes) -> bool:
    """Long lines and comments alone. One short line of code may be someone's work."""
    return not _SHORT_CODE_LINE.search(data)


def is_plain_svg(data: bytes) -> bool:
    """A browser runs the scripts in an SVG."""
    return not _ACTIVE_SVG.search(data)


def _whole_lines(head: bytes) -> bytes:
    return head if len(head) < HEAD_BYTES else head.rpartition(b"\n")[0]


def _is_binary(path: str, head: bytes) -> bool:
    """A NUL is not enough: one in a comment would hide a source file, and UTF-16 is full of them."""
    if head.startswith(_TEXT_OPENINGS):
        return False
    if path.lower().endswith((".bin", ".dat", ".db")):
        return True
    if kinds_of(path.rpartition("/")[2]) != {"unknown"}:
        return False
    rest = head.replace(b"\0", b"")
    controls = len(rest) - len(rest.translate(None, _CONTROLS))
    return controls * 50 >= len(rest)


def _has_marker(head: bytes) -> bool:
    """Only the opening comments count: further down, a generator holds the marker that it writes."""
    for line in head.removeprefix(codecs.BOM_UTF8).splitlines()[:40]:
        if line := line.strip():
            if not line.startswith(_COMMENT_OPENINGS):
                return False
            if _MARKER.match(line[:400]):
                return True
    return False
