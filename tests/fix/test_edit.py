"""What a replacement makes of the quoted lines, as models really write the two."""

import pytest

from crossreview_hooks.fix.edit import CannotFixError, edit_for
from crossreview_hooks.records import Excerpt
from tests.report.samples import finding


def edited(old, quote, replacement, **fields):
    excerpt = Excerpt(blob="b", before=(), flagged=tuple(old.split("\n")), after=())
    return "\n".join(edit_for(finding(quote=quote, replacement=replacement, excerpt=excerpt, **fields)).new_lines)


@pytest.mark.parametrize(
    ("old", "quote", "replacement", "new"),
    [
        ("    x = a / b  # mean", "a / b", "a // b", "    x = a // b  # mean"),
        ("    go(a)", "go(a)", "go(b)", "    go(b)"),
        ("    go(a)", "    go(a)\n", "    go(b)\n", "    go(b)"),
        ("    go(a)", "go(a)", "    go(b)", "    go(b)"),
        ("\tgo( a )", "go(a)", "go(b)", "\tgo(b)"),
        ("        return n", "        return n", "    return n", "    return n"),
        ("    go(a)", "go(a)", "if a:\n        go(a)", "    if a:\n        go(a)"),
        ("    go(a)", "go(a)", "if not a:\n    return\n\ngo(a)", "    if not a:\n        return\n\n    go(a)"),
        ("    if a:\n        go()", "if a:\n        go()", "if b:\n        go()", "    if b:\n        go()"),
        ("    if a:\n        go()", "if a:\n    go()", "if b:\n    go()", "    if b:\n        go()"),
        ("a()\r\nb()\r", "a()\nb()", "b()\r\na()", "b()\na()"),
    ],
)
def test_the_files_indentation_is_kept(old, quote, replacement, new):
    assert edited(old, quote, replacement) == new


@pytest.mark.parametrize(
    ("old", "quote", "replacement", "reason"),
    [
        ("go(a)", "go(a)", "", "no replacement"),
        ("go(a)", "go(a)", "go(a)", "changes nothing"),
        ("go(a); go(a)", "go(a)", "go(b)", "ambiguous"),
        ("go(a)", "+go(a)", "+go(b)", "not exactly"),
        ("go(a, '[MASKED:12ab]')", "go(a", "go(b", "mask"),
        ("go(a)", "go(a)", "go('[MASKED:12ab]')", "mask"),
        ("go(a)", "go(a)", "go(b)  # \u202e", "control characters"),
        ("go(a)", "go(a)", "go(b)\x1b[2K", "control characters"),
        ("if a:\n\tgo()", "if a:\n    go()", "if b:\n    go()", "not indented"),
    ],
)
def test_a_doubtful_edit_is_refused(old, quote, replacement, reason):
    with pytest.raises(CannotFixError, match=reason):
        edited(old, quote, replacement)
