import os
import re
import sys

import pytest

from tests.ctx.driving import CTX, child, everything, read

# «old|after renaming the theme|after renaming the project» marks each reference. All else must stay.
FILES = {
    f"{CTX}/«shop|shop|store»_resume.md": """\ufeff# «shop|shop|store»\r
The shop handles refunds.\r
## Sub Contexts\r
| Theme | File | Branch | Depends On |\r
|---|---|---|---|\r
| «Refunds|returns|Refunds» | [x](projects/«shop/refunds|shop/returns|store/refunds».md) | refunds | |\r
| ui | ui.md | shop/refunds | «refunds|returns|refunds» |\r
""",
    child("«shop/refunds|shop/returns|store/refunds»"): """# «Refunds|returns|Refunds» — Sub ctx
**Parent ctx**: ../../«shop|shop|store»_resume.md
**Branch**: shop/refunds
**Paths**:
- shop/refunds
See shop/refunds.py, shop/refunds/api.py, docs/shop/refunds.md and feature/shop/refunds, on branch `shop/refunds`.
- 2027-01-01 Commit 1234567 Fix shop/refunds <!-- crossreview:0123456789 -->
""",
    child("«shop|shop|store»/ui"): """**depends_on**: Phase 1 («Refunds|returns|Refunds») ✅
Read [«refunds|returns|refunds»](./«refunds|returns|refunds».md). The `refunds` table, and refunds-v2.md.
詳細は«shop/refunds|shop/returns|store/refunds»を参照。«shop|shop|store»/refunds対応は別。
Run `crossreview review --ctx «refunds|returns|refunds»`.""",
    child("«shop|shop|store»/refunds対応"): "",
    child("blog/post"): "After «shop/refunds|shop/returns|store/refunds». Not workshop/refunds or refunds.md.\n",
    f"{CTX}/STATUS.md": "## «shop|shop|store»\n- «refunds|returns|refunds»: 🔄\nThe shop owes refunds to many.\n",
    ".claude/session_resume.md": "Resume .claude/ctx/projects/«shop/refunds|shop/returns|store/refunds».md\n",
    "STATUS.md": "Now: `«shop/refunds|shop/returns|store/refunds»`\n",
    "README.md": "shop/refunds\n",
}


def files(stage):
    def pick(text):
        return re.sub("«(.*?)»", lambda marked: marked[1].split("|")[stage], text)

    return {pick(name): pick(text).encode() for name, text in FILES.items()}


@pytest.mark.parametrize(("old", "new", "stage"), [("shop/refunds", "returns", 1), ("shop", "store", 2)])
def test_every_reference_is_rewritten_and_nothing_else(project, cli, old, new, stage):
    project.write(files(0))
    cli("ctx", "rename", old, new)
    assert everything(project) == files(stage)


@pytest.mark.parametrize(("old", "new", "name"), [("refunds", "returns", "shop/returns"), ("shop", "my", "my/refunds")])
def test_a_folder_of_the_same_name_is_not_renamed(project, cli, old, new, name):
    commands = "Run: cd shop/refunds && pytest ../shop/refunds && git log -- shop/refunds\n"
    status = commands + "- {0}: 🔄\n`crossreview review {0}`\nprojects/{0}.md\n"
    project.write({"shop/refunds/api.py": "", "STATUS.md": status.format("shop/refunds")})
    cli("ctx", "create", "shop/refunds")
    cli("ctx", "done", "refunds")
    cli("ctx", "rename", old, new)
    assert read(project, "STATUS.md") == status.format(name)
    assert read(project, child(name)).startswith(f"# {name}\n")
    assert f"Finished {name}" in read(project, f"{CTX}/{name.partition('/')[0]}_resume.md")


def test_a_theme_moves_to_another_project_and_keeps_its_place_in_the_chain(project, cli):
    for theme in "abc":
        cli("ctx", "create", f"shop/{theme}")
    cli("ctx", "chain", "shop", *"abc")
    cli("ctx", "rename", "b", "billing/b")
    assert "b.md" not in read(project, f"{CTX}/shop_resume.md")
    assert "| b | projects/billing/b.md |" in read(project, f"{CTX}/billing_resume.md")
    assert "**Parent ctx**: billing_resume.md" in read(project, child("billing/b"))
    assert "billing/b is now active" in cli("ctx", "done", "a").out
    assert "shop/c is now active" in cli("ctx", "done", "b").out


def test_letter_case_alone_can_change_but_a_taken_name_is_refused(project, cli):
    project.write({child("p/a"): "one", child("p/b"): "two"})
    assert "already" in cli("ctx", "rename", "a", "B", code=2).err
    cli("ctx", "rename", "a", "A")
    assert sorted(os.listdir(project.root / CTX / "projects/p")) == ["A.md", "b.md"]


def test_a_file_that_cannot_be_read_stops_it_all(project, cli):
    project.write(files(0) | {child("zoo/bad"): b"shop/refunds \xff"})
    before = everything(project)
    assert "bad.md:1: not UTF-8" in cli("ctx", "rename", "shop/refunds", "returns", code=2).err
    assert everything(project) == before


@pytest.mark.parametrize(("call", "count"), [("replace", 4), ("rename", 1), ("rename", 2)])
def test_a_failure_halfway_undoes_the_rest(project, cli, monkeypatch, call, count):
    project.write(files(0))
    real, calls = getattr(os, call), []

    def failing(*args):
        calls.append(args)
        if len(calls) == count:
            raise OSError("No space left on device")
        real(*args)

    monkeypatch.setattr(os, call, failing)
    assert "No space" in cli("ctx", "rename", "shop", "store", code=3).err
    assert everything(project) == files(0)


def test_a_rename_that_was_killed_can_be_run_again(project, cli):
    project.write(files(0))
    dies = "import os; real = os.rename; os.rename = lambda *paths: (real(*paths), os._exit(9))"
    runs = "from crossreview_hooks.commands.main import main; main()"
    assert project.run(sys.executable, "-c", f"{dies}; {runs}", "ctx", "rename", "shop", "store").returncode == 9
    assert everything(project) not in (files(0), files(2))
    cli("ctx", "rename", "shop", "store")
    assert everything(project) == files(2)
