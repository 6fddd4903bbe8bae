"""`crossreview fix`, after a real review."""

import codecs
import io
import json
import os

import pytest

from tests.support.samples import FLAW, FLAWED, fake_token, injection, module
from tests.support.standin import finding, reply

pytestmark = pytest.mark.usefixtures("no_related_code")
BOUND = 'cur.execute("DELETE FROM holds WHERE id = ?", (order_id,))'
GUARDED = f"check(order_id)\n    {BOUND}"
PATH = "shop/refunds.py"


@pytest.fixture
def reviewed(project, inline, model):
    """Commit a file, have it rejected, and give the findings' ids in the order of their lines."""

    def review(content=FLAWED, *claims, path=PATH, **fields):
        project.commit({path: content})
        model.script(reply(*claims or [injection(path, **{"replacement": BOUND, "line": 2} | fields)]))
        findings = sorted(inline.review("HEAD~..HEAD")["findings"], key=lambda found: (found["line"], found["gate"]))
        return [found["id"] for found in findings if not found["scanned"]]

    return review


@pytest.fixture
def refused(project, cli):
    def refuse(*ids, path=PATH):
        before = (project.root / path).read_bytes()
        said = cli("fix", *ids, "--yes", code=2).err
        assert (project.root / path).read_bytes() == before
        return said

    return refuse


def content(project, path=PATH):
    return (project.root / path).read_bytes().decode()


def test_it_shows_a_diff_asks_and_touches_only_the_file(project, reviewed, cli, model, monkeypatch):
    ids = reviewed()
    (project.root / PATH).chmod(0o750)
    index, head = project.git("ls-files", "--stage"), project.git("rev-parse", "HEAD")
    for typed, code, line in [("n\n", 0, FLAW), ("\n", 0, FLAW), ("", 2, FLAW), ("y\n", 0, BOUND)]:
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        said = cli("fix", *ids, code=code).out
        assert f"@@ -1,2 +1,2 @@\n def release(cur, order_id):\n-    {FLAW}\n+    {BOUND}\n" in said
        assert content(project) == FLAWED.replace(FLAW, line), typed
    assert (project.git("ls-files", "--stage"), project.git("rev-parse", "HEAD")) == (index, head)
    assert ((project.root / PATH).stat().st_mode & 0o777, len(model.requests)) == (0o750, 1)


SAVED_AS = {
    "no final newline": lambda text: text.rstrip().encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "crlf and no final newline": lambda text: text.rstrip().replace("\n", "\r\n").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 1).encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "cp1252": lambda text: text.encode("cp1252"),
    "utf-16-le": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}


def test_the_encoding_and_line_ends_stay(project, inline, model, cli):
    def saved(text):
        return {f"{form}.py": save(text) for form, save in SAVED_AS.items()}

    text = f"# Libère les réservations déjà payées\n{FLAWED}"
    files = saved(text)
    project.commit(files)
    model.script(reply(*(injection(path, line=3, replacement=GUARDED) for path in files)))
    cli("fix", *(found["id"] for found in inline.review("HEAD~..HEAD")["findings"]), "--yes")
    assert {path: (project.root / path).read_bytes() for path in files} == saved(text.replace(FLAW, GUARDED))


def test_a_checkout_with_other_line_ends_and_moved_lines_is_fixed(project, reviewed, cli):
    ids = reviewed(replacement=GUARDED)
    project.write({PATH: f"import db\n\n{FLAWED}".replace("\n", "\r\n")})
    cli("fix", *ids, "--yes")
    assert content(project) == f"import db\n\n{FLAWED.replace(FLAW, GUARDED)}".replace("\n", "\r\n")


def test_a_character_that_the_encoding_lacks_is_refused(reviewed, refused):
    ids = reviewed(f"# Libère les réservations déjà payées\n{FLAWED}".encode("cp1252"), replacement=f"{BOUND}  # 注")
    assert "encoding" in refused(*ids)


@pytest.mark.parametrize("declaration", ["#!/bin/python\n# -*- coding: latin-1 -*-", '<?xml encoding="ISO-8859-1"?>'])
def test_the_first_accent_is_written_in_the_declared_encoding(project, reviewed, cli, declaration):
    text = f"{declaration}\n{FLAWED}"
    cli("fix", *reviewed(text, replacement=f"{BOUND}  # lié"), "--yes")
    assert (project.root / PATH).read_bytes() == text.replace(FLAW, f"{BOUND}  # lié").encode("latin-1")


def test_quoted_lines_that_stay_keep_their_own_ends(project, reviewed, cli):
    claim = finding(PATH, "a = 1\nb = 2\nc = 3", replacement="a = 0\nb = 2\nc = 0")
    cli("fix", *reviewed("a = 1\r\nb = 2\nc = 3\r\n", claim), "--yes")
    assert content(project) == "a = 0\r\nb = 2\nc = 0\r\n"


def test_a_file_with_the_longest_name_is_fixed_and_keeps_its_owner(project, reviewed, cli):
    name = "n" * 252 + ".py"
    ids = reviewed(path=name)
    owner = os.getuid() or 1234  # only root can give a file away
    os.chown(project.root / name, owner, -1)
    cli("fix", *ids, "--yes")
    assert (content(project, name), (project.root / name).stat().st_uid) == (FLAWED.replace(FLAW, BOUND), owner)


