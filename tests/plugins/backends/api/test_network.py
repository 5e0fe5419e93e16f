"""A company's proxy and certificate authority, for `api:` and for data."""

import io
import ssl
import sys
import tarfile

import pytest
import trustme

import harness
from harness import Generate, UserError
from harness.data import GitHubFiles
from harness.util import digest
from support.api import scripted
from support.servers import COMMIT, closed_port, serving, socks_proxy

# Only the test's proxy knows this name.
HOST = "models.test"


@pytest.fixture(autouse=True)
def no_settings(no_certificates, monkeypatch):
    for name in ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def tls():
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(HOST, "127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("company.pem")
    return context


def ask_a_model(origin, tls, _):
    with scripted(tls=tls) as server:
        backend = harness.open_backend(f"api:m@{origin}:{server.server_port}/v1")
        [replies] = backend.generate([Generate("ja")])
        assert replies[Generate("ja")].text == "JA"


def download(origin, tls, monkeypatch):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.addfile(tarfile.TarInfo("repo/empty.txt"))
    nothing = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
    data = GitHubFiles(
        github="owner/repo",
        commit=COMMIT,
        patterns=["*.txt"],
        digest=digest({"empty.txt": nothing}),
    )
    with serving(lambda _: (200, {}, packed.getvalue()), tls) as (address, _):
        monkeypatch.setenv("HARNESS_DATA_MIRROR", address.replace("http://127.0.0.1", origin))
        assert (data.path() / "empty.txt").is_file()


pytestmark = pytest.mark.parametrize("reach", [ask_a_model, download])


def test_through_a_socks_proxy(reach, tls, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "company.pem")
    with socks_proxy() as (address, names):
        monkeypatch.setenv("ALL_PROXY", address)
        reach(f"https://{HOST}", tls, monkeypatch)
    assert set(names) == {HOST}


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_this_machine_is_reached_without_the_proxy(reach, host, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", closed_port().replace("http", "socks5"))
    monkeypatch.setenv("HTTP_PROXY", closed_port())
    reach(f"http://{host}", None, monkeypatch)


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the system's store is no file.")
def test_an_authority_is_trusted_once_the_system_has_it(reach, tls, monkeypatch):
    with pytest.raises(UserError, match="add that to the system's, or name its file in SSL_CERT"):
        reach("https://127.0.0.1", tls, monkeypatch)
    paths = ssl.get_default_verify_paths()._replace(openssl_cafile="company.pem")
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    reach("https://127.0.0.1", tls, monkeypatch)


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(reach, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "gopher://me:geheim@127.0.0.1:1")
    with pytest.raises(UserError, match="The proxy") as raised:
        reach("http://127.0.0.1", None, monkeypatch)
    assert "geheim" not in str(raised.value)
