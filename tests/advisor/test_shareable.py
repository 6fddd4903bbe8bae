import json
import re
import tracemalloc

import pytest

from crossreview_hooks.advisor.shareable import open_workspace, recent_conversation, without_private_files
from crossreview_hooks.agents import transcripts
from crossreview_hooks.agents.transcripts import find_transcript, lines_backwards
from tests.advisor.samples import THREAD, codex_transcript, fake_key, item, ran, said, write_lines


@pytest.fixture
def read(project, repo):
    return lambda *rows, limit=400_000: recent_conversation(codex_transcript(project, *rows), limit, open_workspace())


def test_messages_calls_and_results_are_kept_and_the_rest_passed_over(read):
    noise = [said("developer", "rules"), item(type="reasoning"), {"type": "event_msg"}, '{"cut', "[]", "7", item()]
    conversation = read(said("user", "Fix it."), *noise, *ran("make", "1 failed"), said("assistant", "Done."))
    assert conversation.split("\n\n") == [
        "[user]\nFix it.",
        '[tool call]\nexec_command\n"cmd": "make"',
        '[tool result]\n"output": "1 failed"',
        "[assistant]\nDone.",
    ]


def test_the_oldest_whole_messages_are_dropped_first(read):
    conversation = read(*(said("user", f"Message {number}.") for number in range(100)), limit=200)
    first, *kept = conversation.split("\n\n")
    assert (first, len(conversation) <= 200) == ("[Earlier messages were dropped.]", True)
    assert kept == [f"[user]\nMessage {number}." for number in range(92, 100)]
    assert read(said("user", "Hello."), limit=0) == ""


def test_one_long_output_does_not_push_out_the_task(read):
    conversation = read(said("user", "The task."), *ran("make", f"start {'noise ' * 9000} end"), limit=2000)
    assert re.search("The task.*start .*characters left out.* end", conversation, re.DOTALL)


def test_secrets_are_masked_under_any_escaping(read):
    key, password = fake_key(), "Zq8" + "vT2mXp41LkR"
    code = f'x = 1\n{key}\npassword = "{password}"\n'
    script = item(type="custom_tool_call", name="exec", call_id="1", input=f"tools.apply_patch({json.dumps(code)})")
    conversation = read(said("user", code), *ran("cat a.py", code), script)
    assert conversation.count("x = 1") == 3
    assert key not in conversation
    assert password not in conversation


@pytest.mark.parametrize(
    ("command", "output", "shown"),
    [
        ("cat .env", "CONTENT", False),
        ("cat ~/.ssh/id_rsa | head", "CONTENT", False),
        ("sed -n 1,9p legal/deal.txt", "CONTENT", False),
        ("cat 'board notes.txt'", "CONTENT", False),
        ("cd legal && cat deal.txt", "CONTENT", False),
        ("grep -r C .", "./legal/deal.txt:1:CONTENT", False),
        ("git diff", "diff\n+++ b/legal/deal.txt\n+CONTENT", False),
        ("git diff", "--- a/board notes.txt\t\n+++ /dev/null\n-CONTENT", False),
        ("git diff", '+++ "w/\\351\\241\\247.csv"\n+CONTENT', False),
        ("git diff --color --no-prefix", "\x1b[1m+++ board notes.txt\x1b[m\t\n+CONTENT", False),
        ("git log -p --graph", "* commit 1\n| | +++ b/legal/deal.txt\n| | +CONTENT", False),
        ("git grep C", '"\\351\\241\\247.csv":CONTENT', False),
        ("grep -r C .", "a.py:C\n./board notes.txt:CONTENT", False),
        ("rg --heading -n C", "board notes.txt\n1:CONTENT", False),
        ("head *", "==> board notes.txt <==\nCONTENT", False),
        ("cat *.txt", "CONTENT", False),
        ("cat *", "CONTENT", False),
        ("awk 1 l*/*", "CONTENT", False),
        ("cat *.md", "CONTENT", True),
        ("psql -c 'SELECT * FROM orders'", "CONTENT", True),
        ("cat board\\ notes.txt", "CONTENT", False),
        ('git show "HEAD:board notes.txt"', "CONTENT", False),
        ("git diff", "+++ b/other notes.txt\t\n+CONTENT", True),
        ("grep process.env app.js", "CONTENT", True),
        ("ls -a", ".env\nlegal\nCONTENT", True),
    ],
)
def test_what_came_from_a_credential_or_withheld_file_is_left_out(project, read, command, output, shown):
    project.write({".crossreview.yaml": "withhold: [legal/, /board notes.txt, /顧.csv]\n", "legal/deal.txt": "CONTENT"})
    project.write({"board notes.txt": "CONTENT"})
    assert ("CONTENT" in read(*ran(command, output))) == shown


