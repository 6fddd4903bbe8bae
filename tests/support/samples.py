"""Small changes and readings of reports that many tests share."""

import random
import string
import time

from tests.support.standin import finding

FLAW = 'cur.execute(f"DELETE FROM holds WHERE id = {order_id}")'
FLAWED = f"def release(cur, order_id):\n    {FLAW}\n"
FIXED = 'def release(cur, order_id):\n    cur.execute("DELETE FROM holds WHERE id = ?", (order_id,))\n'


def injection(path="refunds.py", **fields):
    return finding(path, FLAW, gate="injection", title="Order id is formatted into SQL") | fields


def module(name, lines=30):
    return "".join(f"{name}_{number} = {number}\n" for number in range(lines))


def bulk(name, kilobytes):
    """A module of that size. Its lines are long, since a review's work goes by the line."""
    return "".join(f"{name}_{number} = {number}  # ".ljust(249, "-") + "\n" for number in range(kilobytes * 4))


def fake_token(seed=1):
    return "ghp_" + "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=36))


def statuses(report, of="files"):
    return {entry.get("path") or entry["id"]: entry["status"] for entry in report[of]}


def open_findings(report):
    return [found for found in report["findings"] if found["state"] == "open"]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
