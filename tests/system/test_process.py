"""What differs by platform, and the limits on our own time."""

import signal
import subprocess
import sys
import time

import pytest

from crossreview_hooks.errors import OutOfTimeError
from crossreview_hooks.system.process import ran_out_of_time, time_limit


def test_on_windows_one_line_says_that_wsl_is_needed():
    script = """
import sys
import click
sys.platform = "win32"
sys.modules["fcntl"] = None
from crossreview_hooks.commands.main import main
main()
"""
    done = subprocess.run([sys.executable, "-c", script, "review"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (3, 1) and "WSL" in done.stderr


def test_work_in_this_process_is_interrupted_when_its_time_is_up():
    with pytest.raises(OutOfTimeError), time_limit(0.05):
        while True:
            pass
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


def test_a_worker_ends_on_time_even_inside_a_library_that_never_returns():
    script = """
import re
from crossreview_hooks.system.process import end_after, on_termination
on_termination(lambda: None)
end_after(0.2)
re.match("(a+)+b", "a" * 99)
"""
    with subprocess.Popen([sys.executable, "-c", script]) as stuck:
        assert ran_out_of_time(stuck)


def test_a_time_limit_that_ends_inside_a_finalizer_still_holds():
    class SlowToGo:
        def __del__(self):
            time.sleep(30)

    with pytest.raises(OutOfTimeError), time_limit(0.05):
        SlowToGo()
        time.sleep(5)
