import pytest

from crossreview_hooks.ctx import values
from tests.ctx.driving import CTX, child, everything, read

PARENT = f"{CTX}/shop_resume.md"


@pytest.mark.parametrize(
    ("edit", "old", "new"),
    [
        (values.to_state("done", ""), "active 🔄 — Ann owns it", "✅ done — Ann owns it"),
        (values.to_state("done", ""), "**WIP** <!-- a --> (b)", "✅ done <!-- a --> (b)"),
        (values.to_state("active", "⏳"), "⏳ Waiting for legal", "🔧 In Progress (was: ⏳ Waiting for legal)"),
        (values.to_state("done", "🔄 (in progress at Acme)"), "TBD", "✅ done"),
        (values.to_phase(2), "Phase 1 (Ledger)", "2 (Ledger)"),
        (values.to_phase(2), "2027 launch", "2 (was: 2027 launch)"),
        (values.to_name("new"), "`old` (cut from release/2)", "new (cut from release/2)"),
        (values.to_name("new"), "v1.2, for now", "new, for now"),
        (values.to_name("new"), "(none)", "new"),
    ],
)
def test_a_new_value_keeps_the_remark(edit, old, new):
    assert (edit(old), edit(new)) == (new, new)


def test_a_chain_replaces_only_its_own_links(project, cli):
    text = (
        "**Status**: {} (Ann)\n**Phase**: {}\n**depends_on**: {}legal and security sign-off\n**blocks**: the launch\n"
    )
    table = "## Sub Contexts\n| Theme | Status | Depends On |\n|-|-|-|\n| b | {} (Bo) | {}R\\|D |\n"
    project.write({child("shop/a"): "", child("shop/b"): text.format("🔄 active", "Beta", "")})
    project.write({PARENT: table.format("🔄", "")})
    cli("ctx", "chain", "shop", "a", "b")
    assert read(project, child("shop/b")) == text.format("🔒 blocked", "2 (was: Beta)", "a, ")
    assert read(project, PARENT).startswith(table.format("🔒 blocked", "a, "))
    cli("ctx", "chain", "shop", "b", "a")
    assert read(project, child("shop/b")) == text.format("🔒 blocked", "1 (was: Beta)", "").replace(": the", ": a, the")
    project.write({child("shop/a"): "**depends_on**: b (for its schema)\n"})
    before = everything(project)
    assert "goes against this order" in cli("ctx", "chain", "shop", "a", "b", code=2).err
    assert everything(project) == before


@pytest.mark.parametrize("keys", ["# A\n**Branch**: f\n", "# A\n## Facts\n- **Branch**: f\n"])
def test_a_status_in_the_notes_is_not_the_contexts(project, cli, keys):
    notes = "**Last updated**: {} (Ann)\n## Vendor\n**Status**: done, says Acme\n"
    project.write({child("shop/a"): keys + notes.format("2020-01-01")})
    cli("ctx", "done", "a")
    assert " (Ann)\n**Status**: ✅ done\n## Vendor\n**Status**: done, says Acme\n" in read(project, child("shop/a"))
    assert "2020" not in read(project, child("shop/a"))


def test_a_move_to_another_project_keeps_what_only_the_table_said(project, cli):
    project.write({child("shop/a"): "", PARENT: "## Sub Contexts\n| Theme | Owner |\n|-|-|\n| a | Ann |\n"})
    cli("ctx", "rename", "a", "blog/a")
    assert read(project, child("blog/a")).endswith("former parent's table: owner: Ann\n")
