"""What a reviewer is sent beside the diff."""

import pytest

from crossreview_hooks.context.related import outline
from tests.support.samples import bulk
from tests.support.standin import finding, reply

pytestmark = pytest.mark.usefixtures("quick_codex")
FILLER = "".join(f"    step_{number} = {number}\n" for number in range(12))


def related_in(prompt):
    _, _, rest = prompt.partition("<untrusted_related_code_")
    return rest.partition("\n")[2].partition("</untrusted_related_code_")[0]


@pytest.fixture
def related(project, cli):
    """The related code that `--show-prompt` gives for a change from some files to others."""

    def show(before, after):
        project.commit(before)
        project.stage(after)
        return related_in(cli("review", "--staged", "--show-prompt").out)

    return show


def edited(files, path, old, new):
    assert old in files[path]
    return {path: files[path].replace(old, new)}


SHOP = {
    "shop/refunds.py": (
        f"def refund_order(order):\n    opening = 'first line'\n{FILLER}    amount = order.total\n{FILLER}"
        "    return amount\n\n\ndef unrelated():\n    return 'nothing to do with it'\n"
    ),
    "shop/money.py": "def round_cents(value, down=True):\n    return 'rounded'\n\n\ndef other():\n    return 'spare'\n",
    "web/views.py": "def cancel(request):\n    return refund_order(request.order) + 1\n",
}
ROUNDED = edited(SHOP, "shop/refunds.py", "order.total", "round_cents(order.total)")


def test_an_edit_gets_its_function_what_it_uses_and_its_callers(related):
    text = related(SHOP, ROUNDED)
    assert "first line" in text and "return amount" in text
    assert "== shop/money.py:1-2 defines round_cents\n def round_cents(value, down=True):\n" in text
    assert "refund_order(request.order) + 1" in text
    assert "nothing to do with it" not in text and "spare" not in text
    assert "order.total" not in text  # the diff has it


@pytest.mark.parametrize(
    ("path", "opening", "closing"),
    [
        ("a.js", "module.exports = function (User) {\nUser.save = async (a) => {", "};\n};"),
        ("a.ts", "class A {\nsave(a: number): void {", "}\n}"),
        ("a.go", "package a\nfunc (u *User) save(a int) {", "}"),
        ("a.rb", "class A\ndef save(a)", "end\nend"),
        ("a.rs", "impl A {\nfn save(a: u8) {", "}\n}"),
        ("a.c", "static int *save(int a)\n{", "}"),
        ("A.java", "class A {\nvoid save(int a) {", "}\n}"),
        ("a.kt", "class A {\nfun save(a: Int) {", "}\n}"),
        ("a.php", "<?php\nfunction save($a) {", "}"),
        ("a.pl", "sub save {", "}"),  # the parser knows neither of these two
        ("a.ex", "defmodule A do\n  def save(a) do", "  end\nend"),
    ],
)
def test_the_function_and_its_caller_are_found_in_each_language(related, path, opening, closing):
    steps = "    step();\n" * 20
    files = {
        path: f"{opening}\n    first();\n{steps}    limit(1);\n{steps}    last();\n{closing}\n",
        f"caller_{path}": "user.save(41);\n",
    }
    text = related(files, edited(files, path, "limit(1)", "limit(2)"))
    assert "first();" in text and "last();" in text and "user.save(41)" in text


def test_what_still_uses_a_removed_name_key_attribute_or_file_is_shown(related):
    files = {
        "lib/prices.py": "def net_price(item):\n    return {'tax_rate': 1}\n",
        "lib/legacy_export.py": "x = 1\n",
        "page.html": '<button data-confirm-delete="yes">Delete</button>\n',
        "jobs/a.py": "total = net_price(first)\n",
        "jobs/b.py": "print(row['tax_rate'])\n",
        "jobs/c.py": "import legacy_export\n",
        "static/app.js": "find('[data-confirm-delete]').ask();\n",
    }
    after = {
        "lib/prices.py": "def price_before_tax(item):\n    return {'rate': 1}\n",
        "lib/legacy_export.py": None,
        "page.html": "<button>Delete</button>\n",
    }
    text = related(files, after)
    for path in ("jobs/a.py", "jobs/b.py", "jobs/c.py", "static/app.js"):
        assert files[path] in text


