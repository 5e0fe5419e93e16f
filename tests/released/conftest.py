import importlib

import pytest

import harness
from support.samples import RELEASED


@pytest.fixture
def words(monkeypatch):
    """The tasks `nouns` and `weather`, the backend `notes` and the recipe `take_notes`."""
    monkeypatch.syspath_prepend(RELEASED)
    harness.plugins().register(plugin := importlib.import_module("words"))
    yield
    harness.plugins().unregister(plugin)
