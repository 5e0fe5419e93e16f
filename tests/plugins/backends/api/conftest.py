import pytest

from harness_plugins.backends.api import client, endpoint


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(client, "LONGEST_WAIT", 0.01)
    monkeypatch.setattr(endpoint, "_host_of_key", {})


@pytest.fixture(autouse=True)
def no_certificates(tmp_path, monkeypatch):
    """Loading the system's certificates for each client would take half of these tests' time."""
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