@pytest.mark.parametrize(("indent", "as_list"), [(1, True), (2, False)])
def test_a_notebooks_cell_is_edited_and_its_json_kept(project, reviewed, cli, indent, as_list):
    def notebook(code):
        sources = ["# Café\n", "", code]
        cells = [
            {"cell_type": "code", "outputs": FLAWED.splitlines(True), "source": s.splitlines(True) if as_list else s}
            for s in sources
        ]
        return json.dumps({"cells": cells, "nbformat": 4}, indent=indent, ensure_ascii=False) + "\n"

    cli("fix", *reviewed(notebook(FLAWED), path="a.ipynb", replacement=GUARDED), "--yes")
    assert content(project, "a.ipynb") == notebook(FLAWED.replace(FLAW, GUARDED))


def test_changed_lines_are_refused(project, reviewed, refused):
    ids = reviewed()
    project.write({PATH: FLAWED.replace(FLAW, f"{FLAW}  # mine")})
    assert "have changed" in refused(*ids)


@pytest.mark.parametrize("replacement", [BOUND, f"check(order_id)\n    {FLAW}"])
def test_a_replacement_is_applied_once(reviewed, refused, cli, replacement):
    ids = reviewed(replacement=replacement)
    cli("fix", *ids, "--yes")
    assert "already" in refused(*ids)


def test_among_twins_only_the_named_line_of_the_unchanged_file_is_fixed(project, reviewed, refused, cli):
    ids = reviewed(FLAWED * 2, line=4)
    cli("fix", *ids, "--yes")
    assert content(project) == FLAWED + FLAWED.replace(FLAW, BOUND)
    assert "ambiguous" in refused(*ids)  # the twin is now the only match


def test_a_twin_that_the_reviewer_did_not_tell_apart_is_refused(reviewed, refused):
    assert "ambiguous" in refused(*reviewed(FLAWED * 2, line=3))


def test_a_twin_added_since_is_refused(project, reviewed, refused):
    ids = reviewed()
    project.write({PATH: FLAWED * 2})
    assert "ambiguous" in refused(*ids)


def test_the_same_line_in_another_function_is_refused(project, reviewed, refused):
    ids = reviewed()
    project.write({PATH: f"import db\n\ndef purge(cur, order_id):\n    {FLAW}\n"})
    assert "among other code" in refused(*ids)


def test_a_quote_that_two_files_have_is_refused_if_the_reviewer_named_neither(project, inline, model, refused):
    project.commit({PATH: FLAWED, "shop/orders.py": FLAWED})
    model.script(reply(injection("shop/refund.py", line=2, replacement=BOUND)))
    (found,) = inline.review("HEAD~..HEAD")["findings"]
    assert "ambiguous" in refused(found["id"], path=found["path"])


def test_a_secret_on_the_line_is_refused(reviewed, refused):
    said = refused(*reviewed(FLAWED.replace(FLAW, f"{FLAW}  # {fake_token()}")))
    assert "mask" in said and fake_token() not in said


def test_a_secret_beside_the_line_is_masked_in_the_diff_and_kept_in_the_file(project, reviewed, cli):
    ids = reviewed()
    text = f'{FLAWED}token = "{fake_token()}"\nbell = "\a\x1b[2J"\n'
    project.write({PATH: text})
    said = cli("fix", *ids, "--yes").out
    assert ' token = "[MASKED:' in said and fake_token() not in said and "\x1b" not in said
    assert content(project) == text.replace(FLAW, BOUND)


@pytest.mark.parametrize("linked", [PATH, "shop"])
def test_no_link_is_followed(project, reviewed, refused, tmp_path, linked):
    ids = reviewed()
    (project.root / linked).rename(tmp_path / "elsewhere")
    (project.root / linked).symlink_to(tmp_path / "elsewhere")
    assert "symbolic link" in refused(*ids)


def test_no_fix_is_offered_for_a_committed_link(project, reviewed, refused, cli):
    project.write({"../outside.py": FLAWED})
    (project.root / "link.py").symlink_to("../outside.py")
    project.git("add", "link.py")
    ids = reviewed(FLAWED, finding("link.py", "../outside.py", replacement="inside.py"))
    refused(*ids, path="link.py")
    (result,) = json.loads(cli("show", "--format", "sarif").out)["runs"][0]["results"]
    assert "fixes" not in result


@pytest.mark.parametrize("path", ["../outside.py", ".git/outside.py"])
def test_a_path_outside_the_tracked_files_is_refused(project, reviewed, refused, path):
    project.write({path: "outside = 1\n"})
    ids = reviewed(FLAWED, finding(path, "outside = 1", replacement="outside = 2"))
    assert "could not be placed" in refused(*ids, path=path)


def test_several_are_applied_together_or_not_at_all(project, reviewed, refused, cli):
    first, rival, last = reviewed(
        module("a"),
        finding(PATH, "a_1 = 1", line=2, gate="error", replacement="a_1 = 10\nmore = 1"),
        finding(PATH, "a_1 = 1", line=2, replacement="a_1 = 11"),
        finding(PATH, "a_2 = 2", line=3, replacement="a_2 = 20"),
    )
    said = refused(first, rival, last, "ffffff")
    assert f"{first} replaces the same lines" in said and "no finding has the id `ffffff`" in said
    assert said.endswith(f"  crossreview fix {first} {last}\n")
    cli("fix", last.upper(), first, first, "--yes")
    assert content(project) == module("a").replace("a_1 = 1\na_2 = 2\n", "a_1 = 10\nmore = 1\na_2 = 20\n")


def test_what_is_typed_while_it_asks_is_not_lost(project, reviewed, cli, monkeypatch):
    class Typist(io.StringIO):
        def readline(self):
            project.write({PATH: f"{FLAWED}typed = 1\n"})
            return "y\n"

    ids = reviewed()
    monkeypatch.setattr("sys.stdin", Typist())
    assert "edited meanwhile" in cli("fix", *ids, code=2).err
    assert content(project) == f"{FLAWED}typed = 1\n"
