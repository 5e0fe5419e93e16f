"""Requests as token ids: chat templates, start and end tokens, and where an answer begins."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from harness import REASONING_START, Generate, LogProbability, Request, UserError, read_json
from harness_plugins.hf.blueprint import Blueprint
from harness_plugins.hf.options import TransformersOptions

# Some templates write today's date, which would change the prompts every day.
FIXED_DATE = "{%- macro strftime_now(format) -%}2025-01-01{%- endmacro -%}"


class Scored(NamedTuple):
    context: list[int]
    continuation: list[int]


class Tokens:
    """Text that spells a control token, such as `</s>`, is encoded as the text that it is."""

    def __init__(self, blueprint: Blueprint, options: TransformersOptions) -> None:
        self._tokenizer = tokenizer = blueprint.tokenizer
        self._is_seq2seq = blueprint.is_seq2seq
        self._think = options.think
        self.is_chat = bool(tokenizer.chat_template) if options.chat is None else options.chat
        if self.is_chat and not tokenizer.chat_template:
            raise UserError(f"model.chat is true, but {blueprint.base.name} has no chat template.")
        start = tokenizer.bos_token_id
        self._start = [start] if tokenizer.encode("a")[0] == start else []
        self.end_ids = self._end_ids(blueprint)
        # Some templates open the model's reasoning for it.
        opens = self.render(Generate("?")).rstrip().endswith(REASONING_START)
        self._opening = REASONING_START if opens else ""

    def count(self, text: str) -> int:
        return len(self._encode(text, bare=True))

    def render(self, request: Request) -> str:
        if isinstance(request, LogProbability) and request.running_text:
            return request.prompt
        if self.is_chat:
            return str(self._chat(request, tokenize=False))
        # A token takes the space before it, so a prompt that ends in one misleads the model.
        return request.plain_text().rstrip(" ")

    def of_prompt(self, request: Request) -> list[int]:
        ids = self._chat(request) if self.is_chat else self._encode(self.render(request))
        return self._started(ids) or self._stand_in_start()

    def of_scored(self, request: LogProbability) -> Scored:
        if request.running_text:
            return self._of_running_text(request.prompt, request.continuation)
        prompt = self.of_prompt(request)
        if self._is_seq2seq:
            return Scored(prompt, self._encode(request.continuation.lstrip(), bare=True))
        # The answer's tokens are those that it has in the whole text, wherever the space was put.
        if self.is_chat:
            whole = self._started(self._chat(request, answer=request.continuation))
        else:
            whole = self._started(self._encode(request.plain_text() + request.continuation))
        shared = common_length([whole, prompt])
        return Scored(whole[:shared] or self._stand_in_start(), whole[shared:])

    def decode(self, ids: Sequence[int]) -> str:
        text: str = self._tokenizer.decode(ids, clean_up_tokenization_spaces=False)
        return self._opening + text

    def _of_running_text(self, before: str, text: str) -> Scored:
        if self._is_seq2seq:
            raise UserError("An encoder-decoder model has no probability for running text.")
        context, whole = self._encode(before), self._encode(before + text)
        # A token across the cut would score bytes on the wrong side of it.
        ids = whole[len(context) :] if whole[: len(context)] == context else self._encode(text)
        if self._tokenizer.unk_token_id in ids:
            raise UserError(f"The tokenizer cannot spell the text that starts {text[:40]!r}.")
        return Scored(self._stand_in_start() + context, ids)

    def _chat(self, request: Request, answer: str | None = None, *, tokenize: bool = True) -> Any:
        turns = [text for exchange in request.history for text in exchange] + [request.prompt]
        return self._template(
            turns if answer is None else [*turns, answer],
            add_generation_prompt=answer is None,
            continue_final_message=answer is not None,
            enable_thinking=self._think and isinstance(request, Generate),
            tokenize=tokenize,
        )

    def _template(self, turns: Sequence[str], *, tokenize: bool, **how: bool) -> Any:
        messages = [
            {"role": "assistant" if index % 2 else "user", "content": text.strip()}
            for index, text in enumerate(turns)
        ]
        try:
            return self._tokenizer.apply_chat_template(
                messages,
                chat_template=FIXED_DATE + self._tokenizer.get_chat_template(),
                tokenize=tokenize,
                sanitize_control_tokens=tokenize,
                return_dict=False,
                tokenizer_kwargs={"verbose": False},
                **how,
            )
        except Exception as error:  # A template is a program, and can raise anything.
            raise UserError(
                f"The model's chat template fails ({str(error)[:200]}). "
                "--set model.chat=false prompts it with plain text."
            ) from error

    def _encode(self, text: str, *, bare: bool = False) -> list[int]:
        """Only an encoder's input takes the tokenizer's additions: one may be an end token."""
        framed = self._is_seq2seq and not bare
        ids: list[int] = self._tokenizer.encode(
            text, add_special_tokens=framed, split_special_tokens=True, verbose=False
        )
        return ids

    def _started(self, ids: list[int]) -> list[int]:
        return ids if ids[: len(self._start)] == self._start else self._start + ids

    def _stand_in_start(self) -> list[int]:
        """An empty prompt still needs a token to predict from."""
        start = self._tokenizer.bos_token_id
        return [self._tokenizer.eos_token_id if start is None else start]

    def _end_ids(self, blueprint: Blueprint) -> set[int]:
        named = [self._tokenizer.eos_token_id, getattr(blueprint.config, "eos_token_id", None)]
        if (shipped := blueprint.base.folder / "generation_config.json").is_file():
            named.append(read_json(shipped).get("eos_token_id"))
        if self.is_chat:
            # Many checkpoints name their end-of-turn token nowhere but in the template.
            after_answer = self._template(["?", "§"], tokenize=False).rpartition("§")[2].strip()
            first = self._tokenizer.encode(after_answer, add_special_tokens=False)[:1]
            named += [id for id in first if id in self._tokenizer.added_tokens_decoder]
        listed = (ids if isinstance(ids, list) else [ids] for ids in named)
        return {id for ids in listed for id in ids if id is not None}


def common_length(rows: Sequence[Sequence[int]]) -> int:
    """How many tokens all rows begin with."""
    columns = enumerate(zip(*rows, strict=False))
    return next((at for at, column in columns if len(set(column)) > 1), min(map(len, rows)))
