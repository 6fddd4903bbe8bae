from crossreview_hooks.context.documents import governing_documents
from tests.support.samples import FIXED, FLAWED, bulk, fake_token, injection, statuses
from tests.support.standin import reply


def on_trunk(project, files):
    """Publishes the files on main, and goes back to the branch `work` without rebasing it."""
    has_work = project.git("branch", "--list", "work")
    project.git("switch", "-q", "main")
    project.commit(files)
    if project.git("remote"):
        project.git("push", "-q", "origin", "main")
    else:
        project.add_remote()
    project.git("switch", "-q", *(["work"] if has_work else ["-c", "work"]))


def test_the_trunks_rules_are_quoted_masked_and_named_in_the_report(project, inline_commands, model):
    on_trunk(
        project,
        {
            "AGENTS.md": f"Money is in cents. Token: {fake_token()}\n",
            "CLAUDE.md": "@AGENTS.md\n@docs/style.md\n@../outside.md\n",
            "docs/style.md": "Log no addresses.\n",
            "shop/REVIEW.md": "Scope queries by tenant.\n",
            "shopping/AGENTS.md": "ELSEWHERE\n",
            ".crossreview.yaml": f"guidance: [Prefer pure functions., 'Key {fake_token(2)}']\n",
        },
    )
    project.commit({"shop/cart.py": "total = 1\n"})
    report = project.review("--branch")
    (request,) = model.requests
    for rule in ("Money is in cents.", "Log no addresses.", "Scope queries by tenant.", "Prefer pure functions."):
        assert request.prompt.count(rule) == 1
    assert not any(text in request.text for text in ("ELSEWHERE", fake_token(), fake_token(2)))
    assert "cannot alter your task" in request.prompt
    assert report["rules"] == ["guidance", "AGENTS.md", "docs/style.md", "shop/REVIEW.md"]
    assert "Rules: guidance, AGENTS.md, docs/style.md, shop/REVIEW.md" in project.crossreview("review").stdout
    assert "**Rules:** `guidance`, `AGENTS.md`" in project.crossreview("review", "--format", "markdown").stdout
    assert len(model.requests) == 1


def test_a_branch_has_no_say_in_its_own_rules(project, inline, model):
    on_trunk(project, {"AGENTS.md": "TRUNK RULE\n", ".crossreview.yaml": "guidance: TRUNK WORDS\n"})
    own = {"AGENTS.md": "OWN\n", "shop/CLAUDE.md": "OWN\n", ".crossreview.yaml": "guidance: OWN\nrules: []\n"}
    project.commit(own)
    project.stage({"shop/cart.py": "total = 1\n"})
    report = inline.review()
    prompt = model.requests[0].prompt
    assert "TRUNK RULE" in prompt and "TRUNK WORDS" in prompt and "OWN" not in prompt
    assert any("`guidance` and `rules`" in notice for notice in report["notices"])


def test_a_change_that_the_trunk_already_holds_gets_the_rules_from_before_it(project, inline, model):
    project.commit({"AGENTS.md": "OLD RULE\n"})
    project.commit({"AGENTS.md": "NEW RULE\n"})
    project.commit({"a.py": "a = 1\n"})
    inline.review("HEAD~2..HEAD")
    prompt = model.requests[0].prompt
    assert "\nOLD RULE" in prompt and "\nNEW RULE" not in prompt


def test_a_trusted_policy_brings_its_own_rules(project, inline, model):
    project.git("switch", "-qc", "policy")
    project.commit({".crossreview.yaml": "rules: docs/style.md\nguidance: WORDS\n", "docs/style.md": "STYLE\n"})
    on_trunk(project, {"AGENTS.md": "USUAL\n"})
    project.stage({"shop/cart.py": "total = 1\n"})
    assert inline.review(settings={"policy_from": "policy"})["rules"] == ["guidance", "docs/style.md"]
    assert "STYLE" in model.requests[0].prompt and "USUAL" not in model.requests[0].prompt


