import json
import sys

import pytest


@pytest.fixture
def gh(project):
    """A `gh` that records each call and the body that it was given. Returns a function that lists the calls."""
    record, program = project.home / "gh-calls", project.home / "bin/gh"
    record.touch()
    program.write_text(f"""#!{sys.executable}
import json, os, sys
arguments = sys.argv[1:]
body = open(arguments[arguments.index("--body-file") + 1], encoding="utf-8").read()
print(json.dumps([arguments, body]), file=open({str(record)!r}, "a"), flush=True)
sys.exit(os.environ.get("GH_FAILS") or print("https://forge.invalid/pull/7"))
""")
    program.chmod(0o755)
    return lambda: [json.loads(line) for line in record.read_text().splitlines()]
