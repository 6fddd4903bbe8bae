"""Flawed lines as they are first written, with no guard to give them away, in files whose names say nothing."""

import pytest

FLAWS = {
    "injection": [
        ("py", 'subprocess.run(f"convert {name}", shell=True)'),
        ("js", "db.query(`select * from t where id = ${id}`)"),
        ("go", 'exec.Command("sh", "-c", s)'),
        ("rb", 'Order.where("name = #{n}")'),
        ("php", "unserialize($blob);"),
        ("java", "new File(base, name);"),
        ("kt", "Runtime.getRuntime().exec(s)"),
        ("cs", "Path.Combine(root, name);"),
        ("rs", "Command::new(program).spawn()"),
        ("c", "system(s);"),
        ("sh", "rm -r $1"),
        ("ps1", "Invoke-Expression $a".encode("utf-16")),
        ("py", "pickle.loads(a)".encode("utf-16")),
    ],
    "auth": [
        ("py", '@app.delete("/orders/<id>")'),
        ("ts", "router.post('/orders', create)"),
        ("go", "func f(w http.ResponseWriter) {"),
        ("java", '@DeleteMapping("/{id}")'),
        ("cs", '[HttpPost("x")]'),
        ("rs", '#[get("/x")]'),
        ("php", "Route::get('x', $f);"),
        ("kt", "orders.findById(id)"),
        ("tf", 'cidr_blocks = ["0.0.0.0/0"]'),
    ],
    "secrets": [
        ("py", 'log.info("got %s", headers)'),
        ("go", 'fmt.Printf("%v", config)'),
        ("cs", '_logger.LogInformation("{U}", url);'),
        ("rs", 'println!("{}", url);'),
        ("css", "/* [MASKED:ab12] */"),
        ("js", "const k = process.env.K"),
    ],
    "input": [
        ("js", "el.innerHTML = name"),
        ("py", "return redirect(target)"),
        ("rb", "params[:n].to_i"),
        ("php", "echo $_GET['q'];"),
        ("c", "memcpy(a, b, n);"),
        ("erb", "<%= raw name %>"),
    ],
    "performance": [
        ("py", "names = [o.customer.name for o in orders]"),
        ("rb", "orders.each { |o| o.customer }"),
        ("go", "b, _ := io.ReadAll(r)"),
        ("cs", "foreach (var o in orders)"),
        ("php", "in_array($a, $all)"),
        ("twig", "{% for o in orders %}"),
        ("sql", "alter table t add c int;"),
    ],
    "error": [
        ("py", "requests.post(target)"),
        ("ts", "save().then(done)"),
        ("go", "go work()"),
        ("rs", "a.unwrap()"),
        ("java", "} catch (Exception e) {}"),
        ("sh", "cd build"),
    ],
}


@pytest.mark.parametrize("gate", FLAWS)
def test_what_code_does_selects_its_gate(staged, gate):
    files = {f"lib/m{number}.{suffix}": line for number, (suffix, line) in enumerate(FLAWS[gate])}
    assert [files[path] for path, gates in staged.each_alone(files).items() if gate not in gates] == []


def test_a_word_inside_another_word_selects_nothing(staged):
    assert set(staged.selected({"lib/m.py": "author = entry + tokenizer + terror + evaluation\n"})) == {
        "logic",
        "flow",
        "pattern",
        "test",
    }
