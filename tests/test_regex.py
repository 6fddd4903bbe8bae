from crossreview_hooks.regex import SPACE, WORD, Regex, escape


def test_a_pattern_that_would_backtrack_for_years_ends():
    assert Regex("(a+)+b").search("a" * 100_000) is None


def test_bytes_need_not_be_utf8():
    assert Regex(b"a.c").findall(b"a\xffc a\xc3c") == [b"a\xffc", b"a\xc3c"]


def test_a_lone_surrogate_keeps_its_place_and_is_not_replaced():
    text = "caf\udce9 = 1"
    assert Regex(r"\d").search(text).start() == 7
    assert Regex(r"\d").sub(r"\1", text) == "caf\udce9 = \\1"


def test_escaped_text_matches_only_itself():
    pattern = Regex(escape("a.b (é)"))
    assert pattern.fullmatch("a.b (é)")
    assert not pattern.fullmatch("axb (é)")


def test_the_classes_for_any_script_agree_with_pythons_string_methods():
    characters = "".join(map(chr, range(0x3100)))
    assert Regex(f"[{SPACE}]").findall(characters) == [one for one in characters if one.isspace()]
    assert Regex(f"[{WORD}]+").findall("größe_2 日本語, x²·٣") == ["größe_2", "日本語", "x²", "٣"]
