import threading
import time

import pytest

from crossreview_hooks.evaluation.scoring import ask_scorer
from crossreview_hooks.files import cache_dir
from crossreview_hooks.reviewers.base import ReviewerError
from crossreview_hooks.system.locks import lock
from tests.support.samples import FLAWED, bulk, eventually, injection
from tests.support.standin import Abort, Fail, Hold, reply

STEPS = ("injection", "logic", "flow")  # a gate from each of three steps of the chain


def parts(name, count):
    return {f"{name}{number}/m.py": bulk(f"{name}{number}", 22) for number in range(count)}


def test_reviews_in_two_processes_share_eight_places(project, no_related_code, quick_codex, model):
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


def test_the_wait_for_a_place_has_a_deadline(project, no_related_code, inline, model):
    project.stage({"a.py": "a = 1\n"})
    places = [lock(cache_dir("calls") / f"place-{number}") for number in range(8)]
    report = inline.review(settings={"timeout": 0.02})
    assert (report["verdict"], report["problems"][0]["kind"], model.requests) == ("UNREVIEWED", "timeout", [])
    with pytest.raises(ReviewerError, match="8 other calls"):
        ask_scorer(inline, "Score it.", 1, 0.02, threading.Event())
    for place in places:
        place.close()
    assert inline.review()["verdict"] == "APPROVED"


def test_calls_that_a_rate_limit_crowded_out_go_again_fewer_at_a_time(project, no_related_code, inline, model):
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


def test_a_rate_limit_on_every_call_ends_the_review(project, no_related_code, inline, model):
    def limited(request):
        raise ReviewerError("rate_limit", "Slow down.")

    project.stage(parts("name", 3))
    model.script(limited)
    assert (inline.review()["verdict"], len(model.requests)) == ("UNREVIEWED", 3)


def test_one_calls_rate_limit_holds_back_another_process(project, no_related_code, model):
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


def test_a_chain_goes_on_from_the_step_that_was_rate_limited(project, no_related_code, inline, model):
    def limited(request):
        raise ReviewerError("rate_limit", "Slow down.")

    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()), limited, reply(verdict="REVISE"))
    report = inline.review(chain=True, gates=STEPS)
    assert (report["verdict"], report["problems"]) == ("REVISE", [])
    assert [request.gates for request in model.requests] == [["injection"], ["logic"], ["logic"], ["flow"]]
    assert len({request.thread for request in model.requests}) == 1


def test_a_step_gets_the_fix_if_the_step_that_carried_it_failed(project, no_related_code, inline, model):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()), reply())
    inline.review(chain=True, gates=STEPS)
    project.stage({"refunds.py": FLAWED + "later = 1\n"})
    model.script(Fail(500), reply())
    inline.review(chain=True, gates=STEPS)
    assert ["+later = 1" in request.prompt for request in model.requests[3:]] == [True, True, False]


def test_a_step_may_say_revise_for_what_an_earlier_step_kept_open(project, no_related_code, inline, model):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()), reply())
    inline.review(chain=True, gates=STEPS)
    project.stage({"refunds.py": FLAWED + "later = 1\n"})
    model.script(reply(earlier="open", verdict="REVISE"))
    report = inline.review(chain=True, gates=STEPS)
    assert (report["verdict"], report["problems"], len(model.requests)) == ("REVISE", [], 6)
