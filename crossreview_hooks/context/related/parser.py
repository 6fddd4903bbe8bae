"""Find the functions and types in source files with ast-grep. This is a program of its own, which `outline.py` runs.

The parser is native code with no time limit. Kept apart, it can hang or crash on a file without harm to the review.
It reads a JSON list of [suffix, text], and prints a line for each: a JSON list of [name, first, last, is_function].
"""

import json
import sys
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ast_grep_py import SgNode


class _Grammar(NamedTuple):
    language: str
    functions: str  # kinds of node
    types: str = ""


_JS_FUNCTIONS = (
    "function_declaration generator_function_declaration function_expression arrow_function method_definition"
)
_TS_TYPES = "class_declaration abstract_class_declaration interface_declaration type_alias_declaration enum_declaration"
_CLASSES = "class_declaration interface_declaration enum_declaration"
_C_TYPES = "struct_specifier union_specifier enum_specifier type_definition"
_GRAMMARS = {
    "py pyi": _Grammar("python", "function_definition", "class_definition"),
    "js jsx mjs cjs": _Grammar("javascript", _JS_FUNCTIONS, "class_declaration"),
    "ts mts cts": _Grammar("typescript", _JS_FUNCTIONS, _TS_TYPES),
    "tsx": _Grammar("tsx", _JS_FUNCTIONS, _TS_TYPES),
    "go": _Grammar("go", "function_declaration method_declaration func_literal", "type_spec"),
    "rb rake": _Grammar("ruby", "method singleton_method do_block", "class module"),
    "rs": _Grammar("rust", "function_item macro_definition", "struct_item enum_item trait_item type_item"),
    "c": _Grammar("c", "function_definition", _C_TYPES),
    "h cc cpp cxx hh hpp": _Grammar("cpp", "function_definition", f"{_C_TYPES} class_specifier"),
    "java": _Grammar("java", "method_declaration constructor_declaration", f"{_CLASSES} record_declaration"),
    "cs": _Grammar("csharp", "method_declaration constructor_declaration property_declaration", _CLASSES),
    "kt kts": _Grammar("kotlin", "function_declaration", "class_declaration object_declaration"),
    "swift": _Grammar("swift", "function_declaration init_declaration", "class_declaration protocol_declaration"),
    "scala": _Grammar("scala", "function_definition", "class_definition object_definition trait_definition"),
    "php": _Grammar("php", "function_definition method_declaration", f"{_CLASSES} trait_declaration"),
    "sh bash": _Grammar("bash", "function_definition"),
    "lua": _Grammar("lua", "function_declaration"),
}
GRAMMAR_OF = {suffix: grammar for suffixes, grammar in _GRAMMARS.items() for suffix in suffixes.split()}

# Where a function with no name of its own gets one: the kind of its parent, and the parent's field.
_NAMED_BY = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}


def _blocks(grammar: _Grammar, text: str) -> list[tuple[str, int, int, bool]]:
    from ast_grep_py import SgRoot  # `outline.py` reads the table above, and must not load the parser

    functions = grammar.functions.split()
    root = SgRoot(text, grammar.language).root()
    blocks = []
    for node in root.find_all(any=[{"kind": kind} for kind in functions + grammar.types.split()]):
        if node.kind().endswith("_specifier") and not node.field("body"):
            continue  # in C, `struct order *next` only uses the type
        span = node.range()
        blocks.append((_name_of(node), span.start.line + 1, span.end.line + 1, node.kind() in functions))
    return blocks


def _name_of(node: "SgNode") -> str:
    """Without its qualifiers. Empty if it has none, as a callback."""
    name = node.field("name") or _innermost_declarator(node) or _name_from_parent(node)
    if not name and node.kind().endswith("_declaration"):  # Kotlin's grammar has no fields
        name = next((child for child in node.children() if child.kind().endswith("_identifier")), None)
    if not name:
        return ""
    return name.text().replace(":", ".").rpartition(".")[2].strip("'\"#?!")


def _innermost_declarator(node: "SgNode") -> "SgNode | None":
    innermost = None
    declarator = node.field("declarator")
    while declarator:
        innermost = declarator
        declarator = declarator.field("declarator")
    return innermost


def _name_from_parent(node: "SgNode") -> "SgNode | None":
    parent = node.parent()
    if parent and parent.kind() == "arguments" and not _is_in_a_block(node):
        call = parent.parent()  # as in `save = memoize(() => …)`, outside any function
        parent = call and call.parent()
    if parent and parent.kind() in _NAMED_BY:
        return parent.field(_NAMED_BY[parent.kind()])
    return None


def _is_in_a_block(node: "SgNode") -> bool:
    return any(ancestor.kind() == "statement_block" for ancestor in node.ancestors())


if __name__ == "__main__":
    for suffix, source in json.load(sys.stdin.buffer):
        print(json.dumps(_blocks(GRAMMAR_OF[suffix], source)), flush=True)
