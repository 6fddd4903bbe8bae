from crossreview_hooks.config.model import Settings
from crossreview_hooks.gates.select import select_gates

SECURITY = {"injection", "auth", "secrets", "input"}
SUM = "total = price + tax\n"


def test_names_alone_select_gates(staged, project):
    expected = {
        "api/orders.py": SECURITY | {"logic", "flow", "test"},
        "app/controllers/orders_controller.rb": SECURITY | {"logic", "flow", "test"},
        "src/auth/check.go": SECURITY | {"logic", "flow", "test"},
        "shop/forms.py": SECURITY | {"logic", "flow", "test"},
        "db/orders.py": {"performance", "logic", "flow", "test"},
        "shop/pricing.py": {"logic", "flow", "test"},
        "web/site.css": {"input", "pattern"},
        "web/page.html": {"input", "pattern"},
        "config/app.yaml": {"secrets", "flow"},
        "nginx.conf.j2": {"secrets", "flow"},
        "Dockerfile": {"secrets", "flow"},
        "main.tf": {"secrets", "flow"},
        ".github/workflows/test.yml": {"secrets", "flow"},
        "package.json": {"flow"},
        "AGENTS.md": {"injection", "logic", "flow"},
        "tests/test_auth.py": {"test"},
        "thing.xyz": SECURITY | {"logic"},
    }
    project.commit(dict.fromkeys(expected, "total = 0\n"))
    assert staged.each_alone(dict.fromkeys(expected, SUM)) == expected


def test_a_reason_gives_the_place_but_not_the_line(staged):
    source = SUM * 140 + 'cur.execute(f"DELETE FROM holds WHERE id = {hunter2}")\n'
    choices = staged.choices({"shop/refunds.py": source, "shop/a.py": SUM})
    assert choices["injection"].reason == "shop/refunds.py:141 builds SQL"
    assert (choices["auth"].selected, choices["auth"].reason) == (False, choices["auth"].gate.skip_reason)
    assert not any("hunter2" in choice.reason for choice in choices.values())


def test_removed_and_surrounding_lines_count_but_not_comments_or_distant_code(staged, project):
    around = "# Licence: see the permissions.\nfor row in rows:\n    a = 1\n{}" + SUM * 12 + "eval(x)\n"
    project.commit({"shop/a.py": around.format("    check_password(a)\n")})
    reasons = staged.selected({"shop/a.py": around.format("")})
    assert reasons["secrets"] == "shop/a.py:4 handles a credential (removed line)"
    assert reasons["performance"] == "shop/a.py:2 loops over data (near the change)"
    assert reasons["auth"] == "shop/a.py:4 decides who may do what (removed line)"
    assert "injection" not in reasons


def test_twenty_files_select_every_gate_that_is_not_switched_off(staged):
    assert set(staged.selected({f"s{number}.css": f"a{number}" for number in range(19)})) == {"input", "pattern"}
    reasons = staged.selected({"last.css": "b"}, "gates: {error: off}")
    assert len(reasons) == 9
    assert "error" not in reasons
    assert reasons["auth"] == "20 files need review, so every gate runs"


def test_nothing_to_review_selects_nothing(settings_from):
    assert [choice.selected for choice in select_gates([], settings_from("gates: {logic: always}"))] == [False] * 10


def test_changes_without_lines_get_a_gate(staged, project):
    project.commit({"a.py": SUM, "run.css": "b\n", "gone.css": ""})
    project.git("mv", "a.py", "b.py")
    project.git("rm", "-q", "gone.css")
    project.git("update-index", "--chmod=+x", "run.css")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib.css")
    gates = staged.each_alone(None)
    assert all("flow" in gates[path] for path in ("b.py", "run.css", "gone.css"))
    assert gates["lib.css"] == SECURITY | {"logic"}


def test_test_is_selected_for_untested_behaviour_and_weakened_tests(staged, project):
    project.commit({"shop/a.py": "a = 1\n", "tests/test_a.py": "assert a\n"})
    assert "test" not in staged.selected({"shop/a.py": "# Why.\na = 1\n"})
    assert staged.selected({"shop/a.py": SUM})["test"] == "shop/a.py:1 changes behaviour, and no test changes with it"
    assert "test" not in staged.selected(other_paths=["tests/test_a.py"])
    assert "test" not in staged.selected({"tests/test_a.py": "assert a\nassert total\n"})
    assert "removes or changes an assertion" in staged.selected({"tests/test_a.py": "pass\n"})["test"]
    assert "skips" in staged.selected({"tests/test_a.py": "@pytest.mark.skip\nassert a\n"})["test"]
    assert "deletes tests" in staged.selected({"tests/test_a.py": None})["test"]


def test_tests_still_get_a_gate_when_their_code_was_reviewed_earlier(staged):
    assert set(staged.selected({"tests/test_a.py": "assert a\n"}, other_paths=["shop/a.py"])) == {"test"}


