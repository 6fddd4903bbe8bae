import json
import threading

from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.lookup import find_ctx
from crossreview_hooks.ctx.timeline import TimelineEntry, record
from tests.ctx.driving import CTX, child, everything, read
from tests.support.samples import fake_token

PARENT = f"{CTX}/shop_resume.md"


def listed(cli, field="state"):
    return {one["name"]: one[field] for one in json.loads(cli("ctx", "list", "--format", "json").out)["contexts"]}


def test_create_makes_the_parent_too_and_list_draws_the_tree(project, cli):
    assert "no ctx yet" in cli("ctx", "list").out
    made = cli("ctx", "create", "shop/返金", "--paths", "shop/**", "--paths", "my docs/", "--branch", "work")
    cli("ctx", "create", "SHOP/api", "--goal", "One\n**Branch**: two \x1b[2J")
    assert "no branch work yet" in made.err
    assert cli("ctx", "list").out.splitlines() == [
        "shop         active",
        "  shop/api   active",
        "  shop/返金  active  work",
    ]
    assert listed(cli, "paths")["shop/返金"] == ["shop/**", "my docs/"]
    assert listed(cli, "goal")["shop/api"] == "One **Branch**: two \\x1b[2J"
    assert "| 返金 | projects/shop/返金.md |\n| api | projects/shop/api.md |\n" in read(project, PARENT)
    assert "**Parent ctx**: shop_resume.md" in cli("ctx", "show", "api").out


def test_bad_input_changes_nothing(project, cli, tmp_path):
    cli("ctx", "create", "shop/a")
    (project.root / CTX / "projects/out").symlink_to(project.home)
    before = everything(project)
    names = ["../x", "a/../b", "/etc/x", "a/b/c", "", ".git", "a/", "a\\b", "a\nb", "x" * 300, "session", "p/CLAUDE"]
    for name in [*names, "out/x", "Shop/A"]:
        cli("ctx", "create", name, code=2)
        cli("ctx", "rename", "shop", name, code=2)
    for option in (("--branch", "a..b"), ("--branch", "a\nb"), ("--paths", "a\nb"), ("--plan", tmp_path / "p.md")):
        cli("ctx", "create", "new/b", *option, code=2)
    assert "no ctx is linked to main" in cli("ctx", "done", code=2).err
    assert everything(project) == before and not list(project.home.glob("*.md"))


def test_edits_keep_every_other_byte_the_mode_and_the_vocabulary(project, cli):
    text = "\ufeff# 返金  \r\n- **branch**： old\r\n- **STATUS:** 🔧 In Progress\r\n\r\n"
    text += "## タイムライン\r\n- 始\r\n\r\n## メモ\n末"
    table = "## Sub Contexts\n|Theme|File|Branch|Status|\n|-|-|-|-|\n| Refunds  | `a.md` | old | 🔧 |\n"
    project.write({child("shop/a"): text, PARENT: table})
    (project.root / child("shop/a")).chmod(0o640)
    cli("ctx", "branch", "a", "main")
    assert read(project, child("shop/a")) == text.replace("old", "main")
    cli("ctx", "done")
    before, _, after = text.replace("old", "main").replace("🔧 In Progress", "✅ Done").partition("始\r\n")
    entry = read(project, child("shop/a")).removeprefix(before + "始\r\n").removesuffix(after)
    assert entry[18:] == " Done\r\n" and (project.root / child("shop/a")).stat().st_mode & 0o777 == 0o640
    assert read(project, PARENT).startswith(table.replace("old | 🔧", "main | ✅ Done"))
    finished = everything(project)
    cli("ctx", "done", "a")
    assert everything(project) == finished and read(project, PARENT).count("Finished shop/a") == 1


