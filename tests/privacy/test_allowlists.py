import hashlib
import json

import pytest

from tests.privacy.fakes import chars, private_key, token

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
        (".gitleaks.toml", "[allowlist]\npaths = 'site'\n", "paths"),
        (".gitleaksignore", "site/a.js:generic-api-key:1\n".encode("utf-16"), "UTF-8"),
        (".gitleaksignore", "site/a.js\n", "line 1"),
        (".secrets.baseline", "[" * 100_000, "recursion"),
    ],
    ids=range(6),
)
def test_a_list_that_cannot_be_read_clears_nothing_and_says_why(project, leaks, name, content, cause):
    project.stage({"site/a.js": LINE, name: content})
    found = leaks()
    assert paths(found) == ["site/a.js"]
    (notice,) = found.notices
    assert notice.startswith(name)
    assert cause in notice


def test_secrets_allow_clears_a_files_values(project):
    project.stage({"data/keys.json": json.dumps({"token": token()})})
    assert project.crossreview("review", "--staged", "--reviewer", "none").returncode == 1
    project.write({".crossreview.yaml": "secrets_allow: [data/*.json]\n"})
    done = project.crossreview("review", "--staged", "--reviewer", "none")
    assert done.returncode == 0
    assert "`secrets_allow` cleared 1 value" in done.output