def test_pattern_is_selected_for_new_modules_and_public_names(staged, project):
    project.commit({"a.py": SUM})
    assert "pattern" not in staged.selected({"a.py": SUM + "def _helper(): pass\n"})
    assert staged.selected({"a.py": SUM + "def refund(): pass\n"})["pattern"] == "a.py:2 adds a public name"
    assert staged.selected({"b.py": "b = 2\n"})["pattern"] == "b.py is a new module"


def test_a_team_forces_gates_on_and_off_by_path(staged):
    config = """
    gates:
      auth: {always: pay/, never: true}
      error: always
      pattern: {never: [pay/]}
      logic: {never: ["*.py", "!pay/*"]}
      test: never
    """
    choices = staged.choices({"pay/a.py": SUM, "b.yaml": "b: 1\n"}, config)
    assert {gate: (choices[gate].selected, choices[gate].reason) for gate in ("auth", "error", "pattern", "test")} == {
        "auth": (True, "pay/a.py is under gates.auth.always"),
        "error": (True, "gates.error.always is set"),
        "pattern": (False, "switched off for pay/a.py by gates.pattern.never"),
        "test": (False, "switched off by gates.test.never"),
    }
    assert choices["logic"].selected


def test_a_team_adds_triggers_and_gates(staged):
    config = """
    gates:
      auth: {triggers: ['^grant_to\\(.*\\)$']}
      money:
        checklist: Amounts are cents.
        triggers: [{says: moves money, words: [chargeCard, refund*], paths: shop/}]
      style: {checklist: Follow the guide.}
      legal: {checklist: Check licences., always: legal/}
    """
    reasons = staged.selected({"lib/a.py": "charge_card()\r\ngrant_to(x)\r\n"}, config)
    assert reasons["auth"] == "lib/a.py:2 matches a trigger in the settings"
    assert {"money", "style", "legal"} & set(reasons) == {"style"}
    assert staged.selected({"shop/b.py": "b\nisRefundable\n"}, config)["money"] == "shop/b.py:2 moves money"


def test_patterns_that_would_backtrack_finish(staged):
    config = "gates: {auth: {triggers: ['(a+)+$'], always: ['*a*a*a*a*a*a*a*a*a*a*a*a*b']}}"
    assert "auth" not in staged.selected({"a" * 200 + ".css": "a" * 200_000 + "!\n"}, config)


def test_a_reason_stays_on_one_line(staged):
    (patch,) = staged.patches({"a\n\x1b[2J.py": SUM})
    assert all(choice.reason.isprintable() for choice in select_gates([patch], Settings()))


IMPORTS = {
    "a.py": "from __future__ import annotations\nimport subprocess, pickle\nfrom auth import (\n    password,\n)\n",
    "a.ts": 'import { exec } from "child_process";\nimport {\n  query,\n} from "./sql";\n',
    "a.js": "const token = require('./session').token;\n",
    "a.go": 'import (\n\t"os/exec"\n\tdb "database/sql"\n)\n',
    "A.java": "import static java.util.concurrent.Future.*;\n",
    "a.rs": "pub use std::{process::Command, error};\n",
    "a.c": "#include <sys/socket.h>\n",
    "a.rb": "require 'open3'\n",
    "api/orders.py": "import os\n\n# For each password, try the cache.\n",
}


def test_an_import_or_a_comment_alone_selects_no_gate_of_its_own(staged, project):
    project.commit(dict.fromkeys(IMPORTS, "run(password)\n"))
    changes = {path: f"{lines}run(password)\n" for path, lines in IMPORTS.items()}
    assert staged.each_alone(changes) == {path: {"logic", "flow"} for path in IMPORTS}
    assert staged.selected()["logic"].endswith("changes only imports, comments or versions")
    assert "error" not in staged.selected({"new.py": f"from __future__ import annotations\n{SUM}"})


def test_code_cannot_pass_for_an_import_or_a_comment(staged, project):
    disguised = {
        "a.py": "from pickle import loads\nloads(data)\n",
        "b.py": "import os; os.system(name)\n",
        "c.py": "# Fine.\rsystem(name)\n",
        "d.js": "/* Fine. */ eval(name)\n",
        "e.c": "# define RUN(name) system(name)\n",
        "f.php": " * @Query(SELECT name)\n",
        "g.js": "const out = require('child_process').exec(name)\n",
    }
    project.commit(dict.fromkeys(disguised, SUM))
    gates = staged.each_alone({path: lines + SUM for path, lines in disguised.items()})
    assert [path for path in disguised if "injection" not in gates[path]] == []


def test_a_teams_trigger_and_a_credential_count_on_any_line(staged, project):
    project.commit({"a.py": SUM})
    source = f"import stripe\n# password = '{'x' * 12}'\n{SUM}"
    reasons = staged.selected({"a.py": source}, "gates: {error: {triggers: [{words: stripe}]}}")
    assert (reasons["error"][:6], reasons["secrets"]) == ("a.py:1", "a.py:2 sets a credential")