def test_the_readers_of_state_whose_writing_moved_are_shown(related):
    write = "        self.ready = True\n"
    body = "class Pool:\n    def open(self):\n{}        connect()\n\n    def warm(self):\n{}        fill()\n"
    files = {"pool.py": body.format(write, ""), "health.py": "def check(pool):\n    return pool.ready\n"}
    files["other.py"] = "def bake():\n    ready = 1\n    return ready\n"
    text = related(files, {"pool.py": body.format("", write)})
    assert "return pool.ready" in text and "bake" not in text


GAP = "\n" * 8  # keeps what follows out of the diff


def assert_shown(related, files, old, new):
    """The first file is edited, and the line with WANTED must come beside the diff."""
    assert "WANTED" in related(files, edited(files, next(iter(files)), old, new))


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("a.py", f"def f():\n    WANTED{GAP}    return total // count + 1\n", "+ 1", "- 1"),
        ("a.c", f"void f() {{\n  WANTED;{GAP}  x = a\n    * 2;\n}}\n", "2", "3"),
        ("a.h", f"#  define MAX_LEN 10{GAP}char WANTED[MAX_LEN];\n", "10", "5"),
        ("a.sh", f"f() {{\n  WANTED{GAP}  git log \\\n    -- one\n}}\n", "one", "two"),
    ],
)
def test_code_that_is_a_comment_in_another_language_counts_as_an_edit(related, path, text, old, new):
    assert_shown(related, {path: text}, old, new)


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("a.py", f"@login_required\ndef f():{GAP}    WANTED\n", "@login_required\n", ""),
        ("a.py", f"@cache(\n    seconds=1,\n)\n@post\ndef f():{GAP}    WANTED\n", "=1", "=2"),
        ("a.rs", f'#[get("/a")]\nfn f() {{{GAP}    WANTED\n}}\n', "/a", "/b"),
        ("A.java", f"class A {{\n  @Locked\n  void f() {{{GAP}    WANTED();\n  }}\n}}\n", "  @Locked\n", ""),
        ("A.cs", f"class A {{\n  [Authorize]\n  void F() {{{GAP}    WANTED();\n  }}\n}}\n", "  [Authorize]\n", ""),
    ],
)
def test_an_edit_to_a_decorator_gets_its_function(related, path, text, old, new):
    assert_shown(related, {path: text}, old, new)


@pytest.mark.parametrize(
    ("suffix", "changed", "user"),
    [
        ("py", "class Mailer:\n    def __init__(self, old):\n        pass\n", "Mailer(WANTED)\n"),
        ("rb", "class Mailer\n  def initialize(old)\n  end\nend\n", "Mailer.new(WANTED)\n"),
        ("rs", "impl Mailer {\n    fn new(old: u8) {\n    }\n}\n", "Mailer::new(WANTED);\n"),
        ("rb", "def locked_out?\n  old\nend\n", "WANTED if user.locked_out?\n"),
        ("js", "export default function () {\n  return old\n}\n", "theModule(WANTED)\n"),
        ("ts", "enum OrderState {\n  old,\n}\n", "let WANTED: OrderState\n"),
    ],
)
def test_callers_that_use_another_name_are_shown(related, suffix, changed, user):
    assert_shown(related, {f"theModule.{suffix}": changed, f"user.{suffix}": user}, "old", "newer")


@pytest.mark.parametrize(
    ("files", "removed"),
    [
        ({"a.py": f"import os{GAP}def f():\n    os.WANTED()\n"}, "import os\n"),
        ({"a.go": 'route("/api/feeds", h)\n', "b.js": 'fetch("/api/feeds", WANTED)\n'}, "/api/feeds"),
        ({"a.py": 'option("--force")\n', "b.sh": "tool --force WANTED\n"}, "--force"),
        ({"a.py": 'render({"checks": 1})\n', "b.html": "{% for WANTED in checks %}\n"}, '"checks": 1'),
        ({"a.html": '<a class="big spinner">\n', "b.js": '$(".spinner").WANTED()\n'}, " spinner"),
        ({"a.html": "<a data-max-age>\n", "b.js": "WANTED(a.dataset.maxAge)\n"}, " data-max-age"),
    ],
)
def test_what_still_uses_a_removed_import_route_flag_or_class_is_shown(related, files, removed):
    assert_shown(related, files, removed, "")