def test_a_private_files_lines_are_left_out_though_nothing_names_it(project, read):
    project.commit({".crossreview.yaml": "withhold: [legal/, data/]\n", ".gitignore": ".env\ndata/\n"})
    project.commit({"legal/deal.txt": "\ufeffAcme pays 40 million\r\nno\r\n"})
    project.write({".env": 'HOST="db.shop.internal"\n', "data/2027/all.csv": "7,Ada Example,Lisbon" * 9})
    printed = 'Loaded:\nHOST="db.shop.internal"\n     1\tAcme pays 40 million\nno\n' + "7,Ada Example,Lisbon" * 9

    conversation = read(*ran("python dump.py", printed), said("assistant", "It says: Acme pays 40 million"))
    piped, left_out = without_private_files(printed.encode(), open_workspace())
    for text in (conversation, piped):
        assert [word for word in ("Loaded", "internal", "Acme", "\nno\n", "Ada") if word in text] == [
            "Loaded",
            "\nno\n",
        ]
    assert left_out == 2


@pytest.mark.parametrize("options", [["--graph"], ["--line-prefix=> "], []])
def test_a_private_files_past_is_left_out_of_a_piped_log(project, repo, options):
    project.commit({".crossreview.yaml": "withhold: [legal/]\n", "legal/deal.txt": "diff of terms\n", "pay.py": "x\n"})
    project.commit({"legal/deal.txt": "diff of terms\nthe old price\n", "pay.py": "total = 1\n"})
    project.commit({"legal/deal.txt": None})
    piped, _ = without_private_files(project.git("log", "-p", *options).encode(), open_workspace())
    assert ("the old price" in piped, "+total = 1" in piped) == (False, True)


def test_a_result_whose_call_is_unknown_is_left_out(read):
    assert read(ran("cat .env", "CONTENT")[1], said("user", "Go on.")) == "[user]\nGo on."


def test_memory_does_not_grow_with_the_transcript(project, repo):
    path = codex_transcript(project, said("user", "Before."))
    with path.open("r+b") as stream:
        stream.seek(200_000_000)  # a hole: one enormous line
        stream.write(f"\n{json.dumps(said('user', 'After.'))}\n".encode())
    tracemalloc.start()
    conversation = recent_conversation(path, 1000, open_workspace())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert re.fullmatch(r".*Before\..*too long to read.*After\.", conversation, re.DOTALL)
    assert peak < 20_000_000


@pytest.mark.parametrize("data", [b"", b"\n", b"one", b"one\n\ntwo and more\nthree\n"])
def test_lines_are_whole_across_blocks(tmp_path, monkeypatch, data):
    monkeypatch.setattr(transcripts, "_BLOCK_BYTES", 4)
    (tmp_path / "file").write_bytes(data)
    assert list(lines_backwards(tmp_path / "file")) == data.split(b"\n")[::-1]


def test_codexs_transcript_is_found_by_id_and_only_in_this_project(project, repo):
    mine = codex_transcript(project, cwd=repo.root / "src")
    codex_transcript(project, thread="newer-thread")
    codex_transcript(project, thread="other-project", cwd=f"{repo.root}-two")
    assert find_transcript({"threadId": THREAD}, repo.root) == mine
    assert find_transcript({"x-codex-turn-metadata": {"session_id": THREAD}}, repo.root) == mine
    for meta in ({}, {"threadId": "other-project"}, {"threadId": "*" * 9}, {"threadId": 7}):
        assert find_transcript(meta, repo.root) is None


def test_claudes_transcript_is_the_one_that_holds_the_call(project, repo, monkeypatch):
    monkeypatch.setattr(transcripts, "CLAUDE_LAG_SECONDS", 0)
    projects = project.home / ".claude/projects"
    here = projects / re.sub("[^A-Za-z0-9]", "-", str(repo.root))

    def session(path, call):
        block = {"type": "tool_use", "id": call, "name": "consult_advisor", "input": {}}
        return write_lines(path, [{"type": "assistant", "message": {"content": [block]}}])

    mine = session(here / "first.jsonl", "toolu_mine")
    session(here / "newer.jsonl", "toolu_other")
    session(projects / "-elsewhere/session.jsonl", "toolu_elsewhere")
    assert find_transcript({"claudecode/toolUseId": "toolu_mine"}, repo.root) == mine
    assert find_transcript({"claudecode/toolUseId": "toolu_elsewhere"}, repo.root) is None
