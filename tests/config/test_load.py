import pytest

from crossreview_hooks.config.load import load_settings
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.patterns import any_of, matches, pattern_fault

CLEAN = Settings(mode="warn", background=False, chain="never", exclude=("gen/**",), max_rounds=3)
TEXT = "mode: warn\nbackground: false\nchain: never\nexclude: [gen/**]\nmax_rounds: 3\n"
EVER_DOUBLING = "mode: [&a0 x, " + ", ".join(f"&a{n + 1} [*a{n}, *a{n}]" for n in range(60)) + "]\n"


def user_file(project, text):
    project.at(project.home).write({".config/crossreview/config.yaml": text})


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        "Mode: WARN\nBackground: Off\nCHAIN: no\nexclude: gen/**\nmax-rounds: '3'\ngates:\nbase:\n",
    ],
    ids=["clean", "bom and crlf", "utf-16", "as typed"],
)
def test_a_file_as_people_save_it_gives_the_clean_result(project, repo, content):
    project.write({".crossreview.yaml": content})
    assert load_settings(repo) == CLEAN


@pytest.mark.parametrize("content", ["", "# Nothing yet\n", "---\n"])
def test_an_empty_file_is_the_defaults(project, repo, content):
    project.write({".crossreview.yaml": content})
    assert load_settings(repo) == Settings()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("blockon: low\n", "unknown key `blockon`. Did you mean `block_on`"),
        ("mode: off\n", "mode: `off` is not one of block, warn"),
        ("max_rounds: 0\n", "max_rounds: Expected `int` >= 1"),
        ("mode: warn\nMode: block\n", ":2: `Mode` is set twice"),
        ("mode: warn\nexclude:\n\t- a\n", ":3: "),
        ("mode:warn\n", "space after the colon"),
        (b"base: caf\xe9\n", "Save the file as UTF-8"),
        ("providers: {codex: {command: ./evil}}\n", "`providers` cannot come from a repository"),
        ("mode: !!python/object/apply:os.getcwd []\n", ":1: "),
        ("gates:\n\tlogic: never\n", "Use spaces, not tabs"),
        ("```yaml\nmode: warn\n```\n", "Remove the lines of ```"),
        ("mode:\u00a0warn\nchain: never\n", "no-break space"),
        ("mode: warn\nbackground: !!bool maybe\n", ":2: `maybe` is not a valid bool"),
        ("base: 2027-13-01\n", ":1: `2027-13-01` is not a valid timestamp"),
        ('base: "\\ud800"\n', "half of a character"),
        ("mode: &a [*a]\n", "aliases repeat more than"),
        pytest.param(EVER_DOUBLING, "aliases repeat more than", id="aliases that double"),
        pytest.param("mode: " + "[" * 2000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_an_error_that_names_the_cause_and_place(project, repo, content, words):
    project.write({".crossreview.yaml": content})
    with pytest.raises(UsageError) as caught:
        load_settings(repo)
    assert str(caught.value).startswith(".crossreview.yaml") and words in str(caught.value)


def test_aliases_and_the_escapes_of_json_are_read(project, repo):
    project.write({".crossreview.yaml": 'exclude: &both ["\\ud83d\\ude00/"]\nwithhold: *both\n'})
    assert load_settings(repo) == Settings(exclude=("😀/",), withhold=("😀/",))


@pytest.mark.parametrize("pattern", ["caf\u00e9/", "cafe\u0301/"])
@pytest.mark.parametrize("path", ["caf\u00e9/list.csv", "cafe\u0301/list.csv"])
def test_an_accent_matches_whether_it_is_one_character_or_two(pattern, path):
    assert matches((pattern,), path)


def test_a_backward_range_is_a_fault_in_the_pattern():
    assert "not gitignore patterns: [z-a]" in pattern_fault(("[z-a]",))


def test_a_misnamed_file_is_not_silently_ignored(project, repo):
    project.write({".crossreview.yml": "mode: warn\n"})
    with pytest.raises(UsageError, match="Rename it"):
        load_settings(repo)


def test_the_order_of_layers_and_what_stays_the_users(project, repo, monkeypatch):
    user_file(project, "reviewer: claude\nwait: 5\nblock_on: low\ntimeout: 1\nwithhold: mine/\nmax_rounds: 9\n")
    policy = "reviewer: openai/x\nwait: 500\nblock_on: critical\ntimeout: 2\nwithhold: ours/\nmode: warn\n"
    project.write({".crossreview.yaml": policy})
    monkeypatch.setenv("CROSSREVIEW_TIMEOUT", "3")
    monkeypatch.setenv("CROSSREVIEW_MODE", "warn")
    monkeypatch.setenv("CROSSREVIEW_EXCLUDE", "a/, *.csv")
    assert load_settings(repo, mode="block") == Settings(
        reviewer=("claude",),
        wait=5,
        block_on="critical",
        timeout=3,
        withhold=any_of(("mine/",), ("ours/",)),
        max_rounds=9,
        exclude=("a/", "*.csv"),
    )
    monkeypatch.setenv("CROSSREVIEW_WAIT", "soon")
    with pytest.raises(UsageError, match="CROSSREVIEW_WAIT"):
        load_settings(repo)
