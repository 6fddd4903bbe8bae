"""What a file's name, or the start of its content, says about whether anyone needs to review it."""

import codecs
from enum import StrEnum

from crossreview_hooks.change.lfs import LFS_POINTER
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.regex import Regex
from crossreview_hooks.text import word_set

HEAD_BYTES = 8000  # as much as git reads to tell binary from text


class Skip(StrEnum):
    """Why a file is not sent to a reviewer. Each value is the reason as reports give it."""

    WITHHELD = "withheld by the settings"
    CREDENTIALS = "withheld: credential file"
    RENAMED_FROM_WITHHELD = "withheld: renamed from a withheld file"
    EXCLUDED = "excluded by the settings"
    OUTSIDE_PATHS = "outside the ctx's paths"
    OUTSIDE_GIVEN_PATHS = "outside the paths that were given"
    GATES_OFF = "its gates are switched off"
    PROSE = "prose"
    CTX_FILE = "ctx file"
    PLAN_LOG = "plan log"
    DISMISSALS = "shared dismissals, which the report lists"
    LOCK_FILE = "lock file"
    IMAGE = "image"
    BINARY = "binary file"
    VENDORED = "vendored"
    GENERATED = "generated"
    MINIFIED = "minified"
    VENDORED_BY_ATTRIBUTE = "vendored (.gitattributes)"
    GENERATED_BY_ATTRIBUTE = "generated (.gitattributes)"
    HUGE_DELETION = "deleted, and over `max_file_kb`"
    NOTEBOOK_OUTPUT = "only the notebook's outputs or metadata changed"
    LFS = "its content is behind a Git LFS pointer"
    SUBMODULE = "submodule: its commits are not in this repository"

    @property
    def is_withheld(self) -> bool:
        return self in (Skip.WITHHELD, Skip.CREDENTIALS, Skip.RENAMED_FROM_WITHHELD)

    @property
    def is_outside_paths(self) -> bool:
        return self in (Skip.OUTSIDE_PATHS, Skip.OUTSIDE_GIVEN_PATHS)

    @property
    def is_bookkeeping(self) -> bool:
        """Whether crossreview's own commands write such a file, so that it is no part of the work."""
        return self in (Skip.PLAN_LOG, Skip.CTX_FILE, Skip.DISMISSALS)

    @property
    def may_hold_a_fix(self) -> bool:
        """Whether such a file can still change how the program behaves."""
        return self in _PART_OF_THE_PROGRAM


_PART_OF_THE_PROGRAM = (
    *(Skip.EXCLUDED, Skip.LOCK_FILE, Skip.VENDORED, Skip.GENERATED, Skip.MINIFIED),
    *(Skip.VENDORED_BY_ATTRIBUTE, Skip.GENERATED_BY_ATTRIBUTE, Skip.LFS, Skip.SUBMODULE),
)


_PROSE_SUFFIXES = word_set("md markdown mdown mkd rst adoc asciidoc rdoc textile")
# Any other `.txt` may be a manifest, an allow-list or a prompt.
_PROSE_NAMES = word_set("""
    readme license licence licenses unlicense copying copyright notice notices authors contributors maintainers credits
    thanks changelog changes history news release todo notes note contributing install upgrading faq patents
""")
_DOCS_FOLDERS = word_set("doc docs documentation licenses changelog changelogs")
_SCRIPT_FOLDERS = word_set("bin sbin script scripts tools hack libexec")
_MANIFEST_WORDS = ("requirements", "constraints", "cmakelists", "conanfile", "robots", "runtime")
# Markdown that a model obeys or a program renders.
_INSTRUCTION_WORDS = word_set("agents agent claude gemini qwen skill copilot-instructions instructions prompt chatmode")
_ACTIVE_FOLDERS = word_set("""
    .claude .codex .cursor .gemini .agents .windsurf .kiro .roo .continue .clinerules .junie .amazonq .opencode .augment
    .claude-plugin skills prompt prompts template templates
""")
_ACTIVE_OUTSIDE_DOCS = word_set("agents commands rules instructions workflows views")
_LOCK_FILES = word_set("""
    package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb deno.lock poetry.lock uv.lock
    pdm.lock pipfile.lock pixi.lock pylock.toml conda-lock.yml cargo.lock gemfile.lock composer.lock go.sum go.work.sum
    gopkg.lock glide.lock mix.lock pubspec.lock podfile.lock package.resolved cartfile.resolved packages.lock.json
    paket.lock gradle.lockfile flake.lock chart.lock conan.lock renv.lock .terraform.lock.hcl module.bazel.lock
""")
_IMAGE_SUFFIXES = word_set("png jpg jpeg gif webp avif bmp ico icns tif tiff heic psd svg")
_BINARY_SUFFIXES = word_set("""
    pdf woff woff2 ttf otf eot mp3 mp4 m4a mov avi mkv webm wav ogg flac zip gz tgz bz2 xz zst 7z rar jar war whl exe
    dll so dylib class pyc wasm docx xlsx pptx odt ods sqlite sqlite3 parquet
""")
_MINIFIED_ENDINGS = (".min.js", ".min.mjs", ".min.css", "-min.js", "-min.css")
_GENERATED_ENDINGS = (
    *(".js.map", ".mjs.map", ".cjs.map", ".css.map", ".ts.map", ".pb.go", ".pb.gw.go", ".pb.cc", ".pb.h"),
    *("_pb2.py", "_pb2.pyi", "_pb2_grpc.py", ".g.dart", ".freezed.dart"),
)
_PACKAGE_FOLDERS = word_set("node_modules bower_components site-packages")

