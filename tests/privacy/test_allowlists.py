import hashlib
import json

import pytest

from tests.privacy.fakes import HEX, chars, private_key, token, tokens

VALUE = chars(32)
LINE = f'apiKey = "{VALUE}"\n'


def paths(found):
    return [finding.path for finding in found.findings]


def baseline(path, hashed, **entry):
    entry = {"type": "Secret Keyword", "hashed_secret": hashlib.sha1(hashed.encode()).hexdigest(), **entry}
    return json.dumps({"version": "1.5.0", "results": {path: [entry]}})


ALLOW_LISTS = [
    {".gitleaksignore": "# Search key\nsite/a.js:generic-api-key:1\n"},
    {".gitleaksignore": "\ufeff  site\\a.js:generic-api-key:1  # public\r\n"},
    {".gitleaks.toml": "[allowlist]\npaths = ['''(?i)^SITE/''']\n"},
    {".gitleaks.toml": "\ufeff[[allowlists]]\r\ntargetRules = ['generic-api-key']\r\npaths = ['a\\.js$']\r\n"},
    {".gitleaks.toml": "[[rules]]\nid = 'generic-api-key'\n[rules.allowlist]\npaths = ['site']\n"},
    {".gitleaks.toml": "[Allowlist]\nPaths = 'site'\n"},
    {".gitleaks.toml": "[extend]\npath = './ci/base.toml'\n", "ci/base.toml": "[allowlist]\npaths = ['site']\n"},
    {".gitleaks.toml": f"[allowlist]\npaths = ['site']\nregexes = ['{token()}']\n"},
    {".secrets.baseline": baseline("site/a.js", VALUE, line_number=40)},
    {".secrets.baseline": baseline("site\\a.js", VALUE, is_secret=False).encode("utf-16")},
]


@pytest.mark.parametrize("allow_list", ALLOW_LISTS)
def test_a_list_clears_what_it_names_and_the_report_says_so(project, leaks, allow_list):
    project.commit({"site/a.js": LINE, "b.js": LINE})
    assert paths(leaks()) == ["b.js", "site/a.js"]
    project.stage(allow_list)
    found = leaks()
    assert paths(found) == ["b.js"]
    assert found.notices == (f"{next(iter(allow_list))} cleared 1 value that the secret scan found.",)


def test_the_report_counts_the_new_values_that_comments_clear(project, leaks):
    old = LINE.replace("\n", "  // gitleaks:allow\n")
    project.commit({"a.js": old})
    assert leaks().notices == ("Comments cleared 1 value that the secret scan found.",)
    project.git("branch", "-f", "start")
    project.commit({"a.js": f"{old}more()\n"})
    assert leaks().notices == ()
    project.commit({"a.js": "more()\n", "moved.js": old})
    assert leaks().notices == ()


def test_a_comment_is_counted_in_a_deleted_file_and_in_a_message(project, leaks):
    project.commit({"a.js": LINE.replace("\n", "  // gitleaks:allow\n")})
    project.stage({"a.js": None})
    project.git("commit", "-qm", f"Use {token()}  # gitleaks:allow")
    found = leaks()
    assert (paths(found), found.notices) == ([], ("Comments cleared 2 values that the secret scan found.",))


@pytest.mark.parametrize("allow_list", ALLOW_LISTS[::3])
def test_under_a_trusted_policy_a_change_cannot_clear_itself(project, leaks, allow_list):
    project.commit({"site/a.js": LINE, **allow_list})
    assert paths(leaks(policy_from="start")) == ["site/a.js"]
    assert paths(leaks(policy_from="HEAD")) == []


@pytest.mark.parametrize(
    "allow_list",
    [
        {".gitleaksignore": "site/a.js:generic-api-key:2\n"},
        {".gitleaksignore": "0" * 40 + ":site/a.js:generic-api-key:1\n"},
        {".gitleaks.toml": "[[allowlists]]\ncondition = 'AND'\npaths = ['site']\nregexes = ['example']\n"},
        {".gitleaks.toml": "[[allowlists]]\ntargetRules = ['private-key']\npaths = ['site']\n"},
        {".secrets.baseline": baseline("site/a.js", "an earlier value", line_number=1)},
        {".secrets.baseline": baseline("site/a.js", VALUE, is_secret=True)},
    ],
)
def test_an_entry_for_something_else_clears_nothing(project, leaks, allow_list):
    project.commit({"site/a.js": LINE, **allow_list})
    assert paths(leaks()) == ["site/a.js"]


def test_gitleaks_knows_a_secret_by_the_line_in_the_commit_that_added_it(project, leaks):
    commit = project.commit({"a.js": LINE, "key.pem": private_key()})
    entries = f"{commit}:a.js:generic-api-key:1\n{commit}:key.pem:private-key:1\n"
    project.commit({"a.js": "// moved down\n" + LINE, ".gitleaksignore": entries})
    assert paths(leaks()) == []


