"""Where a review asked less than the team's policy does, so that its receipt does not pass for the team's review.

The settings in force may come from an uncommitted edit, the user's own file, a variable or the change itself.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from crossreview_hooks.change.refs import merge_base
from crossreview_hooks.change.trunk import read_remotes
from crossreview_hooks.config.gates import GateSettings
from crossreview_hooks.config.load import written_policy
from crossreview_hooks.config.model import POLICY_FILE, Settings
from crossreview_hooks.config.trusted import trusted_commit
from crossreview_hooks.context.rules import governing, team_rules
from crossreview_hooks.errors import UsageError
from crossreview_hooks.gates.catalogue import is_built_in
from crossreview_hooks.gates.skip_rules import Skip
from crossreview_hooks.gates.skips import skip_reason_by_name
from crossreview_hooks.patterns import matches
from crossreview_hooks.records import Report
from crossreview_hooks.review.run import Run

_SETTING_BEHIND = {Skip.EXCLUDED: "exclude", Skip.WITHHELD: "withhold", Skip.CTX_FILE: "ctx_dir"}


def departures(run: Run, report: Report) -> tuple[str, ...]:
    """The settings that kept a file, a gate or a finding from counting, where the trunk's would not have."""
    if run.job.is_skipped or run.job.subject == "plan":
        return ()
    # With no receipt to publish, a replay is spared reading the policy unless some setting has had an effect.
    if not (run.job.settings.receipts or any(_departures_from(Settings(), run, report))):
        return ()
    found: tuple[str, ...] = ()
    for commit in _commits_with_a_say(run):
        with suppress(UsageError):  # a fault in the trunk's policy must not block its own repair
            policy = replace(Settings(), **written_policy(run.repo, commit))
            found = tuple(dict.fromkeys(_departures_from(policy, run, report)))
            if not found:
                break
    return found


def _commits_with_a_say(run: Run) -> Iterator[str]:
    """The trunk, and where the branch left it: a branch is not at fault for a policy that has changed since."""
    trunk, work = _teams_trunk(run), run.job.change.work
    if not trunk:
        return
    yield trunk
    fork = merge_base(run.repo, trunk, work[-1].id if work else "HEAD")
    if fork and fork != trunk:
        yield fork


def _teams_trunk(run: Run) -> str | None:
    """`base` and `policy_from` may be the author's own too, so the default branch's policy says where the trunk is."""
    job = run.job
    if not (job.settings.receipts and (job.settings.base or job.settings.policy_from)):
        return job.rules_from
    remotes = read_remotes(run.repo)
    default = trusted_commit(run.repo, remotes, job.change, Settings())
    with suppress(UsageError):
        policy = written_policy(run.repo, default) if default else {}
        if policy.get("receipts"):
            return trusted_commit(run.repo, remotes, job.change, Settings(base=policy.get("base")))
    return job.rules_from


def _departures_from(policy: Settings, run: Run, report: Report) -> Iterator[str]:
    ours = run.job.settings
    names = {file.path: file.names for file in run.files}
    for file in report.files:
        if file.status == "skipped":
            yield from _settings_that_hide(names.get(file.path, (file.path,)), ours, policy)
        if matches(ours.secrets_allow, file.path) and not matches(policy.secrets_allow, file.path):
            yield "secrets_allow"

    # A change to the policy alone is held to its own gates, or a team could never switch one off.
    needed_gates = [file.path for file in report.files if file.status != "skipped" or file.reason == Skip.GATES_OFF]
    if set(needed_gates) - {POLICY_FILE} and _has_weaker_gates(ours, policy):
        yield "gates"

    read = [file.path for file in report.files if file.status in ("reviewed", "reused") and file.path != POLICY_FILE]
    if read and policy.guidance.strip() not in ours.guidance:
        yield "guidance"
    if read and ours.rules != policy.rules and not _rule_files(run, policy, read) <= _rule_files(run, ours, read):
        yield "rules"

    by_gate = {gate_id: gate.block_on for gate_id, gate in policy.gates.items() if gate.block_on}
    theirs = replace(run.threshold, block_on=policy.block_on, by_gate=by_gate)
    for finding in report.findings:
        is_a_note = finding.state == "open" and not (finding.scanned or run.threshold.is_serious(finding))
        if is_a_note and theirs.could_block(finding):
            yield "block_on"


def _rule_files(run: Run, settings: Settings, paths: list[str]) -> set[int]:
    rules = team_rules(run.repo, run.job.rules_from, settings, run.view.withheld)
    return {rule.id for rule in governing(rules, paths) if rule.blob}


def _settings_that_hide(names: Iterable[str], ours: Settings, policy: Settings) -> Iterator[str]:
    for name in names:
        reason = skip_reason_by_name(name, ours)
        if reason in _SETTING_BEHIND and not skip_reason_by_name(name, policy):
            yield _SETTING_BEHIND[reason]


def _has_weaker_gates(ours: Settings, policy: Settings) -> bool:
    """A further gate, trigger or piece of guidance asks more, and not less."""
    for gate_id in {*policy.gates, *filter(is_built_in, ours.gates)}:
        our_gate = ours.gates.get(gate_id, GateSettings())
        their_gate = policy.gates.get(gate_id, GateSettings())
        if their_gate.never is True:
            continue
        is_switched_off = bool(our_gate.never) and our_gate.never != their_gate.never
        is_no_longer_forced = bool(their_gate.always) and our_gate.always not in (True, their_gate.always)
        lacks_a_trigger = not set(their_gate.triggers) <= set(our_gate.triggers)
        asks_otherwise = our_gate.checklist != their_gate.checklist or their_gate.guidance not in our_gate.guidance
        if is_switched_off or is_no_longer_forced or lacks_a_trigger or asks_otherwise:
            return True
    return False
