"""A task file, a backend that replies as a test says, and the command line in this process."""

import contextlib
import io
import json

import harness
from harness import Entry, Reply
from harness.cli.commands import app
from support import task_files

script = {}
"""For each model's target, a function from the number in a prompt to a reply or its text."""


@harness.hookimpl
def harness_backends():
    return [Entry("scripted", f"{__name__}:Scripted")]


@harness.hookimpl
def harness_counts():
    return {"grumbled": "replies that came with a complaint"}


class ScriptedOptions(harness.Options):
    chat: bool = False
    reasoning_tokens: int = 0


class Scripted(harness.Backend):
    Options = ScriptedOptions

    def identity(self):
        return {"target": self.target, **self.options.model_dump()}

    def uses_chat(self, request):
        return self.options.chat

    def generate(self, requests):
        for request in requests:
            try:
                reply = script[self.target](int(request.prompt.split()[-1]))
            except harness.UserError as error:
                error.request = request
                raise
            yield {request: reply if isinstance(reply, Reply) else Reply(reply)}


@contextlib.contextmanager
def installed():
    from support import scripted

    script.clear()
    script["right"] = lambda number: f"a{number}"
    harness.plugins().register(scripted)
    yield script
    harness.plugins().unregister(scripted)


def write_task(answers=None, more=""):
    """`task.toml`, whose row N has the id rN, and by default the answer aN."""
    answers = answers or [f"a{number}" for number in range(40)]
    rows = [(f"r{number}", number, answer) for number, answer in enumerate(answers)]
    columns = ("id", "number", "answer")
    return task_files.write_task(rows, columns=columns, prompt="Row {number}", extra=more)


def printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as stream:
        app(list(arguments), standalone_mode=False)
    return stream.getvalue()


def printed_json(*arguments):
    return [json.loads(line) for line in printed(*arguments, "--json").splitlines()]
