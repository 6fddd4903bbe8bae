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
        ("    go(a)", "go(a)", "if a:\n    go(a)", "    if a:\n        go(a)"),
        ("\t\tgo(a)", "go(a)", "if a:  # why\n\tgo(a)", "\t\tif a:  # why\n\t\t\tgo(a)"),
        ("        go(a)", "go(a)", "go(a)\n    finally:", "        go(a)\n    finally:"),
        ("    a,", "a,", "a,\n    b,", "    a,\n    b,"),
        ("    go(a)", "go(a)", "# Note:\n    go(a)", "    # Note:\n    go(a)"),
        ("    go(a)", "    go(a)", "go(b)", "    go(b)"),
        ("\tgo(a)", "go(a)", "select {\n\tcase a:\n\t}", "\tselect {\n\tcase a:\n\t}"),
        ("    go(a)", "    go(a)", "go(a)", "go(a)"),
        ("    cc a.c", "    cc a.c", "\tcc a.c", "\tcc a.c"),
        ("count + counter", "count", "total", "total + counter"),
        ("x = -1", "-1", "+1", "x = +1"),
        ("- a", "- a", "- a\n- b", "- a\n- b"),
        ("a()\r\nb()\r", "a()\nb()", "b()\r\na()", "b()\na()"),
    ],
)
def test_the_files_indentation_is_kept(old, quote, replacement, new):
    assert edited(old, quote, replacement) == new


@pytest.mark.parametrize(
    ("old", "quote", "replacement", "reason"),
    [
        ("go(a)", "go(a)", "", "no replacement"),
        ("go(a)", "go(a)", " \n", "no replacement"),
        ("go(a)", "go(a)", "go(a)", "changes nothing"),
        ("x = a / counter", "a / count", "a / max(count, 1)", "not exactly"),
        ("subtotal = 1", "total = 1", "check()\ntotal = 1", "not exactly"),
        ("go('a   b', c)", "go('a b', c)", "go('a b', d)", "not exactly"),
        ("go(a)", "go(a)", "```python\ngo(b)\n```", "code fence"),
        ("    go(a)", "go(a)", "-    go(a)\n+    go(b)", "a diff"),
        ("    go(a)", "go(a)", "+    go(b)", "a diff"),
        ("go(a)", "go(a)", "go(a\u200b)", "invisible"),
        ("    go(a)", "    go(a)", "check(a)\ngo(a)", "not indented"),
        ("\tgo(a)", "    go(a)", "    if a:\n        go(a)", "not indented"),
        ("\tgo(a)", "go(a)", "if a:\n    go(a)", "tabs and spaces"),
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