_CONTROLS = bytes([*range(1, 8), *range(14, 27), *range(28, 32), 127])
_TEXT_OPENINGS = (b"#!", b"<?", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_COMMENT_OPENINGS = (b"//", b"/*", b"*", b"#", b"--", b"<!--", b";", b"<?", b'"""')
# The comment must speak of this file: a generator's own header also says "generated" and "do not edit".
_GENERATED_MARKER = Regex(
    rb"(?i)\W*(?:@generated\b|auto-generated ?/?>"
    rb"|(?:code |file )?(?:auto-?|automatically )?generated (?:by|from|with|file\b|code\b).*do not (?:edit|modify)"
    rb"|do not (?:edit|modify)(?: this file| by hand| manually)?[.!:;, -]+(?:auto-?)?generated (?:by|from|with)"
    rb"|this (?:file|code) (?:is|was|has been) (?:(?:auto-?|automatically )@?generated|generated\b.*do not edit))"
)
_ACTIVE_SVG = Regex(rb"(?i)[<:](?:script|foreignObject|iframe)|<!ENTITY|[\s\"'/]on[a-z]{3,}\s*=|javascript:|&#|\x00")
_LONGEST_WRITTEN_LINE = 300


def reason_in_name(path: str) -> Skip | None:
    *folders, name = path.lower().split("/")
    suffix = name.rpartition(".")[2] if "." in name else ""
    if not _PACKAGE_FOLDERS.isdisjoint(folders):
        return Skip.VENDORED
    if name in _LOCK_FILES:
        return Skip.LOCK_FILE
    if suffix in _IMAGE_SUFFIXES:
        return Skip.IMAGE
    if suffix in _BINARY_SUFFIXES:
        return Skip.BINARY
    if name.endswith(_MINIFIED_ENDINGS):
        return Skip.MINIFIED
    if name.endswith(_GENERATED_ENDINGS):
        return Skip.GENERATED
    if _reads_as_prose(folders, name, suffix) and not _is_active(folders, name):
        return Skip.PROSE
    return None


def is_instruction_name(name: str) -> bool:
    """AGENTS.md, CLAUDE.local.md, review.prompt.md and their like."""
    return not _INSTRUCTION_WORDS.isdisjoint(name.lower().split(".")[:-1])


def reason_in_content(path: str, head: bytes) -> Skip | None:
    """`head` is the file's first HEAD_BYTES."""
    if b"\0" in head:
        if is_binary(path, head):
            return Skip.BINARY
        return None
    if LFS_POINTER.fullmatch(head):
        return Skip.LFS
    if _has_generated_marker(head):
        is_obeyed = kinds_of(path) & {"instructions", "deploy", "dependencies"}
        if is_obeyed:
            return None
        return Skip.GENERATED
    whole_lines = head if len(head) < HEAD_BYTES else head.rpartition(b"\n")[0]
    if path.lower().endswith((".js", ".mjs", ".css")) and len(head) > 2000 and is_minified(whole_lines):
        return Skip.MINIFIED
    return None


def is_binary(path: str, head: bytes) -> bool:
    """A NUL is not enough: one in a comment would hide a source file, and UTF-16 is full of them."""
    if b"\0" not in head or head.startswith(_TEXT_OPENINGS):
        return False
    if path.lower().endswith((".bin", ".dat", ".db")):
        return True
    if kinds_of(path.rpartition("/")[2]) != {"unknown"}:
        return False
    rest = head.replace(b"\0", b"")
    controls = len(rest) - len(rest.translate(None, _CONTROLS))
    return controls * 50 >= len(rest)


def is_minified(data: bytes) -> bool:
    """Long lines and comments alone. One short line of code may be someone's work."""
    return not _short_lines_of_code(data)


def is_laid_out_by_hand(head: bytes) -> bool:
    """Whether a file that is named as minified, such as `find-min.js`, is indented like anyone's source."""
    return any(line[:1].isspace() for line in _short_lines_of_code(head))


def is_plain_svg(data: bytes) -> bool:
    """A browser runs the scripts in an SVG."""
    return not _ACTIVE_SVG.search(data)


def _reads_as_prose(folders: list[str], name: str, suffix: str) -> bool:
    if suffix in _PROSE_SUFFIXES:
        return True
    if any(word in part for word in _MANIFEST_WORDS for part in (name, *folders[-1:])):
        return False
    if suffix == "txt":
        first_word = name.replace("_", ".").replace("-", ".").partition(".")[0]
        return first_word in _PROSE_NAMES or not _DOCS_FOLDERS.isdisjoint(folders)
    # With no suffix, `install` and `release` are usually scripts.
    if suffix or name in ("install", "release") or not _SCRIPT_FOLDERS.isdisjoint(folders[-1:]):
        return False
    return name in _PROSE_NAMES or name.startswith(("license-", "licence-"))


def _is_active(folders: list[str], name: str) -> bool:
    if is_instruction_name(name):
        return True
    if name.startswith("readme.") and not any(folder.startswith(".") for folder in folders):
        return False
    if not _ACTIVE_FOLDERS.isdisjoint(folders):
        return True
    return not _ACTIVE_OUTSIDE_DOCS.isdisjoint(folders) and _DOCS_FOLDERS.isdisjoint(folders)


def _short_lines_of_code(data: bytes) -> list[bytes]:
    lines = []
    for line in data.split(b"\n"):
        code = line.strip()
        if 0 < len(code) <= _LONGEST_WRITTEN_LINE and not code.startswith((b"//", b"/*", b"*")):
            lines.append(line)
    return lines


def _has_generated_marker(head: bytes) -> bool:
    """Only the opening comments count: further down, a generator holds the marker that it writes."""
    for line in head.removeprefix(codecs.BOM_UTF8).splitlines()[:40]:
        line = line.strip()
        if not line:
            continue
        if not line.startswith(_COMMENT_OPENINGS):
            return False
        if _GENERATED_MARKER.match(line[:400]):
            return True
    return False
