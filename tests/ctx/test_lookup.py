import os

import pytest

from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.folder import open_folder
from crossreview_hooks.ctx.lookup import branch_goal, ctx_for_branch, find_ctx
from crossreview_hooks.errors import UsageError
from tests.ctx.driving import CTX, child

LINKED = "**Branch**: work\n**Goal**: Private words\n"


def test_the_unfinished_child_of_exactly_that_branch_is_found(project, repo):
    project.write(
        {
            f"{CTX}/shop_resume.md": "**Branch**: work\n",
            f"{CTX}/session_resume.md": "**Branch**: other\n",
            child("shop/a"): "**Branch**: work\n**Status**: ✅\n",
            child("shop/b"): "**Branch**: work-2\nSee work.\n",
            child("shop/c"): "**Branch**: work\r\n## 概要\r\nRefund\r\nin part. <!-- hint -->\r\n## Notes\r\nx",
        }
    )
    assert ctx_for_branch(repo, Settings(), "work").name == "shop/c"
    assert branch_goal(repo, Settings(), "work") == "Refund\nin part."
    assert [ctx_for_branch(repo, Settings(), name) for name in (None, "other", "wor")] == [None] * 3


def test_a_name_in_any_case_or_a_theme_that_only_one_project_has(project, repo):
    project.write({child("shop/Refunds"): "", child("shop/api"): "", child("blog/api"): "", child("店/か\u3099"): ""})
    names = [find_ctx(repo, Settings(), name).name for name in ("SHOP/refunds", "refunds", "が")]
    assert names == ["shop/Refunds", "shop/Refunds", "店/か\u3099"]
    for name, words in {"api": "blog/api or shop/api", "shop/refund": "Did you mean", "../../README": "no ctx"}.items():
        with pytest.raises(UsageError, match=words):
            find_ctx(repo, Settings(), name)


@pytest.mark.parametrize("link", [".claude", CTX, f"{CTX}/projects", f"{CTX}/projects/shop", child("shop/a")])
def test_no_goal_is_read_through_a_link(project, repo, tmp_path, link):
    project.at(tmp_path / "outside").write({child("shop/a"): LINKED})
    (project.root / link).parent.mkdir(parents=True, exist_ok=True)
    (project.root / link).symlink_to(tmp_path / "outside" / link)
    assert branch_goal(repo, Settings(), "work") == ""
    with pytest.raises(UsageError):
        find_ctx(repo, Settings(), "shop/a")


def test_the_folder_stays_in_the_repository_and_out_of_git(project, repo, tmp_path):
    for folder in ("../outside", str(tmp_path / "absolute"), ".git/ctx", "x/../.GIT", "."):
        project.write({os.path.normpath(f"{folder}/a_resume.md"): LINKED})
        assert branch_goal(repo, Settings(ctx_dir=folder), "work") == ""
        with pytest.raises(UsageError, match="ctx_dir"):
            find_ctx(repo, Settings(ctx_dir=folder), "a")
    project.write({"notes/a_resume.md": LINKED})
    assert branch_goal(repo, Settings(ctx_dir="./notes/"), "work") == "Private words"
    assert branch_goal(repo, Settings(ctx_dir="notes", withhold=("notes/",)), "work") == ""


def test_broken_files_stop_no_hook_and_are_named_when_asked_for(project, repo):
    project.write({child("p/sjis"): (LINKED + "返金").encode("shift_jis"), child("p/wide"): LINKED.encode("utf-16-le")})
    os.mkfifo(project.root / child("p/pipe"))
    (project.root / child("p/folder")).mkdir()
    assert branch_goal(repo, Settings(), "work") == ""
    for name, words in {"sjis": ":3: not UTF-8", "wide": "not UTF-8", "pipe": "not a file"}.items():
        with pytest.raises(UsageError, match=words):
            find_ctx(repo, Settings(), name)


def test_a_plan_is_a_document_of_this_repository(project, repo):
    project.write({"docs/my plan.md": "x", ".env": "x", "private/p.md": "x"})
    (project.root / "out.md").symlink_to(project.home / ".gitconfig")
    settings = Settings(withhold=("private/",))
    for spelt in ("docs/my plan.md", "`docs/my plan.md` (draft)", "[plan](../../docs/my%20plan.md#steps)"):
        project.write({f"{CTX}/a_resume.md": f"{LINKED}**Plan**: {spelt}\n"})
        assert find_ctx(repo, settings, "a").plan == repo.root / "docs/my plan.md"
    for spelt in ("../x.md", str(project.home / "x.md"), "out.md", ".git/x.md", ".env", "private/p.md"):
        project.write({f"{CTX}/a_resume.md": f"{LINKED}**Plan**: {spelt}\n"})
        assert ctx_for_branch(repo, settings, "work").plan is None
        with pytest.raises(UsageError, match="inside the repository"):
            find_ctx(repo, settings, "a")


def test_children_are_found_where_the_parents_table_points_inside_the_folder(project, repo, cli):
    cells = ["`sub/a.md`", "[B](b.md)", f"{CTX}/c.md", "../../README.md", "link.md", "lost.md", "shop_resume.md"]
    table = "## Sub Contexts\n| Theme | File |\n|-|-|\n" + "".join(f"| Words | {cell} |\n" for cell in cells)
    project.write({f"{CTX}/shop_resume.md": table, f"{CTX}/sub/a.md": LINKED, f"{CTX}/b.md": "", f"{CTX}/c.md": ""})
    (project.root / CTX / "link.md").symlink_to(project.root / "README.md")
    assert sorted(open_folder(repo, Settings()).files) == ["shop", "shop/a", "shop/b", "shop/c"]
    assert branch_goal(repo, Settings(), "work") == "Private words"
    for name in ("shop", "a"):
        assert "is kept in .claude/ctx/sub/a.md" in cli("ctx", "rename", name, "new", code=2).err
