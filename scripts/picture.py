"""Draw the README's picture: the scripted demo's stopped push, as an 80-column terminal shows it."""

import io
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.support.project import CHECKOUT

ours, theirs = pty.openpty()
demo = [sys.executable, "-m", "scripts.demo", "--scripted"]
screen = b""
with subprocess.Popen(demo, stdout=theirs, stderr=theirs, env={"PATH": os.environ["PATH"], "TERM": "xterm"}):
    os.close(theirs)
    with suppress(OSError):  # a terminal's way of saying that the output has ended
        while chunk := os.read(ours, 65536):
            screen += chunk
lines = [line.rpartition("\r\x1b[K")[2] for line in screen.decode().split("\r\n")]
first = lines.index("$ git push origin refunds")
last = next(number for number, line in enumerate(lines) if number > first and "VERDICT" in line)
console = Console(record=True, width=80, file=io.StringIO())
console.print(Text.from_ansi("\n".join(lines[first : last + 1])))
picture = console.export_svg(title="make demo SCRIPTED=1", theme=MONOKAI, unique_id="run")
(CHECKOUT / "docs/run.svg").write_text(re.sub(r"(?s)@font-face \{.*?\}\s*", "", picture))