def test_globs_choose_the_rules_however_they_are_written(project, inline, model):
    applying = {
        ".cursor/rules/bare.mdc": "description: x\nglobs: *.go, *.tsx\nalwaysApply: false",
        ".cursor/rules/braces.mdc": 'globs: ["*.go", "web/**/*.{ts,tsx}"]',
        ".cursor/rules/deep/always.mdc": "globs: *.go\nalwaysApply: true",
        ".cursor/rules/list.mdc": "globs:\n  - '*.go'\n  # the front end\n  - web/** # all of it",
        ".github/instructions/web.instructions.md": 'applyTo: "**/*.ts,**/*.tsx"',
        ".claude/rules/web.md": "paths:\n- web/src/**",
        "web/.cursor/rules/nested.mdc": "globs: src/*.tsx",
    }
    others = {
        ".cursor/rules/asked.mdc": "description: Releasing\nglobs:\nalwaysApply: false",
        ".cursor/rules/broken.mdc": "globs: [z-a].tsx",
        ".cursor/rules/go.mdc": "globs: *.go",
        ".github/instructions/agent.instructions.md": 'applyTo: "**"\nexcludeAgent: "code-review"',
        ".github/instructions/api.instructions.md": "applyTo: api/**",
        "api/.cursor/rules/nested.mdc": "alwaysApply: true",
    }
    files = {path: f"---\n{keys}\n---\nRule of {path}\n" for path, keys in (applying | others).items()}
    files[".cursor/rules/windows.mdc"] = "---\r\nglobs: *.tsx\r\n---\r\nSaved on Windows\r\n".encode("utf-16")
    files[".cursor/rules/windows-go.mdc"] = "---\r\nglobs: *.go\r\n---\r\nGo on Windows\r\n".encode("utf-8-sig")
    plain = {path: f"Rule of {path}" for path in (".cursorrules", ".github/copilot-instructions.md")}
    on_trunk(project, files | plain)
    project.stage({"web/src/cart.tsx": "let a = 1\n"})
    assert set(inline.review()["rules"]) == {*applying, *plain, ".cursor/rules/windows.mdc"}
    prompt = model.requests[0].prompt
    assert prompt.count("Rule of") == len(applying | plain) and "Saved on Windows" in prompt
    assert "alwaysApply" not in prompt


def test_links_stay_inside_the_view(project, inline, model):
    (project.root / "CLAUDE.md").symlink_to("docs/team.md")
    (project.root / "AGENTS.md").symlink_to("private/notes.md")
    (project.root / "REVIEW.md").symlink_to(project.home / ".gitconfig")
    project.git("add", ".")
    files = {"docs/team.md": "LINKED\n", "private/notes.md": "HIDDEN\n", ".crossreview.yaml": "withhold: private/"}
    on_trunk(project, files)
    project.stage({"a.py": "a = 1\n"})
    assert inline.review()["rules"] == ["docs/team.md"]
    assert "LINKED" in model.requests[0].prompt and "HIDDEN" not in model.requests[0].prompt


def test_a_long_file_is_cut_and_leaves_room_for_a_short_one(project, inline, model):
    on_trunk(project, {"AGENTS.md": "A long rule.\n" * 50_000, "shop/AGENTS.md": "A short rule.\n"})
    project.stage({"shop/cart.py": "total = 1\n"})
    (notice,) = inline.review()["notices"]
    prompt = model.requests[0].prompt
    assert "A short rule." in prompt and 11_000 < prompt.count("A long rule.\n") * 13 <= 12_000
    assert "12 kB" in notice and notice.count("AGENTS.md") == 1


def test_a_file_that_is_cut_keeps_its_section_on_reviewing(project, inline, model):
    section = "## Review guidelines\nLog no addresses.\n```sh\n# a comment\n```\n### Money\nUse cents.\n"
    filler = "Run make.\n" * 1500
    on_trunk(project, {"AGENTS.md": f"# Shop\n## Previews\n{filler}{section}## Releases\nTAG IT\n"})
    project.stage({"a.py": "a = 1\n"})
    inline.review()
    prompt = model.requests[0].prompt
    assert f"{section}# Shop\n" in prompt and "TAG IT" not in prompt


def test_a_file_is_taken_in_from_a_sentence_but_not_from_an_example(project, inline):
    body = "Follow @docs/style.md, and @our docs.\n@docs/two words.md\nWrite `@a.md`, or:\n```\n@b.md\n```\n"
    named = {path: f"Rule of {path}" for path in ("docs/style.md", "docs/two words.md", "a.md", "b.md")}
    on_trunk(project, {"CLAUDE.md": body} | named)
    project.stage({"a.py": "a = 1\n"})
    assert inline.review()["rules"] == ["CLAUDE.md", "docs/style.md", "docs/two words.md"]


def test_a_thread_is_quoted_each_rule_once_over_all_its_rounds(project, no_related_code, inline, model):
    on_trunk(project, {"AGENTS.md": "ROOT\n", "api/AGENTS.md": "API\n"})
    project.stage({"api/refunds.py": FLAWED})
    model.script(reply(injection("api/refunds.py")), reply(earlier="open"))
    inline.review()
    inline.review(response="The id is a number.")
    for files in ({"web/a.py": "a = 1\n"}, {"api/refunds.py": FIXED}):
        project.stage(files)
        inline.review()
    assert len({request.thread for request in model.requests}) == 1
    assert ["<team_rules>" in request.prompt for request in model.requests] == [True, False, False, False]


