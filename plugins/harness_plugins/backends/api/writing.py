"""Generated text. A request is sent again where its stops, budget or constraint spoilt a reply."""

from dataclasses import replace

import anyio

from harness import Generate, Reply
from harness.backends import answer_and_rest
from harness_plugins.backends.api import constraints
from harness_plugins.backends.api.constraints import Constraint, name_of
from harness_plugins.backends.api.cuts import CutCheck
from harness_plugins.backends.api.faults import KeepsFailingError, RefusedError
from harness_plugins.backends.api.options import ApiOptions
from harness_plugins.backends.api.reasoning import Reasoning
from harness_plugins.backends.api.sending import Draft, Sender

MOST_STOPS = 4


class Writer:
    """Its methods add each draft that they pay for to `spent`."""

    def __init__(self, sender: Sender, options: ApiOptions) -> None:
        self._sender = sender
        self._cuts = CutCheck(sender)
        tokens, may_open = options.reasoning_tokens, sender.software.may_open_reasoning
        self._in_chat = Reasoning(sender, tokens, may_be_unmarked=may_open)
        self._in_plain_text = Reasoning(sender, tokens, may_be_unmarked=False)
        self._stops_before_answers: set[str] = set()
        self._may_constrain = not constraints.KEYS & options.body.keys()
        self._works: dict[str, bool] = {}
        """For each constraint that was tried."""
        self._trial = anyio.Lock()

    async def write(self, request: Generate) -> Reply:
        spent: list[Draft] = []
        draft = await self._held(request, spent) or await self._whole(request, spent)
        await self._cuts.check(request, draft.prompt_tokens)
        return Reply(
            draft.raw,
            request.stop,
            cut_off=_is_cut_off(request, draft),
            prompt_tokens=sum(each.prompt_tokens for each in spent),
            reply_tokens=sum(each.reply_tokens for each in spent),
            events=list(draft.events),
            verbatim=request.verbatim,
        )

    async def _held(self, request: Generate, spent: list[Draft]) -> Draft | None:
        """Held to the request's choices. None if it has to be asked without them."""
        if not (request.choices and self._may_constrain):
            return None
        tokens = max(request.max_tokens, constraints.tokens_for(request.choices))
        request = replace(request, max_tokens=tokens)
        software, chat = self._sender.software.name, self._sender.goes_as_chat(request)
        for constraint in constraints.constraints_for(request.choices, software, chat=chat):
            name = name_of(constraint)
            # One request tries it, so that a server that refuses it does so once.
            async with self._trial:
                if name not in self._works and (
                    draft := await self._tried(request, constraint, spent)
                ):
                    return draft
            if self._works[name]:
                try:
                    return await self._constrained(request, constraint, spent)
                except RefusedError as refusal:
                    if refusal.is_about_the_body:
                        return None
                    raise
        return None

    async def _tried(
        self, request: Generate, constraint: Constraint, spent: list[Draft]
    ) -> Draft | None:
        """Finds out whether the server takes the constraint, and lets the model reason first."""
        draft = None
        try:
            if not self._reasoning(request).is_unmarked:
                draft = await self._constrained(request, constraint, spent, is_trial=True)
        except (RefusedError, KeepsFailingError) as error:
            if isinstance(error, RefusedError) and not error.is_about_the_body:
                raise
        if draft and draft.is_filtered:
            return draft
        if draft and draft.is_held and not draft.has_reasoned and await self._reasons(request):
            draft = None
        self._works[name_of(constraint)] = bool(draft and (draft.is_held or draft.ran_out))
        return draft

    async def _reasons(self, request: Generate) -> bool:
        """Whether the model would have, without a constraint. OpenAI's always let it."""
        if not self._sender.goes_as_chat(request) or self._sender.endpoint.is_openai:
            return False
        if not self._in_chat.tokens:
            await self._whole(request, [])
        return self._in_chat.tokens > 0

    async def _constrained(
        self,
        request: Generate,
        constraint: Constraint,
        spent: list[Draft],
        *,
        is_trial: bool = False,
    ) -> Draft | None:
        """With the bare choice as its answer. None if the constraint has spoilt it."""
        draft = await self._whole(request, spent, constraint, is_trial=is_trial)
        if choice := constraints.choice_in(draft.answer, request.choices, constraint):
            raw = draft.raw.rpartition(draft.answer)[0] + choice
            return replace(draft, raw=raw, ran_out=False, is_held=True)
        if draft.has_reasoned:
            # llama-server's grammar holds the reasoning to the choices, and leaves no answer.
            is_spoilt = not draft.ran_out and not draft.answer.strip()
        else:
            is_spoilt = draft.ran_out and constraints.is_unfinished_json(draft.answer)
        return None if is_spoilt and not draft.is_filtered else draft

    async def _whole(
        self,
        request: Generate,
        spent: list[Draft],
        constraint: Constraint | None = None,
        *,
        is_trial: bool = False,
    ) -> Draft:
        """With room for reasoning, and not stopped before its answer."""
        stops = () if constraint else self._stops(request)
        while True:
            tokens = self._reasoning(request).tokens
            draft = await self._sender.send(request, tokens, stops, constraint, is_trial=is_trial)
            spent.append(draft)
            if draft.is_filtered:
                return draft
            reasoning = self._reasoning(request)
            draft = await reasoning.read(request, draft, is_free=not (stops or constraint))
            self._stops_before_answers.update(_stops_before_the_answer(request, draft))
            lacks_room = draft.has_reasoned and _is_cut_off(request, draft)
            gets_room = lacks_room and reasoning.makes_room(tokens)
            if not gets_room and not _may_be_stopped_early(request, stops, draft):
                return draft
            stops = ()

    def _stops(self, request: Generate) -> tuple[str, ...]:
        """The core applies all stop strings. The server's only save tokens."""
        reasoning = self._reasoning(request)
        if reasoning.tokens or reasoning.may_be_unmarked:
            return ()
        unsafe = set() if request.verbatim else self._stops_before_answers
        return tuple(stop for stop in request.stop if stop not in unsafe)[:MOST_STOPS]

    def _reasoning(self, request: Generate) -> Reasoning:
        return self._in_chat if self._sender.goes_as_chat(request) else self._in_plain_text


def _may_be_stopped_early(request: Generate, stops: tuple[str, ...], draft: Draft) -> bool:
    """A server finds stops in reasoning and in leading white space, as the core does not."""
    if not stops or draft.ran_out or draft.answer.strip():
        return False
    return draft.has_reasoned or (not request.verbatim and any(map(str.isspace, stops)))


def _stops_before_the_answer(request: Generate, draft: Draft) -> list[str]:
    space = draft.raw.removesuffix(draft.raw.lstrip())
    return [stop for stop in request.stop if stop in space and draft.answer.strip()]


def _is_cut_off(request: Generate, draft: Draft) -> bool:
    _, from_stop_on = answer_and_rest(draft.raw, request.stop, verbatim=request.verbatim)
    return draft.ran_out and not from_stop_on
