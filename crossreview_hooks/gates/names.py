"""What a file's name alone says about whether anyone needs to review it. Plain sets, as a replay reads them too."""

import re


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PROSE = "prose"
IMAGE = "image"
BINARY = "binary file"
MINIFIED = "minified"
VENDORED = "vendored"

_PROSE_SUFFIXES = _set("md markdown mdown mkd rst adoc asciidoc rdoc textile")
# Any other `.txt` may be a manifest, an allow-list or a prompt.
_PROSE_NAMES = _set("""
    readme license licence licenses unlicense copying copyright notice notices authors contributors maintainers credits
    thanks changelog changes history news release todo notes note contributing install upgrading faq patents
""")
_DOCS_FOLDERS = _set("doc docs documentation licenses changelog changelogs")
_MANIFEST_WORDS = ("requirements", "constraints", "cmakelists", "conanfile", "robots", "runtime")
# Markdown that a model obeys or a program renders.
_INSTRUCTION_WORDS = _set("agents agent claude gemini qwen skill copilot-instructions instructions prompt chatmode")
_ACTIVE_FOLDERS = _set("""
    .claude .codex .cursor .gemini .agents .windsurf .kiro .roo .continue .clinerules .junie .amazonq .opencode .augment
    .claude-plugin skills prompt prompts template templates
""")
_ACTIVE_OUTSIDE_DOCS = _set("agents commands rules instructions workflows views")

_LOCK_FILES = _set("""
    package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb deno.lock poetry.lock uv.lock
    pdm.lock pipfile.lock pixi.lock pylock.toml conda-lock.yml cargo.lock gemfile.lock composer.lock go.sum go.work.sum
    gopkg.lock glide.lock mix.lock pubspec.lock podfile.lock package.resolved cartfile.resolved packages.lock.json
    paket.lock gradle.lockfile flake.lock chart.lock conan.lock renv.lock .terraform.lock.hcl module.bazel.lock
""")
_IMAGE_SUFFIXES = _set("png jpg jpeg gif webp avif bmp ico icns tif tiff heic psd svg")
_BINARY_SUFFIXES = _set("""
    pdf woff woff2 ttf otf eot mp3 mp4 m4a mov avi mkv webm wav ogg flac zip gz tgz bz2 xz zst 7z rar jar war whl exe
    dll so dylib class pyc wasm docx xlsx pptx odt ods sqlite sqlite3 parquet
""")
_MINIFIED_ENDINGS = (".min.js", ".min.mjs", ".min.css", "-min.js", "-min.css")
_GENERATED_ENDINGS = (
    *(".js.map", ".mjs.map", ".css.map", ".ts.map", ".pb.go", ".pb.gw.go", ".pb.cc", ".pb.h"),
    *("_pb2.py", "_pb2.pyi", "_pb2_grpc.py", ".g.dart", ".freezed.dart"),
)
_PACKAGE_FOLDERS = _set("node_modules bower_components site-packages")
_ASSET_FOLDERS = _set("static public assets wwwroot")


def reason_in_name(path: str) -> str | None:
    *folders, name = path.lower().split("/")
    suffix = name.rpartition(".")[2] if "." in name else ""
    if _is_vendored(folders, name, suffix):
        return VENDORED
    if name in _LOCK_FILES:
        return "lock file"
    if suffix in _IMAGE_SUFFIXES:
        return IMAGE
    if suffix in _BINARY_SUFFIXES:
        return BINARY
    if name.endswith(_MINIFIED_ENDINGS):
        return MINIFIED
    if name.endswith(_GENERATED_ENDINGS):
        return "generated"
    return PROSE if _reads_as_prose(folders, name, suffix) and not _is_active(folders, name) else None


def is_instruction_name(name: str) -> bool:
    """AGENTS.md, CLAUDE.local.md, review.prompt.md and their like."""
    return not _INSTRUCTION_WORDS.isdisjoint(name.lower().split(".")[:-1])


def _is_vendored(folders: list[str], name: str, suffix: str) -> bool:
    """`vendor` is also a word of business, so app/vendor/ and vendor/models.py are the team's own."""
    if not _PACKAGE_FOLDERS.isdisjoint(folders):
        return True
    is_asset = suffix in ("js", "css")
    if folders[:1] in (["vendor"], ["third_party"], ["third-party"]):
        is_our_glue = name in ("build", "cmakelists.txt") or suffix in ("bazel", "bzl", "patch")
        return (len(folders) > 1 or is_asset) and not is_our_glue
    return is_asset and "vendor" in folders and not _ASSET_FOLDERS.isdisjoint(folders[: folders.index("vendor")])


def _reads_as_prose(folders: list[str], name: str, suffix: str) -> bool:
    if suffix in _PROSE_SUFFIXES:
        return True
    if suffix not in ("", "txt") or any(word in part for word in _MANIFEST_WORDS for part in (name, *folders[-1:])):
        return False
    if suffix:
        return re.split(r"[._-]", name)[0] in _PROSE_NAMES or not _DOCS_FOLDERS.isdisjoint(folders)
    # With no suffix, `install` and `release` are usually scripts.
    return (name in _PROSE_NAMES and name not in ("install", "release")) or name.startswith(("license-", "licence-"))


def _is_active(folders: list[str], name: str) -> bool:
    if is_instruction_name(name):
        return True
    if name.startswith("readme.") and not any(folder.startswith(".") for folder in folders):
        return False
    if not _ACTIVE_FOLDERS.isdisjoint(folders):
        return True
    return not _ACTIVE_OUTSIDE_DOCS.isdisjoint(folders) and _DOCS_FOLDERS.isdisjoint(folders)
