"""Loopback servers that stand in for GitHub, the model hub and a proxy."""

import hashlib
import json
import select
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

COMMIT = "c0ffee" + "0" * 34


def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{probe.getsockname()[1]}"


def wait_until_up(process, address):
    with httpx2.Client() as client:
        while process.poll() is None:
            with suppress(httpx2.TransportError):
                if client.get(address).is_success:
                    return
            time.sleep(0.05)
    raise AssertionError(f"{process.args[0]} did not start.")


@contextmanager
def serving(answer, tls=None):
    """Yields the address and the paths asked for. `answer(path)` gives status, headers and body."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            status, headers, body = answer(self.path.partition("?")[0])
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


@contextmanager
def socks_proxy():
    """Yields its address and the names asked for. It takes every name for this machine."""
    names = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            read, near = self.rfile.read, self.connection
            read(read(2)[1])
            near.sendall(b"\5\0")
            names.append(read(read(5)[4]).decode())
            with socket.create_connection(("127.0.0.1", int.from_bytes(read(2)))) as far:
                near.sendall(b"\5\0\0\1" + bytes(6))
                with suppress(ConnectionError):
                    while data := (ready := select.select([near, far], [], [])[0][0]).recv(65536):
                        (far if ready is near else near).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"socks5://127.0.0.1:{server.server_address[1]}", names
        finally:
            server.shutdown()


def hub_at(address):
    """The environment of a command that takes `address` for the hub."""
    return {"HF_ENDPOINT": address, "HF_HOME": "hub", "HF_HUB_CACHE": "hub", "HF_TOKEN": ""}


@contextmanager
def using_hub_at(address):
    """The same in this process, which spares importing torch again.

    It does not work for a base model's weights or for GGUF files: transformers and the hub's
    `list_repo_tree` keep the first address that they have seen.
    """
    constants = {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": "hub",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in constants.items():
            patch.setattr(f"huggingface_hub.constants.{name}", value)
        yield


def hub_with(repository, folder, gated=False):
    """An `answer` that serves one folder as a model of the hub."""
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    tags = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}

    def answer(path):
        name = path.rpartition("/")[2]
        if f"/{repository}/" not in f"{path}/":
            return 404, {"X-Error-Code": "RepoNotFound"}, b""
        if path.endswith(("/tree/main", f"/tree/{COMMIT}")):
            tree = [
                {"type": "file", "path": n, "size": len(files[n]), "oid": tags[n]} for n in files
            ]
            return 200, {}, json.dumps(tree).encode()
        if path.startswith("/api/") and "/tree/" not in path:
            return 200, {}, json.dumps({"id": repository, "sha": COMMIT}).encode()
        if gated:
            return 401, {"X-Error-Code": "GatedRepo"}, b""
        if name not in files:
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT}, b""
        return 200, {"X-Repo-Commit": COMMIT, "ETag": tags[name]}, files[name]

    return answer