def test_finishing_a_theme_activates_the_next_and_a_blocked_one_only_warns(project, cli):
    for theme in "cab":
        cli("ctx", "create", f"shop/{theme}")
    for themes in (["a"], ["a", "a"], ["a", "typo"]):
        cli("ctx", "chain", "shop", *themes, code=2)
    cli("ctx", "chain", "shop", "c", "a", "b")
    assert list(listed(cli).items())[1:] == [("shop/c", "active"), ("shop/a", "blocked"), ("shop/b", "blocked")]
    assert "shop/a is blocked: it waits for c" in cli("ctx", "branch", "a", "main").err
    assert "shop/a is now active" in cli("ctx", "done", "c").out
    assert list(listed(cli).values())[1:] == ["done", "active", "blocked"]
    assert "shop/b is not done" in cli("ctx", "done", "shop").err


def test_a_theme_finished_out_of_turn_frees_nothing_early(cli):
    for theme in "abc":
        cli("ctx", "create", f"shop/{theme}")
    cli("ctx", "chain", "shop", *"abc")
    assert "is blocked" in cli("ctx", "done", "b").err and listed(cli)["shop/c"] == "blocked"
    cli("ctx", "done", "a")
    assert listed(cli)["shop/c"] == "active"


def test_a_hand_written_graph_of_phases(project, cli):
    waiting = "**Status**: ⏳ Waiting\n**depends_on**: "
    project.write(
        {
            child("shop/ledger"): "**Phase**: 1\n",
            child("shop/api"): "**Phase**: 2\n",
            child("shop/ui"): waiting + "Phase 1 (Books, mostly), Phase 2\n",
            child("shop/launch"): waiting + "ledger, legal sign-off\n",
        }
    )
    assert "now active" not in cli("ctx", "done", "ledger").out
    assert cli("ctx", "done", "api").out == "shop/api is done.\nshop/ui is now active.\n"
    assert "**Status**: 🔧 In Progress\n" in read(project, child("shop/ui"))


def test_a_fork_takes_the_notes_but_not_the_branch_or_history(project, repo, cli):
    text = "# A\n**Paths**: shop/**\n## Overview\nRefunds.\n## Notes\n- **Branch**: work\n- keep\n## Timeline\n- old\n"
    project.write({child("shop/a"): text})
    cli("ctx", "fork", "a", "b")
    forked = find_ctx(repo, Settings(), "shop/b")
    assert (forked.paths, forked.goal, forked.branch, forked.state) == (("shop/**",), "Refunds.", None, "active")
    notes = read(project, child("shop/b"))
    assert "## Notes\n- keep\n" in notes and "Forked from shop/a" in notes and "- old" not in notes
    assert read(project, child("shop/a")).removeprefix(text).endswith(" Forked shop/b\n")


def test_list_and_show_keep_text_as_text_and_name_a_broken_file(project, cli):
    project.write({child("p/a"): "**Status**: \x1b[2Jparked\n", child("p/b"): b"\xff"})
    result = cli("ctx", "list")
    assert "\\x1b[2Jparked" in result.out and "p/b  unreadable" in result.out and "b.md:1: not UTF-8" in result.err
    assert "\x1b" not in result.out + cli("ctx", "show", "a").out


def test_entries_added_at_once_are_all_kept(project, repo, cli):
    cli("ctx", "create", "shop")
    ctx = find_ctx(repo, Settings(), "shop")
    threads = [threading.Thread(target=record, args=(repo, Settings(), ctx, TimelineEntry(f"n{n}"))) for n in range(8)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert sorted(line[-2:] for line in read(project, PARENT).splitlines()[-8:]) == [f"n{n}" for n in range(8)]


def test_update_masks_what_it_takes_from_git(project, cli):
    token = fake_token()
    project.git("switch", "-qc", f"fix-{token}")
    project.commit({f"{token}.py": "x = 1\n"}, f"{'long ' * 36}{token}")  # it stands where the subject is cut
    project.write({child("p/a"): f"**Branch**: fix-{token}\n"})
    told = cli("ctx", "update").out + read(project, child("p/a")).partition("\n")[2]
    assert token[:12] not in told and told.count("MASKED") == 6
