import threading
import time

from crossreview_hooks.files import cache_dir
from crossreview_hooks.reviewers.base import ReviewerError
from crossreview_hooks.system.locks import lock
from tests.support.samples import eventually, module
from tests.support.standin import Abort, Hold, reply


def parts(name, count):
    return {f"{name}{number}/m.py": module(f"{name}{number}", 1300) for number in range(count)}


def test_reviews_in_two_processes_share_eight_places(project, model):
    for branch in ("east", "west"):
        project.git("switch", "-q", "-c", branch, "main")
        project.commit(parts(branch, 5))
    project.git("switch", "-q", "main")
    project.add_remote()
    project.crossreview("install", "--hook", "pre-push")
    held = Hold(reply())
    model.script(held)

    def waiters():
        told = "".join(path.read_text() for path in (project.root / ".git").glob("crossreview/jobs/job-*/progress"))
        return told.count("waiting for one of 8 other calls")

    with project.start("git", "push", "origin", "east", "west") as push:
        try:
            eventually(lambda: len(model.requests) >= 8 and waiters() >= 2, seconds=120)
            assert len(model.requests) == 8
        finally:
            held.release.set()
        assert push.wait(120) == 0, push.stderr.read()
    assert len(model.requests) == 10


def test_the_wait_for_a_place_has_a_deadline(project, inline, model):
    project.stage({"a.py": "a = 1\n"})
    places = [lock(cache_dir("calls") / f"place-{number}") for number in range(8)]
    report = inline.review(settings={"timeout": 0.02})
    assert (report["verdict"], report["problems"][0]["kind"], model.requests) == ("UNREVIEWED", "timeout", [])
    for place in places:
        place.close()
    assert inline.review()["verdict"] == "APPROVED"


def test_calls_that_a_rate_limit_crowded_out_go_again_fewer_at_a_time(project, inline, model):
    project.stage(parts("name", 6))
    room = threading.Semaphore(2)
    first_wave = threading.Barrier(6, timeout=60)

    def two_at_once(request):
        has_room = room.acquire(blocking=False)
        if len(model.requests) <= 6:
            first_wave.wait()
        if not has_room:
            raise ReviewerError("rate_limit", "Too many at once.")
        room.release()
        return reply()

    model.script(two_at_once)
    report = inline.review()
    assert (report["verdict"], report["usage"]["calls"]) == ("APPROVED", 10)


def test_a_rate_limit_on_every_call_ends_the_review(project, inline, model):
    def limited(request):
        raise ReviewerError("rate_limit", "Slow down.")

    project.stage(parts("name", 3))
    model.script(limited)
    assert (inline.review()["verdict"], len(model.requests)) == ("UNREVIEWED", 3)


def test_one_calls_rate_limit_holds_back_another_process(project, model):
    times = []

    def answer(request):
        times.append(time.monotonic())
        if len(times) == 1:
            return Abort("rate_limit_exceeded", "Rate limit reached. Please try again in 3s.")
        return reply()

    project.stage({"a.py": "a = 1\n"})
    model.script(answer)
    with project.start("crossreview", "review") as review:
        eventually(lambda: list(project.home.glob(".cache/crossreview/calls/pause-*")))
        assert project.crossreview("ask", "Is it sound?").returncode == 0
        assert review.wait(60) == 0
    assert len(times) == 3 and times[1] - times[0] >= 3
