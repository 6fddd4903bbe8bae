"""Run the real `crossreview` in a process of its own, forked from one that has done the imports and loaded the scanner.

Those are most of a command's time. Whatever git, a hook or a framework starts, and every worker, starts afresh.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from crossreview_hooks.commands.main import main

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["tests.support.preload"])
_STREAMS = ("stdin", "stdout", "stderr")


def run_forked(arguments, cwd, env, input, timeout):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in _STREAMS]
        files[0].write_text(input)
        process = _PROCESSES.Process(target=_run, args=(arguments, cwd, env, files))
        process.start()
        try:
            process.join(timeout)
            if process.exitcode is None:
                raise subprocess.TimeoutExpired(arguments, timeout)
        finally:
            process.kill()
        stdout, stderr = (file.read_text(errors="replace") for file in files[1:])
    return subprocess.CompletedProcess(arguments, process.exitcode, stdout, stderr)


def _run(arguments, cwd, env, files):
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, file in enumerate(files):
        os.dup2(os.open(file, os.O_RDWR | os.O_CREAT), number)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.argv = ["crossreview", *arguments]
    main()
