"""Write docs/reference/python from the source. Run this after changing a public name."""

import re
from collections.abc import Iterator
from pathlib import Path

import griffe

DOCS = Path(__file__).parent
FOLDER = DOCS / "reference/python"
WIDTH = 100
NOTICE = "<!-- docs/write_reference.py writes this page from the docstrings. Edit those. -->"

INTRODUCTION = """\
These pages describe every public name. The [command line](../command-line.md#python) shows the
commands as functions, and [Plugins](../../how-to/plugins.md) shows how to extend the classes.

Import a name from `harness` or from its package, as in `from harness.tasks import Trainable`. The
modules within a package are private, and can change without notice."""


def load() -> griffe.Module:
    """Read the source of `harness`, without importing it."""
    root = griffe.load("harness", search_paths=[DOCS.parent / "harness"])
    assert isinstance(root, griffe.Module)
    return root


def packages(root: griffe.Module) -> list[griffe.Module]:
    """Return the packages and modules of `harness` that have an `__all__`."""
    modules = [one for one in root.members.values() if isinstance(one, griffe.Module)]
    return sorted((module for module in modules if module.exports), key=lambda one: one.name)


def exported(module: griffe.Module) -> list[griffe.Object]:
    """Return what a module's `__all__` names, in alphabetical order."""
    found = (module[name] for name in sorted(map(str, module.exports or ()), key=str.lower))
    return [one.final_target if one.is_alias else one for one in found]


def members(cls: griffe.Object) -> list[griffe.Object]:
    """Return a class's public attributes and methods, with those of its private base classes."""
    return [
        member.final_target if member.is_alias else member
        for name, member in cls.all_members.items()
        if not name.startswith("_") and name != "model_config"
        if not member.inherited or member.final_target.parent.name.startswith("_")
    ]


def pages() -> dict[str, str]:
    """Return the text of each page, by its file's name."""
    root = load()
    parts = {f"{package.name}.md": _page(package, root) for package in packages(root)}
    parts["README.md"] = _index(root)
    return {name: "\n\n".join(filter(None, [NOTICE, *part])) + "\n" for name, part in parts.items()}


def _index(root: griffe.Module) -> Iterator[str]:
    yield from ("# Python reference", INTRODUCTION)
    yield _table("package", {f"[`{p.path}`]({p.name}.md)": _summary(p) for p in packages(root)})
    yield "## The names in `harness`"
    homes = {one.path: package for package in packages(root) for one in exported(package)}
    links = {
        f"[`{one.name}`]({homes[one.path].name}.md#{_anchor(one)})": _summary(one)
        for one in exported(root)
    }
    yield _table("name", links)
    yield "`harness.list` is [`list_entries`](analysis.md#list_entries)."


def _page(package: griffe.Module, root: griffe.Module) -> Iterator[str]:
    yield from (f"# `{package.path}`", _docstring(package))
    yield "[All packages](README.md). A name with a star can also be imported from `harness`."
    yield ",\n".join(
        f"[`{one.name}`](#{_anchor(one)})" + "\\*" * (one.name in (root.exports or ()))
        for one in exported(package)
    )
    for one in exported(package):
        yield from (f"## {_title(one)}", _code(_declaration(one)), _docstring(one))
        if isinstance(one, griffe.Class):
            yield from _body(one)


def _body(cls: griffe.Class) -> Iterator[str]:
    attributes = {
        f"`{_declaration(one)}`": " ".join(_docstring(one).split())
        for one in members(cls)
        if isinstance(one, griffe.Attribute) and (one.docstring or not _is_set_by_init(one))
    }
    if attributes:
        yield _table("attribute", attributes)
    for one in members(cls):
        if isinstance(one, griffe.Function):
            yield from (f"### `{cls.name}.{one.name}`", _code(_declaration(one)), _docstring(one))


def _declaration(one: griffe.Object) -> str:
    if isinstance(one, griffe.Class):
        bases = ", ".join(base for base in map(str, one.bases) if not base.startswith("_"))
        line = f"class {one.name}({bases})" if bases else f"class {one.name}"
        # A data class has its fields in the table of attributes.
        init = one.members.get("__init__")
        return f"{line}:\n    {_signature(init, '    ')}" if init and init.lineno else line
    if isinstance(one, griffe.Function):
        marks = sorted(one.labels & {"abstractmethod", "classmethod", "staticmethod"})
        return "".join(f"@{mark}\n" for mark in marks) + _signature(one)
    assert isinstance(one, griffe.Attribute)
    is_fixed = one.value is not None and not _is_set_by_init(one)
    value = (f" = {one.value}" if len(str(one.value)) < WIDTH else " = ...") if is_fixed else ""
    return one.name + (f": {one.annotation}" if one.annotation else "") + value


def _is_set_by_init(attribute: griffe.Object) -> bool:
    init = attribute.parent.members.get("__init__")
    return bool(init and init.lineno and init.lineno <= attribute.lineno <= init.endlineno)


def _signature(function: griffe.Function, indent: str = "") -> str:
    """Return the source from `def` to the colon, with its own line breaks."""
    signature = re.search(r"(?ms)^def .*?\)( -> [^:]+)?(?=:)", function.source)
    assert signature
    return signature[0].replace("\n", f"\n{indent}")


def _title(one: griffe.Object) -> str:
    """Return a heading. The word `class` keeps the anchors of `Study` and `study` apart."""
    return f"class `{one.name}`" if one.is_class else f"`{one.name}`"


def _anchor(one: griffe.Object) -> str:
    return _title(one).replace("`", "").replace(" ", "-").lower()


def _docstring(one: griffe.Object) -> str:
    return one.docstring.value if one.docstring else ""


def _summary(one: griffe.Object) -> str:
    return _docstring(one).partition("\n")[0]


def _code(text: str) -> str:
    return f"```py\n{text}\n```"


def _table(heading: str, rows: dict[str, str]) -> str:
    cells = [(heading, "description"), ("---", "---"), *rows.items()]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in cells
    )


if __name__ == "__main__":
    for old in FOLDER.glob("*.md"):
        old.unlink()
    for name, text in pages().items():
        (FOLDER / name).write_text(text, "utf-8")
