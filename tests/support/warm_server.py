"""Do crossreview's imports and load its scanner once, then run each program that a relay brings in a fork."""

import fcntl
import gc
import importlib
import marshal
import multiprocessing
import os
import pkgutil
import runpy
import select
import shutil
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import psutil

import crossreview_hooks
from crossreview_hooks.config.document import convert
from crossreview_hooks.config.model import Settings
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.gates.select import _scanners
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.cache import _code_digest
from crossreview_hooks.privacy.mask import mask_as_file
from crossreview_hooks.regex import Regex
from crossreview_hooks.review import gather
from tests.support import no_related
from tests.support.warm_relay import circumstances

_LIBRARIES = ("git", "pathspec", "tomlkit", "unidiff", "wcwidth", "yaml")
# These import the MCP SDK or the vendors' SDKs, which few tests need and every fork would pay for.
_HEAVY = ("__main__", "advisor.server", "reviewers.api.", "related.parser")
_MOST_FILES = 100


def load():
    for library in _LIBRARIES:
        importlib.import_module(library)
    for module in pkgutil.walk_packages(crossreview_hooks.__path__, "crossreview_hooks."):
        if not any(name in module.name for name in _HEAVY):
            importlib.import_module(module.name)
    _fill_caches()
    for regex in gc.get_objects():
        if isinstance(regex, Regex):
            regex.match(regex.pattern[:0])  # which compiles it
    gc.freeze()


def _fill_caches():
    """Only those that depend on nothing of a test's."""
    mask_as_file(Path(__file__).read_text())  # which loads the scanner
    convert({}, Settings, "no file")
    kinds_of("cart.py")
    matches(Settings().rules, "cart.py")
    _scanners(())
    _code_digest()


def serve(listener):
    """Until stdin closes."""
    endings, writing_end = socket.socketpair()
    writing_end.setblocking(False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(writing_end.fileno())
    programs = {}  # by the socket of their relay
    while sys.stdin not in (ready := select.select([sys.stdin, listener, endings, *programs], [], [])[0]):
        for relay in programs.keys() & ready:
            _pass_on_a_signal(relay, programs[relay])
        if endings in ready:
            endings.recv(4096)
        for relay in [relay for relay, program in programs.items() if not program.is_alive()]:
            _report_the_end(relay, programs.pop(relay))
        if listener in ready:
            _accept(listener, programs, [endings, writing_end])
    for program in programs.values():  # Python would wait for them
        program.kill()


def _accept(listener, programs, other_sockets):
    """A relay that is hung up on starts its program in the usual way."""
    relay, _ = listener.accept()
    size, files, _, _ = socket.recv_fds(relay, 4, _MOST_FILES)
    with suppress(EOFError, ConnectionError):  # a test has killed the relay
        request = marshal.loads(relay.recv(int.from_bytes(size), socket.MSG_WAITALL))
        has_git = shutil.which("git", path=request["env"].get("PATH", ""))  # GitPython looks for it on import
        if request["circumstances"] == circumstances() and has_git:
            relay.send(b"y")
            sockets = [relay, listener, *programs, *other_sockets]
            programs[relay] = multiprocessing.get_context("fork").Process(target=_run, args=(request, files, sockets))
            programs[relay].start()
    for number in files:
        os.close(number)
    if relay not in programs:
        relay.close()


def _pass_on_a_signal(relay, program):
    with suppress(OSError):
        if number := relay.recv(1):
            os.kill(program.pid, number[0])
            return
    program.kill()  # as the relay has been
    program.join()


def _report_the_end(relay, program):
    with relay, suppress(OSError):
        relay.send(b"%d" % program.exitcode)
    program.close()


def _run(request, files, servers_sockets):
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for each in servers_sockets:
        each.close()
    os.setsid()
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["env"])
    _take_files(files, request["files"])
    _take_ancestors(request["pid"])
    if no_related.VARIABLE in os.environ:
        gather.gather_related = no_related.gather_nothing
    match request["arguments"]:
        case ["-P", "-m", module, *arguments]:
            sys.argv = [module, *arguments]
            del sys.modules[module]
            runpy.run_module(module, run_name="__main__")
        case ["-P", "-c", code, *arguments]:
            sys.argv = ["-c", *arguments]
            exec(code, {})
        case arguments:
            sys.argv = arguments
            runpy.run_path(arguments[0], run_name="__main__")


def _take_files(files, numbers):
    """Give each the number that it has in the relay."""
    sys.stdin.close()  # multiprocessing's, whose number may be needed
    out_of_the_way = [fcntl.fcntl(file, fcntl.F_DUPFD, max(*files, *numbers) + 1) for file in files]
    for file in files:
        os.close(file)
    for file, number in zip(out_of_the_way, numbers, strict=True):
        os.dup2(file, number)
        os.close(file)
    sys.stdin = os.fdopen(0, errors="surrogateescape", closefd=False)


def _take_ancestors(relays_pid):
    """A hook looks up the git command and the framework that started it."""
    start = psutil.Process.__init__
    psutil.Process.__init__ = lambda process, pid=relays_pid: start(process, pid)


if __name__ == "__main__":
    load()
    serve(socket.socket(fileno=int(sys.argv[1])))
