"""Ask about objects through `git cat-file` processes that stay open, since starting git costs more than an answer."""

import os
import select
import threading
import weakref
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from crossreview_hooks.change.process import NO_FETCH, NO_HOOKS, failure, start_git
from crossreview_hooks.errors import GitError

_COMPLAINTS_KEPT = 20  # lines. A failed download takes about six, and the cause is the first.
_MOST_READERS = 4  # that keep idle processes. Each process holds three pipes, and a push may open a hundred submodules.

_readers_with_processes: "weakref.WeakSet[ObjectReader]" = weakref.WeakSet()
_readers_lock = threading.Lock()


class Header(NamedTuple):
    id: str
    kind: str  # blob, tree, commit or tag
    size: int


class ObjectReader:
    """One repository's objects. Questions may overlap, in one thread or several: each has a process to itself."""

    def __init__(self, root: Path, env: Mapping[str, str], *, is_partial: bool) -> None:
        self._root = root
        self._env = env
        self._is_partial = is_partial
        self._idle: defaultdict[tuple[str, bool], list[_CatFile]] = defaultdict(list)

    def ids(self, names: Collection[str], *, fetch: bool) -> list[str | None]:
        """What each revision names, or None. Names go in on stdin, so none can be taken for an option."""
        if not names:
            return []
        with self._asking("--batch-check=%(objectname)", names, fetch=fetch) as git:
            return [git.next_id() for _ in names]

    def headers(self, names: Collection[str], *, fetch: bool) -> list[Header | None]:
        """Unlike `ids`, this opens each object, so a damaged one is None too."""
        if not names:
            return []
        with self._asking("--batch-check", names, fetch=fetch) as git:
            return [git.next_header() for _ in names]

    def contents(self, names: Collection[str], *, limit: int | None = None) -> Iterator[tuple[str, bytes]]:
        """Each name with its object's bytes, or the first `limit` of them. One is in memory at a time."""
        with self._asking("--batch", names, fetch=True) as git:
            for name in names:
                header = git.next_header()
                if not header:
                    raise GitError(f"the object {name} is missing or damaged")
                yield name, git.next_content(header, limit)

    @contextmanager
    def _asking(self, mode: str, names: Collection[str], *, fetch: bool) -> Iterator["_CatFile"]:
        forbids_fetching = self._is_partial and not fetch
        idle = self._idle[mode, forbids_fetching]
        git = _one_that_runs(idle)
        if not git:
            env = dict(self._env)
            if forbids_fetching:
                env |= NO_FETCH
            git = _CatFile(mode, self._root, env)
        try:
            git.ask(names)
            yield git
        except BaseException:  # the answers that are left unread would be taken for those to the next question
            git.close()
            raise
        idle.append(git)
        self._make_room()

    def _make_room(self) -> None:
        """Once too many readers have idle processes, only this one keeps its own."""
        with _readers_lock:
            _readers_with_processes.discard(self)
            if len(_readers_with_processes) >= _MOST_READERS:
                for other in _readers_with_processes:
                    other._close_idle()
                _readers_with_processes.clear()
            _readers_with_processes.add(self)

    def _close_idle(self) -> None:
        for idle in list(self._idle.values()):
            while git := _one_that_runs(idle):
                git.close()


def _one_that_runs(idle: list["_CatFile"]) -> "_CatFile | None":
    with suppress(IndexError):  # none is left
        while True:
            git = idle.pop()
            if git.is_running():  # Ctrl-C reaches our children too
                return git
    return None


class _CatFile:
    """One process. It ends with this object, or on finding its input closed if we are killed."""

    def __init__(self, mode: str, root: Path, env: Mapping[str, str]) -> None:
        running = ExitStack()
        running.enter_context(suppress(BrokenPipeError))  # on closing, a request may be half sent
        self._process = running.enter_context(start_git(*NO_HOOKS, "cat-file", mode, cwd=root, env=env))
        self.close = weakref.finalize(self, running.close)
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._requests = self._process.stdin
        self._answers = self._process.stdout

        # Git would stop once its warnings had filled the pipe. The thread takes the stream over, and closes it.
        self._complaints: deque[bytes] = deque(maxlen=_COMPLAINTS_KEPT)
        self._listener = threading.Thread(target=_drain, args=(self._process.stderr, self._complaints), daemon=True)
        self._process.stderr = None
        self._listener.start()

    def is_running(self) -> bool:
        return self._process.poll() is None

    def ask(self, names: Collection[str]) -> None:
        self._complaints.clear()
        request = b"".join(os.fsencode(name.replace("\n", " ")) + b"\n" for name in names)
        if len(request) <= select.PIPE_BUF:
            _feed(self._requests, request)
        else:  # git stops reading while nobody takes its answers
            threading.Thread(target=_feed, args=(self._requests, request), daemon=True).start()

    def next_id(self) -> str | None:
        answer = self._next_line()
        if " " in answer:  # it is the name, and `missing` or `ambiguous`
            return None
        return answer

    def next_header(self) -> Header | None:
        *words, size = self._next_line().split()
        if not size.isdigit():  # it is `missing` or `ambiguous`
            return None
        object_id, kind = words
        return Header(object_id, kind, int(size))

    def next_content(self, header: Header, limit: int | None) -> bytes:
        """It follows the header, and a line break follows it."""
        if limit is None:
            limit = header.size
        data = self._answers.read(min(header.size, limit))
        left = header.size + 1 - len(data)
        while left:
            skipped = self._answers.read(min(left, 1 << 20))
            if not skipped:
                raise GitError(f"the object {header.id} is damaged")
            left -= len(skipped)
        return data

    def _next_line(self) -> str:
        line = self._answers.readline()
        if not line.endswith(b"\n"):
            raise self._failure()
        return line[:-1].decode(errors="replace")

    def _failure(self) -> GitError:
        code = self._process.wait()
        self._listener.join()
        return failure(b"".join(self._complaints), code)


def _feed(stream: IO[bytes], data: bytes) -> None:
    with suppress(OSError, ValueError):  # git has failed, or the reader has stopped early
        stream.write(data)
        stream.flush()


def _drain(stream: IO[bytes], lines: deque[bytes]) -> None:
    with stream:
        lines.extend(stream)
