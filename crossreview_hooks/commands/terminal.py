"""Writing to the terminal: colour, width, ASCII, and live progress."""

import locale
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TextIO

from crossreview_hooks.report.text import Look
from crossreview_hooks.text import HEADLINE

_ASCII = str.maketrans({"✅": "ok", "⚠": "!!", "\ufe0f": "", "❓": "??", "—": "--", "·": "-", "…": "...", "’": "'"})
_MAX_WIDTH = 120


def look(*, err: bool = False) -> Look:
    terminal = (sys.stderr if err else sys.stdout).isatty()
    colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Look(colour, min(shutil.get_terminal_size().columns - 1, _MAX_WIDTH) if terminal else None)


def show(text: str, *, err: bool = False) -> None:
    """Print text that is safe already, as a line or lines."""
    _write(sys.stderr if err else sys.stdout, text.removesuffix("\n") + "\n")


def _write(stream: TextIO, text: str) -> None:
    if not all("utf" in name.lower() for name in (stream.encoding, locale.getencoding())):
        text = text.translate(_ASCII).encode("ascii", "backslashreplace").decode()
    stream.write(text)
    stream.flush()


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A callback for a review's news. A terminal gets a line that ticks; elsewhere only the headlines are written."""
    with ExitStack() as stack:
        terminal = sys.stderr if sys.stderr.isatty() else None
        if os.environ.get("PRE_COMMIT"):  # the framework holds back our streams until we end
            terminal = None
            with suppress(OSError):
                terminal = stack.enter_context(open("/dev/tty", "w"))
        if terminal and os.environ.get("TERM") != "dumb":
            ticker = _Ticker(terminal)
            stack.callback(ticker.stop)
            yield ticker.tell
        else:
            yield lambda news: _write(terminal or sys.stderr, news + "\n") if news.startswith(HEADLINE) else None


class _Ticker:
    def __init__(self, terminal: TextIO) -> None:
        self._terminal, self._started = terminal, time.monotonic()
        self._news = ""
        self._lock, self._stopped = threading.Lock(), threading.Event()

    def tell(self, news: str) -> None:
        if not self._news:
            if self._terminal is not sys.stderr:
                self._draw("\n")  # off the framework's own unfinished line
            threading.Thread(target=self._tick, daemon=True).start()
        if news.startswith(HEADLINE):
            self._draw(f"\r\x1b[K{news}\n")
        self._news = "reviewing" if news.startswith(HEADLINE) else news
        self._redraw()

    def stop(self) -> None:
        if self._news:
            self._draw("\r\x1b[K", last=True)

    def _tick(self) -> None:
        while not self._stopped.wait(1):
            self._redraw()

    def _redraw(self) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        self._draw("\r\x1b[K" + f"{minutes}:{seconds:02}  {self._news}"[: shutil.get_terminal_size().columns - 2])

    def _draw(self, text: str, last: bool = False) -> None:
        with self._lock, suppress(OSError):
            if not self._stopped.is_set():
                _write(self._terminal, text)
            if last:
                self._stopped.set()
