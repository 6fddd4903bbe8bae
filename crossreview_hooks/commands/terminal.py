"""The one exit for all that commands print. It masks secrets, and sees to colour, width, ASCII and live progress."""

import locale
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TextIO

import msgspec

from crossreview_hooks.privacy.mask import mask_for_screen, mask_record, mask_text
from crossreview_hooks.records import Progress, Report, Tell
from crossreview_hooks.report import formats, json, text
from crossreview_hooks.report.look import Look, clipped
from crossreview_hooks.system.paths import open_terminal
from crossreview_hooks.text import HEADLINE, one_line

_ASCII = str.maketrans({"✅": "ok", "⚠": "!!", "\ufe0f": "", "❓": "??", "—": "--", "·": "-", "…": "...", "’": "'"})
_MAX_WIDTH = 120
_CLEAR_LINE = "\r\x1b[K"


def look(*, err: bool = False) -> Look:
    if not _stream(err).isatty():
        return Look()
    has_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    size = shutil.get_terminal_size()
    return Look(colour=has_colour, width=min(size.columns - 1, _MAX_WIDTH), height=size.lines)


def show(lines: str, *, err: bool = False) -> None:
    """Print text whose control characters have been spelt out already."""
    show_verbatim(mask_for_screen(lines), err=err)


def show_json(document: object) -> None:
    """Each string is masked by itself, so that the document stays whole."""
    show_verbatim(json.render(mask_record(msgspec.to_builtins(document), mask_for_screen)))


def show_report(report: Report, output: str = "text", *, err: bool = False, style: Look | None = None) -> None:
    report = mask_record(report)
    if output == "text":
        show_verbatim(text.render(report, style or look(err=err)), err=err)
    else:
        show_verbatim(formats.render(report, output), err=err)


def show_verbatim(lines: str, *, err: bool = False) -> None:
    """For our own words, and for what has been masked already."""
    _write(_stream(err), lines.removesuffix("\n") + "\n")


def show_on_screen(line: str) -> bool:
    """Past a framework that holds back our streams. False if there is no screen."""
    try:
        with open_terminal() as screen:
            _write(screen, f"\n{mask_text(line)}\n")  # off the framework's own unfinished line
    except OSError:
        return False
    return True


@contextmanager
def progress() -> Iterator[Tell]:
    """A callback for a review's news. A terminal gets a line that ticks; elsewhere only the headlines are written."""
    with ExitStack() as stack:
        screen = None
        if os.environ.get("PRE_COMMIT"):  # the framework holds back our streams until we end
            with suppress(OSError):
                screen = stack.enter_context(open_terminal())
        elif sys.stderr.isatty():
            screen = sys.stderr

        def write_headline(news: Progress) -> None:
            if news.is_headline:
                _write(screen or sys.stderr, _line_for(news) + "\n")

        if screen and os.environ.get("TERM") != "dumb":
            ticker = _Ticker(screen)
            stack.callback(ticker.stop)
            yield ticker.tell
        else:
            yield write_headline


def _line_for(news: Progress) -> str:
    line = one_line(mask_text(news.text))
    if news.is_headline:
        return HEADLINE + line
    return line


def _stream(err: bool) -> TextIO:
    if err:
        return sys.stderr
    return sys.stdout


def _write(stream: TextIO, output: str) -> None:
    for encoding in (stream.encoding, locale.getencoding()):
        if "utf" not in encoding.lower():
            output = output.translate(_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    stream.write(output)
    stream.flush()


class _Ticker:
    """One line with the time so far and the latest news, redrawn each second."""

    def __init__(self, screen: TextIO) -> None:
        self._screen = screen
        self._started = time.monotonic()
        self._latest = ""
        self._lock = threading.Lock()
        self._stopped = threading.Event()

    def tell(self, news: Progress) -> None:
        if not self._latest:
            if self._screen is not sys.stderr:
                self._draw("\n")  # off the framework's own unfinished line
            threading.Thread(target=self._tick, daemon=True).start()
        if news.is_headline:
            self._draw(f"{_CLEAR_LINE}{_line_for(news)}\n")
            self._latest = "reviewing"
        else:
            self._latest = _line_for(news)
        self._redraw()

    def stop(self) -> None:
        if self._latest:
            self._draw(_CLEAR_LINE, is_last=True)

    def _tick(self) -> None:
        while not self._stopped.wait(1):
            self._redraw()

    def _redraw(self) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        line = f"{minutes}:{seconds:02}  {self._latest}"
        self._draw(_CLEAR_LINE + clipped(line, shutil.get_terminal_size().columns - 2))

    def _draw(self, output: str, is_last: bool = False) -> None:
        with self._lock, suppress(OSError):
            if not self._stopped.is_set():
                _write(self._screen, output)
            if is_last:
                self._stopped.set()