@pytest.mark.parametrize(
    ("text", "hashed", "kind"),
    [(token(), "ghp", "GitHub Token"), (private_key(), "BEGIN", "Private Key")],
    ids=range(2),
)
def test_detect_secrets_hashes_only_the_start_of_some_secrets(project, leaks, text, hashed, kind):
    project.stage({"a.txt": text, ".secrets.baseline": baseline("a.txt", hashed, line_number=1, type=kind)})
    assert paths(leaks()) == []


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".gitleaks.toml", "[allowlist\n", "line 1"),
        (".gitleaks.toml", "[allowlist]\npaths = ['(?!site)']\n", "not an RE2 pattern"),
        (".gitleaks.toml", "[allowlist]\npaths = 7\n", "paths"),
        (".gitleaks.toml", "[extend]\npath = '../base.toml'\n", "not a tracked file"),
        (".gitleaks.toml", "a." * 50_000 + "a = 1\n", "32 parts"),
        (".gitleaksignore", "site/a.js:generic-api-key:1\n".encode("utf-16"), "UTF-8"),
        (".gitleaksignore", "site/a.js\n", "line 1"),
        (".secrets.baseline", "[" * 100_000, "recursion"),
    ],
    ids=range(8),
)
def test_a_list_that_cannot_be_read_clears_nothing_and_says_why(project, leaks, name, content, cause):
    project.stage({"site/a.js": LINE, name: content})
    found = leaks()
    assert paths(found) == ["site/a.js"]
    (notice,) = found.notices
    assert notice.startswith(name)
    assert cause in notice


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("anthropic-api-key", tokens()["anthropic"]),
        ("kubernetes-secret-yaml", f"kind: Secret\nstringData:\n  signing: {VALUE}\n"),
        ("hashicorp-tf-password", f'password = "{VALUE}"'),
        ("curl-auth-header", f'curl -H "Authorization: Bearer {VALUE}" https://shop.io'),
        ("acme-api-key", f"ACME_KEY={VALUE}"),
    ],
    ids=range(5),
)
def test_a_list_for_one_of_gitleaks_rules_clears_what_that_rule_finds(project, leaks, rule, text):
    config = f"[[allowlists]]\ntargetRules = ['{rule}']\npaths = ['site']\n"
    project.stage({"site/a.txt": text, "site/b.txt": token(), ".gitleaks.toml": config})
    assert paths(leaks()) == ["site/b.txt"]


def test_an_entry_follows_a_rename_and_a_list_of_paths_does_not(project, leaks):
    commit = project.commit({"site/a.js": LINE})
    project.commit({"site/a.js": None, "b.js": LINE})
    assert paths(leaks(secrets_allow=("site/",))) == ["b.js"]
    project.commit({".gitleaksignore": f"{commit}:site/a.js:generic-api-key:1\n"})
    assert paths(leaks()) == []


def test_gitleaks_knows_a_kubernetes_secret_by_its_kind(project, leaks):
    manifest = f"apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  signing: {VALUE}\n"
    project.stage({"a.yaml": manifest, "b.yaml": manifest, ".gitleaksignore": "a.yaml:kubernetes-secret-yaml:2\n"})
    assert paths(leaks()) == ["b.yaml"]


def test_one_bad_pattern_spoils_no_other(project, leaks):
    project.stage({"site/a.js": LINE, ".gitleaks.toml": "[allowlist]\npaths = ['*.lock', 'site']\n"})
    found = leaks()
    assert paths(found) == []
    assert "not an RE2 pattern" in found.notices[0]


def test_an_old_entry_does_not_clear_a_token_that_takes_its_line(project, leaks):
    project.stage({"a.js": token(), "b.js": token(1), ".gitleaksignore": "a.js:generic-api-key:1\nb.js:github-pat:1\n"})
    assert paths(leaks()) == ["a.js"]


def test_an_ignore_file_of_one_line_is_no_credential(project, leaks):
    project.stage({".gitleaksignore": f"7{chars(39, 2, HEX)}:src/a.js:generic-api-key:2\n"})
    assert paths(leaks()) == []


def test_no_list_of_files_clears_a_message(project, leaks):
    project.commit({".gitleaks.toml": "[allowlist]\npaths = ['.']\n"}, f"Use {token()}")
    assert paths(leaks(secrets_allow=("*",))) == ["(commit message)"]


@pytest.mark.parametrize("clearing", [{"site/a.js": LINE.strip() + " // gitleaks:allow\n"}, ALLOW_LISTS[0]])
def test_what_a_later_commit_clears_does_not_block_an_earlier_tag(project, clearing):
    project.add_remote()
    project.crossreview("install", "--hook", "pre-push")
    project.commit({"site/a.js": LINE})
    project.git("tag", "v1")
    push = ("git", "push", "origin", "v1")
    assert project.run(*push, env={"CROSSREVIEW_REVIEWER": "none"}).returncode
    project.commit(clearing)
    assert project.run(*push, env={"CROSSREVIEW_REVIEWER": "none"}).returncode == 0


def test_secrets_allow_clears_a_files_values(project):
    project.stage({"data/keys.json": json.dumps({"token": token()})})
    assert project.crossreview("review", "--staged", "--reviewer", "none").returncode == 1
    project.write({".crossreview.yaml": "secrets_allow: [data/*.json]\n"})
    done = project.crossreview("review", "--staged", "--reviewer", "none")
    assert done.returncode == 0
    assert "`secrets_allow` cleared 1 value" in done.output
