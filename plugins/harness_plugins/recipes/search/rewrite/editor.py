"""The editor that has a model rewrite each text."""

from collections.abc import Sequence
from contextlib import closing

from harness import Edited, Editor, Generate, Reply
from harness.models import ModelClient
from harness.util import Json
from harness_plugins.recipes.search.writer import WriterOptions, unquoted, writer_for

STAGE = "rewrite"


class RewriterOptions(WriterOptions):
    instruction: str
    adapter: str | None = None


class Rewriter(Editor):
    Options = RewriterOptions
    calls_per_text = 1

    def __init__(self, options: RewriterOptions, model: ModelClient | None) -> None:
        super().__init__(options, model)
        self._instruction = options.instruction
        writer = writer_for(options, model)
        self._writer = writer.with_options(adapter=options.adapter) if options.adapter else writer
        self.libraries = self._writer.backend.libraries

    def identity(self) -> dict[str, Json]:
        return {"writer": self._writer.backend.identity()}

    def edit(self, texts: Sequence[str]) -> list[Edited]:
        requests = {text: request_for(self._instruction, text) for text in texts}
        fitting = list(filter(self._writer.toolkit().fits, requests.values()))
        # The system behind may need the memory.
        with closing(self._writer):
            replies = dict(zip(fitting, self._writer.replies(fitting), strict=True))
        return [self._edited(text, requests[text], replies.get(requests[text])) for text in texts]

    def _edited(self, text: str, request: Generate, reply: Reply | None) -> Edited:
        if reply is None:
            return Edited(text, {"too_long_to_rewrite": 1})
        new = unquoted(reply.text)
        counts = {"empty_rewrite": not new, "rewrite_cut_off": reply.cut_off}
        return Edited(new or text, counts, {self._writer.recorded(request, reply): reply})


def request_for(instruction: str, text: str) -> Generate:
    return Generate(
        f"{instruction}\n\nText: {text}\nRewritten:",
        stage=STAGE,
        # Enough to copy the text, at three letters a token.
        max_tokens=24 + len(text) // 3,
        stop=("\nText:", "\nRewritten:"),
    )