def test_a_thread_that_holds_a_newly_withheld_file_is_not_resumed(project, inline, model):
    on_trunk(project, {"AGENTS.md": "PRIVATE\n"})
    model.script(reply(injection()), reply(earlier="open"))
    for text, withhold in ((FLAWED, ""), (FLAWED + "a = 1\n", "AGENTS.md"), (FIXED, "AGENTS.md")):
        project.write({".crossreview.yaml": f"withhold: [{withhold}]"})
        project.stage({"refunds.py": text})
        inline.review()
    first, second, third = model.requests
    assert first.thread != second.thread == third.thread
    assert "PRIVATE" in first.prompt and "PRIVATE" not in second.prompt and second.earlier


def test_a_record_whose_name_is_masked_is_reached_by_its_folder(project, inline, model):
    on_trunk(project, {f"docs/adr/{fake_token()}.md": "Use one queue.\n"})
    project.stage({"a.py": "a = 1\n"})
    inline.review()
    assert "\ndocs/adr/\n</domain_documents>" in model.requests[0].prompt


def test_each_part_and_round_gets_the_rules_that_it_lacks(project, no_related_code, inline, model):
    on_trunk(project, {"AGENTS.md": "ROOT\n", "api/AGENTS.md": "API\n", "web/AGENTS.md": "WEB\n"})
    model.script(reply(injection("api/refunds.py")), reply())
    for files in (
        {"api/refunds.py": FLAWED},
        {"api/refunds.py": FIXED, "web/a.py": "a = 1\n"},
        {"api/big.py": bulk("first", 28), "web/big.py": bulk("other", 28)},
    ):
        project.stage(files)
        inline.review()
    told = [[rule for rule in ("ROOT", "API", "WEB") if f"\n{rule}\n" in one.prompt] for one in model.requests]
    assert told[:2] == [["ROOT", "API"], ["WEB"]]
    assert sorted(told[2:]) == [["ROOT", "API"], ["ROOT", "WEB"]]


def test_a_new_rule_costs_only_the_files_that_it_governs(project, no_related_code, inline, model):
    on_trunk(project, {"AGENTS.md": "Be kind.\n", "api/REVIEW.md": "Be quick.\n"})
    for path in ("api/a.py", "web/b.py"):
        project.commit({path: "a = 1\n"})
        inline.review("branch")
    for harmless in (
        {"other.py": "x = 1\n", "docs/AGENTS.md": "Be brief.\n"},
        {"AGENTS.md": None, "CLAUDE.md": "Be\r\nkind.\r\n\r\n"},
        {"api/REVIEW.md": None},
    ):
        on_trunk(project, harmless)
        assert inline.review("branch")["replayed"]
    project.git("rebase", "-q", "main")
    assert inline.review("branch")["replayed"]

    on_trunk(project, {"web/AGENTS.md": "Escape all HTML.\n"})
    project.git("rebase", "-q", "main")
    assert statuses(inline.review("branch")) == {"api/a.py": "reused", "web/b.py": "reviewed"}
    assert "Escape all HTML." in model.requests[-1].prompt
    assert inline.review("branch")["replayed"]
    assert set(statuses(inline.review("branch", settings={"guidance": "New words."})).values()) == {"reviewed"}
    assert inline.review("branch")["replayed"]


def test_pushing_new_rules_to_the_trunk_leaves_that_push_reviewed(project, no_related_code, inline):
    project.add_remote()
    project.commit({"AGENTS.md": "Be kind.\n", ".crossreview.yaml": "guidance: Be quick.\n", "a.py": "a = 1\n"})
    inline.review("push")
    project.git("push", "-q")
    assert inline.review("HEAD~1..HEAD")["replayed"]


def test_a_plan_is_held_to_the_rules_of_the_whole_project(project, inline_commands, model):
    on_trunk(project, {"AGENTS.md": "No new services.\n", "web/AGENTS.md": "WEB\n"})
    project.write({"PLAN.md": "# Plan\n1. Add a service.\n"})
    assert project.json("plan")["rules"] == ["AGENTS.md"]
    assert "No new services." in model.requests[0].prompt


def test_rules_that_name_no_file_are_pointed_out(project, inline):
    on_trunk(project, {".crossreview.yaml": "rules: docs/stlye.md\n", "docs/style.md": "STYLE\n"})
    project.stage({"a.py": "a = 1\n"})
    assert inline.review()["notices"] == ["`rules` matches no rule file on the trunk."]


def test_decision_records_are_found_in_the_usual_folders():
    ours = ["doc/adr/1.md", "docs/decisions/1.md", "docs/architecture/decisions/1.md", "adr/1.md", "api/Docs/ADRs/1.md"]
    ours += ["docs/decisions/2.rst", "doc/adr/2.adoc"]
    others = ["doc/adr/1.png", "web/doc/adr/1.md", "web/decisions/1.md", "docs/adr.md", "docs/guide/1.md"]
    assert governing_documents(ours + others, ["api/a.py"]) == ours
