"""A scripted server that speaks OpenAI's protocol, and the real llama-server."""

import json
import shutil
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import harness
from support import missing
from support.servers import closed_port, wait_until_up

STALL, TRICKLE, HANG_UP, BREAK_OFF = "stall", "trickle", "hang up", "break off"


class Asked(NamedTuple):
    path: str
    body: dict
    key: str | None

    @property
    def prompt(self):
        return (
            self.body["messages"][-1]["content"] if "messages" in self.body else self.body["prompt"]
        )

    @property
    def words(self):
        turns = self.body.get("messages") or [{"content": self.body["prompt"]}]
        return sum(len(turn["content"].split()) for turn in turns)


def completion(asked, text, finish="stop", prompt_tokens=None, **message):
    choice = {"message": {"content": text, **message}} if "chat" in asked.path else {"text": text}
    usage = {"prompt_tokens": prompt_tokens or asked.words, "completion_tokens": 2}
    return 200, {"choices": [choice | {"finish_reason": finish}], "usage": usage}


def shouting(asked):
    return completion(asked, asked.prompt.upper())


def error(status, message, headers=None, **more):
    return status, {"error": {"message": message, **more}}, headers or {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.looks += 1
        models = [{"id": name} | self.server.listing for name in self.server.models]
        self._send(200, self.server.pages.get(self.path, {"data": models}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = Asked(self.path, body, self.headers["Authorization"])
        self.server.asked.append(asked)
        with suppress(ConnectionError):
            answer = self.server.script(asked)
            if answer == STALL:
                self.server.ended.wait()
            elif answer in (BREAK_OFF, TRICKLE):
                self._send(200, b'{"choices": [', {"Content-Length": 10**6})
                while answer == TRICKLE and not self.server.ended.wait(0.02):
                    self.wfile.write(b" ")
            elif answer != HANG_UP:
                self._send(*answer)

    def _send(self, status, content, headers=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def scripted(script=shouting, *, listing=None, pages=None, tls=None, port=0):
    """`script(asked)` gives a status, a body and perhaps headers, or one of the four faults.

    `listing` is what it tells of each model, and `pages` are its other answers to GET, by path.
    """
    with _Server(("127.0.0.1", port), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.script, server.asked, server.ended = script, [], threading.Event()
        server.models, server.looks = ["m"], 0
        server.listing, server.pages = listing or {}, pages or {}
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.model = f"api:m@{server.url}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()


def ask(script, *requests, listing=None, pages=None, **options):
    """The replies to the requests, sent one at a time, and what the server was asked."""
    with scripted(script, listing=listing, pages=pages) as server:
        settings = {f"model.{name}": value for name, value in options.items()}
        backend = harness.open_backend(server.model, settings)
        batches = [batch for request in requests for batch in backend.generate([request])]
    return *(reply for batch in batches for reply in batch.values()), server.asked


@contextmanager
def llama_server(file, *arguments, address=None):
    if not (program := shutil.which("llama-server")):
        missing("Put llama-server on the PATH. conda-forge has it, as the package llama.cpp.")
    address = address or closed_port()
    command = [program, "-m", file, "--host", "127.0.0.1", "--port", address.rpartition(":")[2]]
    command += ["--threads", "1", "--cache-type-k", "f32", "--cache-type-v", "f32", "-fa", "off"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, *arguments], **quiet) as server:
        try:
            wait_until_up(server, f"{address}/health")
            yield f"{address}/v1"
        finally:
            server.kill()