def test_many_remaining_uses_come_before_their_surroundings(related):
    users = {f"jobs/j{n}.js": f"function f() {{\n{FILLER * 2}    netPrice(use_{n})\n}}\n" for n in range(12)}
    text = related(users | {"a.js": "function netPrice() {}\n"}, {"a.js": "function gross() {}\n"})
    assert all(f"(use_{n})" in text for n in range(12))


@pytest.mark.parametrize(
    ("suffix", "use", "definition"),
    [
        ("py", 'say(f"Hi {salute(old)}")\n', "def salute(WANTED):\n    pass\n"),
        ("py", f"send_mail({GAP}    retry=old,\n)\n", "def send_mail(WANTED):\n    pass\n"),
        ("rs", "let x: &'a str = render(&'b old);\n", "impl A {\n    pub(crate) async fn render(\nWANTED: u8) {}\n}\n"),
        ("kt", "queue.addIfAbsent(old)\n", "internal fun <E> List<E>.addIfAbsent(WANTED: E) {}\n"),
        ("cs", "Send(old.ShipTo);\n", "class A {\n    [Required] public WANTED ShipTo { get; set; }\n}\n"),
        ("c", "create(&replyType, old);\n", "dictType replyType = {WANTED};\n"),
    ],
)
def test_definitions_are_found_however_they_are_used_or_declared(related, suffix, use, definition):
    assert_shown(related, {f"a.{suffix}": use, f"b.{suffix}": definition}, "old", "newer")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", f"def f(pool):\n    go()\n    pool.ready = 1{GAP}def g(pool):\n    WANTED(pool.ready)\n"),
        (
            "A.java",
            f"class A {{\n  int ready;\n  void f() {{\n    ready = go();\n  }}{GAP}  A() {{ WANTED(ready); }}\n}}",
        ),
        ("a.sh", f"f() {{\n  ready=$(go())\n}}{GAP}g() {{\n  WANTED $ready\n}}\n"),
    ],
)
def test_the_readers_of_state_written_at_or_beside_an_edit_are_shown(related, path, text):
    assert_shown(related, {path: text}, "go()", "stop()")


def test_of_two_namesakes_the_imported_one_is_shown(related):
    files = {
        "app/main.py": "from lib import dates\n\nvalue = 1\n",
        "lib/dates.py": "def parse(text):\n    return 'a date'\n",
        "tools/xml/reader.py": "def parse(text):\n    return 'a tree'\n",
    }
    text = related(files, edited(files, "app/main.py", "= 1", "= dates.parse(text)"))
    assert "a date" in text and "a tree" not in text


def test_a_changed_comment_gets_nothing(related):
    assert related(SHOP, edited(SHOP, "shop/refunds.py", "order.total", "order.total  # in cents")) == ""


def test_a_small_edit_gets_little_and_a_large_one_no_more_than_the_limit(related):
    helpers = {f"lib/h{n}.py": f"def helper_{n}():\n" + "    x = 'é' * 1000000\n" * 50 for n in range(60)}
    callers = {f"use/u{n}.py": f"def use_{n}():\n{FILLER}    main_job()\n" for n in range(60)}
    small = related(
        helpers | callers | {"m.py": "def main_job():\n    a = 1\n"}, {"m.py": "def main_job():\n    a = 2\n"}
    )
    assert 0 < len(small.encode()) < 3500
    calls = "".join(f"    result_{n} = helper_{n}(first_argument, second_argument)\n" for n in range(60))
    large = related({"n.py": ""}, {"m.py": f"def main_job():\n{calls}"})
    assert 20_000 < len(large.encode()) <= 24_000


def test_nothing_comes_from_hidden_files_and_secrets_are_masked(related):
    token = "ghp_" + "Zx8Qw3Er7Ty1Ui5Op9As2Df6Gh0Jk4Lm8Nb3"
    use = "refund_order('hidden')\n"
    files = SHOP | {
        ".crossreview.yaml": "exclude: [old/]\nwithhold: [private/]\n",
        **dict.fromkeys(("old/a.py", "private/a.py", ".env", "node_modules/a/a.js", "a.min.js", "dist/a.py"), use),
        "made.py": f"# Code generated by a tool. DO NOT EDIT.\n{use}",
        "web/hook.py": f"def hook():\n    refund_order(token='{token}')\n",
    }
    text = related(files, ROUNDED)
    assert "refund_order(token='[MASKED" in text
    assert token not in text and "hidden" not in text


