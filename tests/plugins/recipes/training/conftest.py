import pytest

from harness_plugins.recipes.training import devices


@pytest.fixture
def one_pass(monkeypatch):
    """A tiny model pays for each pass, and test_lora.py shows that their number changes nothing."""
    monkeypatch.setitem(devices.FEWEST_PASSES, "cpu", 1)
