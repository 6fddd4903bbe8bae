import base64
import json
import random

import pytest

from crossreview_hooks.view.readable import readable

SQL = "EXEC('DELETE FROM holds WHERE id = ' + @id)\r\n"
RUSSIAN = '# Кладовщик не может оформить возврат без подписи старшего смены.\nlabel = "кладовщик"\n'
PICTURE = random.Random(1).randbytes(30_000)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SQL, "utf-16"),
        (SQL, "utf-16-be"),
        (SQL, "utf-32"),
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "koi8-r"),
        (RUSSIAN, "utf-8"),
        ("/* © 2004 José Muñoz */\n" + "int next(int x) { return x + 1; }\n" * 300, "latin-1"),
        ("// 在庫がない場合は注文を拒否する\nif (stock == 0) return;\n", "cp932"),
        ("// 库存不足时拒绝订单,并记录日志\nif (stock == 0) return;\n", "gbk"),
        ("# a NUL \0 in a comment\nimport os\n", "utf-8"),
    ],
)
def test_source_is_decoded(text, encoding):
    assert readable("source", text.encode(encoding)).decode() == text


@pytest.mark.parametrize("text", [RUSSIAN, "# café déjà vu\n", "total = '合計金額'\n"])
def test_a_stray_byte_spoils_only_itself(text):
    assert readable("source", text.encode() + b"# it\x92s\n").decode() == text + "# it\\x92s\n"


def test_two_bytes_do_not_turn_a_script_into_gibberish():
    assert b"rm -rf build" in readable("clean.sh", b"\xff\xfe\nrm -rf build \n")


def notebook(*sources):
    output = {"output_type": "display_data", "data": {"image/png": base64.b64encode(PICTURE).decode()}}
    cells = [{"cell_type": "code", "source": source, "outputs": [output]} for source in sources]
    return json.dumps({"cells": cells, "nbformat": 4}).encode()


def test_a_notebook_is_its_cells():
    cells = readable("sales.ipynb", notebook(["x = 1\n", 'print("é")'], "plot(x)\n"))
    assert cells.decode() == '# %% [code]\nx = 1\nprint("é")\n\n# %% [code]\nplot(x)\n'


def test_other_json_and_a_broken_notebook_stay_json():
    assert b'"nbformat"' in readable("package.json", notebook("x = 1"))
    assert b'"nbformat"' in readable("sales.ipynb", notebook("x = 1")[:-1])


def in_lines(form):
    return "".join(form.format(line) for line in base64.encodebytes(PICTURE).decode().split())


@pytest.mark.parametrize(
    "data",
    [
        f'src="data:image/png;base64,{base64.b64encode(PICTURE).decode()}"',
        base64.urlsafe_b64encode(PICTURE).decode(),
        base64.b64encode(PICTURE).decode().replace("/", "\\/"),
        in_lines("  {}\n"),
        in_lines('    b"{}"\r\n'),
        in_lines("  '{}' +\n"),
        "".join(f"0x{byte:02x},{chr(10) if at % 12 == 0 else ' '}" for at, byte in enumerate(PICTURE)),
        str(list(PICTURE)),
        "".join(f"\\x{byte:02x}" for byte in PICTURE),
        in_lines("{}\\n"),
        in_lines('  "{}\\n",\n'),
    ],
    ids=range(11),
)
def test_embedded_data_becomes_a_marker_and_lines_keep_their_numbers(data):
    source = f"before = 1\n{data}\nafter = 2\n".encode()
    shown = readable("logo.js", source)
    assert b"[EMBEDDED DATA" in shown
    assert len(shown.replace(b"\n", b"")) < 200
    assert shown.split(b"\n").index(b"after = 2") == source.split(b"\n").index(b"after = 2")


def test_hashes_and_small_tables_stay():
    source = f'digest = "{"ab12" * 32}"\nports = {list(range(100))}\n'.encode() * 20
    assert readable("pins.py", source) == source


@pytest.mark.parametrize(
    "source",
    [
        "".join(f'    "{PICTURE[at : at + 32].hex()}",\n' for at in range(0, 960, 32)),
        "".join(f"{PICTURE[at : at + 32].hex()}\n" for at in range(0, 960, 32)),
        f"ADMIN_IDS = {list(range(100, 900))}\n",
    ],
    ids=["quoted hashes", "bare hashes", "ids"],
)
def test_a_list_that_people_edit_is_not_embedded_data(source):
    assert readable("trusted.py", source.encode()).decode() == source