def test_a_new_version_is_no_new_setting(staged, project):
    edits = {
        ".github/workflows/ci.yml": ("uses: actions/checkout@v4", "uses: actions/checkout@v5", {"flow"}),
        "Dockerfile": ("FROM python:3.11.4-slim", "FROM python:3.12.10-slim", {"flow"}),
        "a.yaml": ("listen: 127.0.0.1", "listen: 0.0.0.1", {"flow", "secrets"}),
        "b.yaml": ("min_tls: 1.2", "min_tls: 1.0", {"flow", "secrets"}),
        "c.yaml": ("image: ours:1.2.3", "image: theirs:1.2.4", {"flow", "secrets"}),
    }
    project.commit({path: f"{old}\n" for path, (old, _, _) in edits.items()})
    gates = staged.each_alone({path: f"{new}\n" for path, (_, new, _) in edits.items()})
    assert gates == {path: expected for path, (_, _, expected) in edits.items()}


def test_translations_and_a_linters_settings_are_not_configuration(staged):
    assert set(
        staged.selected({f"config/locales/a{letter}.yml": "hi: Hello\n" for letter in "abcdefghijklmnopqrstu"})
    ) == {"input"}
    assert staged.each_alone({".eslintrc.json": "{}\n"})[".eslintrc.json"] == {"flow"}


def test_an_edited_signature_is_no_new_name_and_a_constant_no_case_to_test(staged, project):
    project.commit({"a.py": "def refund(order):\n    pass\n", "b.py": "LIMIT = 1\n", "c.rs": ""})
    inline_test = "fn a() { if b { c() } }\n#[test]\nfn works() {}\n"
    gates = staged.each_alone(
        {"a.py": "def refund(order, why):\n    pass\n", "b.py": "LIMIT = 2\n", "c.rs": inline_test}
    )
    assert gates == {"a.py": {"logic", "flow", "test"}, "b.py": {"logic", "flow"}, "c.rs": {"logic", "flow"}}


def test_a_loop_or_a_handler_counts_from_afar_only_around_the_change(staged, project):
    filler = "        a = 1\n" * 4
    blocks = "    try:\n        for row in rows:\n            a = 1\n    except KeyError:\n        a = 2\n"
    sources = {
        "inside.py": f"try:\n    for row in rows:\n{filler}        total = NUMBER\n",
        "after.py": f"def f():\n{blocks}{filler}    total = NUMBER\n",
        "caught.cs": f"    {{\n        total = NUMBER;\n{filler}    }}\n    catch\n",
    }
    project.commit({path: source.replace("NUMBER", "1") for path, source in sources.items()})
    gates = staged.each_alone({path: source.replace("NUMBER", "2") for path, source in sources.items()})
    assert {path: its_gates - {"logic", "flow"} for path, its_gates in gates.items()} == {
        "inside.py": {"performance", "error"},
        "after.py": set(),
        "caught.cs": {"error"},
    }


def test_a_comment_beside_code_selects_only_by_plain_words_and_a_licence_by_none(staged):
    gates = staged.each_alone(
        {
            "a.py": f"# The header may fail to fit in the cache.\n{SUM}",
            "b.py": f"# Only an admin gets here.\n{SUM}",
            "c.go": f"/*\n * Copyright Shop. See the License for the permissions.\n */\n{SUM}",
            "d.py": "total = (price\n    * eval(tax))\n",
        }
    )
    assert {path: its_gates - {"logic", "flow", "pattern", "test"} for path, its_gates in gates.items()} == {
        "a.py": set(),
        "b.py": {"auth"},
        "c.go": set(),
        "d.py": {"injection"},
    }


def test_comments_and_the_programs_own_version_are_no_logic(staged, project):
    edits = {
        "a.py": ("# Old.", "# New.", {"flow"}),
        "b.py": ('VERSION = (1, 2, 0, "dev")', 'VERSION = (1, 2, 0, "final")', {"flow"}),
        "c.py": ('is_old = version < "1.2.3"', 'is_old = version < "1.2.4"', {"flow", "logic"}),
        "d.py": ("MIN_VERSION = (1, 2, 0)", "MIN_VERSION = (1, 0, 0)", {"flow", "logic"}),
    }
    project.commit({path: f"{old}\n" for path, (old, _, _) in edits.items()})
    gates = staged.each_alone({path: f"{new}\n" for path, (_, new, _) in edits.items()})
    assert gates == {path: expected for path, (_, _, expected) in edits.items()}


def test_an_import_in_twenty_files_is_no_large_change(staged, project):
    paths = [f"m{number}.py" for number in range(20)]
    project.commit(dict.fromkeys(paths, SUM))
    assert set(staged.selected(dict.fromkeys(paths, f"import os\n{SUM}"))) == {"logic", "flow"}
    assert len(staged.selected({"m0.py": "total = 0\n"})) == 10


def test_a_moved_assertion_is_not_a_lost_one(staged, project):
    project.commit({"a.py": "a = 1\n", "tests/test_a.py": "import expect\nassert a\nassert a\n"})
    indented = "with frozen():\n    assert a\n"
    assert "test" not in staged.selected({"a.py": SUM, "tests/test_a.py": f"{indented}    assert a\n"})
    assert "assertion" in staged.selected({"tests/test_a.py": indented})["test"]