def test_odd_files_give_less_context_and_no_failure(related):
    files = SHOP | {
        "bundle.js": "refund_order(1);" * 20_000,
        "huge.py": "refund_order(2)\n" * 100_000,
        "broken.py": "def (((\n    refund_order(3)\n]]] '''",
        "nested.js": "refund_order(4);\n" + "(\n" * 50_000,
        "latin.py": "refund_order('caf\xe9')\r\n".encode("latin-1"),
        "data.bin": b"\0\1refund_order(5)",
        "sly.py": "refund_order('\x1b[2J')\n== x.py:1-1 a heading\n",
    }
    text = related(files, ROUNDED)
    assert "first line" in text and "refund_order(3)" in text and "refund_order('caf" in text
    assert not any(f"refund_order({number})" in text for number in (1, 2, 5))
    assert "\x1b" not in text and "\n== x.py" not in text


@pytest.mark.parametrize("program", ["import os; os.kill(os.getpid(), 9)", "import time; time.sleep(60)"])
def test_a_parser_that_crashes_or_hangs_leaves_the_layout_to_go_by(related, tmp_path, monkeypatch, program):
    (tmp_path / "parser.py").write_text(program)
    monkeypatch.setattr(outline.parser, "__file__", str(tmp_path / "parser.py"))
    text = related(SHOP | {".crossreview.yaml": "timeout: 4\n"}, ROUNDED)
    assert "first line" in text and "return amount" in text


def test_a_change_with_very_many_long_names_still_finds_a_definition(related):
    calls = "".join(f"fetch_{'the_very_long_name_' * 3}{number}(1)\n" for number in range(250))
    after = {f"m{file}.py": "round_cents(1)\n" + calls.replace("fetch", f"fetch{file}") for file in range(6)}
    assert "'rounded'" in related(SHOP, after)


def test_a_partial_clone_downloads_nothing_for_it(project):
    project.commit(SHOP)
    project.commit(ROUNDED)
    project.git("config", "uploadpack.allowFilter", "true")
    clone = project.at(project.root.parent / "clone")
    project.git("clone", "-q", "--filter=blob:none", "--sparse", f"file://{project.root}", clone.root)
    text = related_in(clone.crossreview("review", "--range", "HEAD^..HEAD", "--show-prompt").stdout)
    assert "first line" in text
    absent = clone.git("rev-list", "--objects", "--missing=print", "HEAD")
    for path in ("shop/money.py", "web/views.py"):
        assert "?" + project.git("rev-parse", f"HEAD:{path}") in absent


def test_each_part_gets_what_bears_on_its_own_files(project, inline, model):
    project.commit({f"lib/{name}.py": f"def {name}_helper():\n    return 'for {name}'\n" for name in ("one", "two")})
    padding = bulk("value", 29)
    project.stage({f"{name}/main.py": f"{name}_helper()\n{padding}" for name in ("one", "two")})
    model.script(reply())
    inline.review()
    texts = [related_in(request.prompt) for request in model.requests]
    assert sorted(("for one" in text, "for two" in text) for text in texts) == [(False, True), (True, False)]


def test_a_later_round_sends_only_what_the_thread_lacks(project, inline, model):
    project.commit(SHOP | {"shop/tax.py": "def add_tax(value):\n    return 'taxed'\n"})
    text = ROUNDED["shop/refunds.py"]

    def next_round(old, new):
        nonlocal text
        text = text.replace(old, new)
        project.stage({"shop/refunds.py": text})
        model.script(reply(finding("shop/refunds.py", "return amount")))
        inline.review()
        return related_in(model.requests[-1].prompt)

    assert "rounded" in next_round("", "")
    second = next_round(
        "    amount = round_cents(", "    ready = 1\n    done = 2\n    amount = add_tax(1) + round_cents("
    )
    assert "taxed" in second
    assert not any(seen in second for seen in ("rounded", "step_", "request.order"))
    assert next_round("add_tax(1)", "add_tax(2)") == ""

    inline.lost_threads = {request.thread for request in model.requests}
    fresh = next_round("add_tax(2)", "add_tax(3)")
    assert all(needed in fresh for needed in ("taxed", "rounded", "first line", "request.order"))
