"""The Python reference covers every public name, and agrees with the source."""

import importlib
import runpy
from types import SimpleNamespace

import pytest

from support import REPOSITORY

script = SimpleNamespace(**runpy.run_path(str(REPOSITORY / "docs/write_reference.py")))


@pytest.fixture(scope="module")
def packages():
    return script.packages(script.load())


def test_the_pages_are_current():
    written = {page.name: page.read_text("utf-8") for page in script.FOLDER.glob("*.md")}
    assert written == script.pages(), "Run `python docs/write_reference.py`."


def test_every_public_name_has_a_heading(packages):
    assert len(packages) > 10
    for package in packages:
        page = (script.FOLDER / f"{package.name}.md").read_text("utf-8")
        for name in importlib.import_module(package.path).__all__:
            assert f"\n## `{name}`\n" in page or f"\n## class `{name}`\n" in page


def test_every_public_name_and_method_has_a_docstring(packages):
    names = [one for package in packages for one in script.exported(package)]
    members = [member for one in names if one.is_class for member in script.members(one)]
    methods = [one for one in members if one.is_function or "property" in one.labels]
    assert [one.path for one in [*packages, *names, *methods] if not one.docstring] == []
