"""Requests as token ids: chat templates, start and end tokens, and where an answer begins."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from harness import REASONING_START, Generate, LogProbability, Request, UserError, read_json
from harness_plugins.hf.blueprint import Blueprint
from harness_plugins.hf.options import TransformersOptions

# Noncharacters, which Unicode keeps for a program's own use.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_QUOTED = re.compile(f"{_OPEN}(\\d+){_CLOSE}")
TEMPLATE_DATE = date(2025, 1, 1)


class Scored(NamedTuple):
    context: list[int]
    continuation: list[int]


class Tokens:
    def __init__(self, blueprint: Blueprint, options: TransformersOptions) -> None:
        self._tokenizer = tokenizer = blueprint.tokenizer
        self._is_seq2seq = blueprint.is_seq2seq
        self._think = options.think
        self.is_chat = bool(tokenizer.chat_template) if options.chat is None else options.chat
        if self.is_chat and not tokenizer.chat_template:
            raise UserError(
                f"{blueprint.base.name} has no chat template, so model.chat cannot be true."
            )
        specials = [t.content for t in tokenizer.added_tokens_decoder.values() if t.special]
        self._literals = sorted([*specials, _OPEN], key=lambda text: (-len(text), text))
        self._literal = re.compile("|".join(map(re.escape, self._literals)))
        start = tokenizer.bos_token_id
        self._start = [start] if tokenizer.encode("a")[0] == start else []
        self.end_ids = self._end_ids(blueprint)
        self.opening = self._opening()

    def render(self, request: Request) -> str:
        if not self.is_chat:
            # A token takes the space before it, so a prompt that ends in one misleads the model.
            return (
                request.plain_text().rstrip(" ")
                if isinstance(request, Generate)
                else request.plain_text()
            )
        return _QUOTED.sub(lambda found: self._literals[int(found[1])], self._chat(request))

    def of_prompt(self, request: Generate) -> list[int]:
        ids = self._encode(self._chat(request) if self.is_chat else self.render(request))
        return ids or self._stand_in_start()

    def of_scored(self, request: LogProbability) -> Scored:
        if self._is_seq2seq:
            prompt = self._chat(request) if self.is_chat else request.plain_text().rstrip()
            return Scored(self._encode(prompt), self._plain(request.continuation.lstrip()))
        if self.is_chat:
            # The template decides what stands between its header and the answer.
            answer = self._quoted(request.continuation.strip())
            whole = self._chat(request, answer)
            before = whole.removesuffix(answer)
        else:
            before = request.plain_text()
            whole = before + request.continuation
        # The answer's tokens are those it has in the whole text, wherever the space was put.
        ids, context = self._encode(whole), self._encode(before.rstrip(" "))
        shared = common_length([ids, context])
        return Scored(ids[:shared] or self._stand_in_start(), ids[shared:])

    def decode(self, ids: Sequence[int]) -> str:
        text: str = self._tokenizer.decode(ids, clean_up_tokenization_spaces=False)
        return self.opening + text

    def _chat(self, request: Request, answer: str | None = None) -> str:
        turns = [text for exchange in request.history for text in exchange] + [request.prompt]
        turns = [self._quoted(text.strip()) for text in turns]
        if answer is None:
            return self._template(turns, add_generation_prompt=True)
        return self._template([*turns, answer], continue_final_message=True)

    def _template(self, turns: Sequence[str], **how: bool) -> str:
        messages = [
            {"role": "assistant" if index % 2 else "user", "content": text}
            for index, text in enumerate(turns)
        ]
        text: str = self._tokenizer.apply_chat_template(
            messages,
            tokenize=False,
            enable_thinking=self._think,
            # Some templates write today's date, which would change the prompts every day.
            strftime_now=TEMPLATE_DATE.strftime,
            **how,
        )
        return text

    def _quoted(self, text: str) -> str:
        """Hides text that spells a control token, such as `</s>`, so that it stays text."""
        return self._literal.sub(
            lambda found: f"{_OPEN}{self._literals.index(found[0])}{_CLOSE}", text
        )

    def _encode(self, text: str) -> list[int]:
        if self._is_seq2seq and not self.is_chat:
            return list(self._tokenizer.encode(text, split_special_tokens=True, verbose=False))
        ids: list[int] = []
        for index, part in enumerate(_QUOTED.split(text) if self.is_chat else [text]):
            if index % 2:
                ids += self._plain(self._literals[int(part)])
            else:
                ids += self._plain(part, control_tokens=self.is_chat)
        return ids if ids[:1] == self._start else self._start + ids

    def _plain(self, text: str, *, control_tokens: bool = False) -> list[int]:
        ids: list[int] = self._tokenizer.encode(
            text, add_special_tokens=False, split_special_tokens=not control_tokens, verbose=False
        )
        return ids

    def _stand_in_start(self) -> list[int]:
        """An empty prompt still needs a token to predict from."""
        start = self._tokenizer.bos_token_id
        return [self._tokenizer.eos_token_id if start is None else start]

    def _end_ids(self, blueprint: Blueprint) -> set[int]:
        named: list[Any] = [
            self._tokenizer.eos_token_id,
            getattr(blueprint.config, "eos_token_id", None),
        ]
        if blueprint.base.has("generation_config.json"):
            named.append(
                read_json(blueprint.base.folder / "generation_config.json").get("eos_token_id")
            )
        if self.is_chat:
            # Many checkpoints name their end-of-turn token nowhere but in the template.
            after_answer = self._template(["?", _CLOSE]).partition(_CLOSE)[2].strip()
            first = self._plain(after_answer, control_tokens=True)[:1]
            named += [id for id in first if id in self._tokenizer.added_tokens_decoder]
        return {
            id
            for ids in named
            for id in (ids if isinstance(ids, list) else [ids])
            if id is not None
        }

    def _opening(self) -> str:
        """The start of the model's reasoning, if the template writes that for it."""
        opens = self.is_chat and self._chat(Request("?")).rstrip().endswith(REASONING_START)
        return REASONING_START if opens else ""


def common_length(rows: Sequence[Sequence[int]]) -> int:
    """How many tokens all rows begin with."""
    columns = enumerate(zip(*rows, strict=False))
    return next((at for at, column in columns if len(set(column)) > 1), min(map(len, rows)))
