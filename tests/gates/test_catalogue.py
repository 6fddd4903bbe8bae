import pytest

from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.gates.catalogue import STEPS, load_gates, read_data


def test_the_ten_gates_come_in_chain_order():
    gates = load_gates(Settings())
    assert [(gate.id, gate.label, gate.step) for gate in gates] == [
        ("injection", "Security:Injection", "Security"),
        ("auth", "Security:Auth", "Security"),
        ("secrets", "Security:Secrets", "Security"),
        ("input", "Security:Input", "Security"),
        ("performance", "Performance", "Performance"),
        ("logic", "Logic", "Logic"),
        ("error", "Error", "Logic"),
        ("flow", "Flow", "Flow"),
        ("pattern", "Pattern", "Flow"),
        ("test", "Test", "Flow"),
    ]
    assert tuple(dict.fromkeys(gate.step for gate in gates)) == STEPS


def test_the_checklists_fit_the_request_budget():
    assert sum(len(gate.checklist.encode()) for gate in load_gates(Settings())) <= 4500


def test_guidance_follows_the_checklist_and_own_gates_come_last(settings_from):
    config = """
    gates:
      Money: {checklist: [Amounts are cents., Never floats.], step: Logic}
      auth: {guidance: Filter by shop.}
    """
    gates = load_gates(settings_from(config))
    assert gates[1].checklist == f"{load_gates(Settings())[1].checklist}\nFilter by shop."
    own = gates[-1]
    assert (own.id, own.label, own.step, own.checklist) == (
        "money",
        "Money",
        "Logic",
        "Amounts are cents.\nNever floats.",
    )


@pytest.mark.parametrize(
    "gates",
    [
        "{always: [logic], never: [pattern]}",
        "{Always: Logic, NEVER: 'pattern'}",
        "{logic: always, pattern: never}",
        "{logic: on, pattern: off}",
        "{logic: {always: yes}, pattern: {never: 1}}",
        "{always: logic, logic: , pattern: 'Off'}",
    ],
)
def test_shorthands_mean_the_long_form(settings_from, gates):
    long_form = settings_from("gates: {logic: {always: true}, pattern: {never: true}}")
    assert settings_from(f"gates: {gates}") == long_form


@pytest.mark.parametrize(
    ("gates", "complaint"),
    [
        ("{never: [perfomance]}", "gates.perfomance: .*needs a `checklist`.*performance"),
        ("{plan: {checklist: x}}", "gates.plan: this id is reserved"),
        ("{plan-steps: {checklist: x}}", "reserved"),
        ("{'a<b': {checklist: x}}", "gates.a<b: an id is"),
        ("{always: [logic], never: [logic]}", "gates.logic: `always` and `never`"),
        ("{auth: {triggers: ['ok', '(']}}", r"gates.auth.triggers\[1\]: `\(` is not an RE2"),
        ("{auth: {triggers: [{regex: 'a(?=b)'}]}}", "no lookaround"),
        ("{auth: {triggers: [{regex: ''}]}}", "a regex is empty"),
        ("{auth: {triggers: [{words: 'a.b('}]}}", "is not a word"),
        ("{auth: {triggers: [{says: hello}]}}", "needs a condition"),
        ("{auth: {triggers: [{path: x}]}}", "Did you mean `paths`"),
        ("{auth: {always: ['!']}}", "gates.auth: not gitignore patterns"),
        ("{auth: {step: last}}", "`last` is not one of .*Security"),
        ("{auth: sometimes}", "gates.auth: expected `always`"),
        ("[auth]", "gates"),
    ],
)
def test_bad_gate_settings_name_the_culprit(settings_from, capfd, gates, complaint):
    with pytest.raises(UsageError, match=complaint):
        load_gates(settings_from(f"gates: {gates}"))
    assert capfd.readouterr().err == ""


def test_the_parsed_copy_of_the_catalogue_only_saves_time(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    read = read_data.__wrapped__
    parsed = read("catalogue")
    (copy,) = tmp_path.rglob("catalogue-*.json")
    assert read("catalogue") == parsed
    copy.write_bytes(b"[\xff")
    assert read("catalogue") == parsed
    monkeypatch.setenv("HOME", str(copy))  # no folder can be made there
    assert read("catalogue") == parsed
