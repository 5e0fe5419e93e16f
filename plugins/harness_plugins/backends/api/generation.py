"""Generating a reply, with a retry where stop strings, the budget or a constraint spoilt it."""

from dataclasses import replace

import anyio

from harness import Generate, Reply
from harness.backends import answer_and_rest
from harness_plugins.backends.api import constraints
from harness_plugins.backends.api.constraints import Constraint, name_of
from harness_plugins.backends.api.errors import KeepsFailingError, RefusedError
from harness_plugins.backends.api.options import ApiOptions
from harness_plugins.backends.api.reasoning import Reasoning
from harness_plugins.backends.api.sender import Response, Sender
from harness_plugins.backends.api.truncation import TruncationCheck

MOST_STOPS = 4


class TextGenerator:
    """Turns a request into a reply. Its methods append each response they pay for to `spent`."""

    def __init__(self, sender: Sender, options: ApiOptions) -> None:
        self._sender = sender
        self._truncation = TruncationCheck(sender)
        tokens, may_open = options.reasoning_tokens, sender.software.may_open_reasoning
        self._in_chat = Reasoning(sender, tokens, may_be_unmarked=may_open)
        self._in_plain_text = Reasoning(sender, tokens, may_be_unmarked=False)
        self._stops_before_answers: set[str] = set()
        self._may_constrain = not constraints.KEYS & options.body.keys()
        self._works: dict[str, bool] = {}
        """Whether the server honours each constraint that was tried, by its name."""
        self._trial = anyio.Lock()

    async def generate(self, request: Generate) -> Reply:
        spent: list[Response] = []
        response = await self._from_choices(request, spent) or await self._complete(request, spent)
        await self._truncation.check(request, response.prompt_tokens)
        return Reply(
            response.raw,
            request.stop,
            cut_off=_is_cut_off(request, response),
            prompt_tokens=sum(each.prompt_tokens for each in spent),
            reply_tokens=sum(each.reply_tokens for each in spent),
            events=list(response.events),
            verbatim=request.verbatim,
        )

    async def _from_choices(self, request: Generate, spent: list[Response]) -> Response | None:
        """Generate under a constraint to the request's choices. None if no constraint works."""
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
                    response := await self._try_constraint(request, constraint, spent)
                ):
                    return response
            if self._works[name]:
                try:
                    return await self._constrained(request, constraint, spent)
                except RefusedError as refusal:
                    if refusal.is_about_the_body:
                        return None
                    raise
        return None

    async def _try_constraint(
        self, request: Generate, constraint: Constraint, spent: list[Response]
    ) -> Response | None:
        """Finds out whether the server takes the constraint, and lets the model reason first."""
        response = None
        try:
            if not self._reasoning(request).is_unmarked:
                response = await self._constrained(request, constraint, spent, is_trial=True)
        except (RefusedError, KeepsFailingError) as error:
            if isinstance(error, RefusedError) and not error.is_about_the_body:
                raise
        if response and response.is_filtered:
            return response
        if (
            response
            and response.is_constrained
            and not response.has_reasoned
            and await self._would_reason(request)
        ):
            response = None
        self._works[name_of(constraint)] = bool(
            response and (response.is_constrained or response.ran_out)
        )
        return response

    async def _would_reason(self, request: Generate) -> bool:
        """Whether the model reasons when it has no constraint. OpenAI's constraints allow that."""
        if not self._sender.goes_as_chat(request) or self._sender.endpoint.is_openai:
            return False
        if not self._in_chat.tokens:
            await self._complete(request, [])
        return self._in_chat.tokens > 0

    async def _constrained(
        self,
        request: Generate,
        constraint: Constraint,
        spent: list[Response],
        *,
        is_trial: bool = False,
    ) -> Response | None:
        """Generate under the constraint, and unwrap the choice. None if the answer was spoilt."""
        response = await self._complete(request, spent, constraint, is_trial=is_trial)
        if choice := constraints.choice_in(response.answer, request.choices, constraint):
            raw = response.raw.rpartition(response.answer)[0] + choice
            return replace(response, raw=raw, ran_out=False, is_constrained=True)
        if response.has_reasoned:
            # llama-server's grammar holds the reasoning to the choices, and leaves no answer.
            is_spoilt = not response.ran_out and not response.answer.strip()
        else:
            is_spoilt = response.ran_out and constraints.is_unfinished_json(response.answer)
        return None if is_spoilt and not response.is_filtered else response

    async def _complete(
        self,
        request: Generate,
        spent: list[Response],
        constraint: Constraint | None = None,
        *,
        is_trial: bool = False,
    ) -> Response:
        """Generate, and retry while reasoning lacks room or a stop string precedes the answer."""
        stops = () if constraint else self._stops(request)
        while True:
            tokens = self._reasoning(request).tokens
            response = await self._sender.send(
                request, tokens, stops, constraint, is_trial=is_trial
            )
            spent.append(response)
            if response.is_filtered:
                return response
            reasoning = self._reasoning(request)
            response = await reasoning.read(request, response, is_free=not (stops or constraint))
            self._stops_before_answers.update(_stops_before_the_answer(request, response))
            lacks_room = response.has_reasoned and _is_cut_off(request, response)
            gets_room = lacks_room and reasoning.grow_budget(tokens)
            if not gets_room and not _may_be_stopped_early(request, stops, response):
                return response
            stops = ()

    def _stops(self, request: Generate) -> tuple[str, ...]:
        """The stop strings that are safe to send. They only save tokens: the core applies all."""
        reasoning = self._reasoning(request)
        if reasoning.tokens or reasoning.may_be_unmarked:
            return ()
        unsafe = set() if request.verbatim else self._stops_before_answers
        return tuple(stop for stop in request.stop if stop not in unsafe)[:MOST_STOPS]

    def _reasoning(self, request: Generate) -> Reasoning:
        return self._in_chat if self._sender.goes_as_chat(request) else self._in_plain_text


def _may_be_stopped_early(request: Generate, stops: tuple[str, ...], response: Response) -> bool:
    """Whether the server may have stopped in reasoning or white space, before the answer."""
    if not stops or response.ran_out or response.answer.strip():
        return False
    return response.has_reasoned or (not request.verbatim and any(map(str.isspace, stops)))


def _stops_before_the_answer(request: Generate, response: Response) -> list[str]:
    space = response.raw.removesuffix(response.raw.lstrip())
    return [stop for stop in request.stop if stop in space and response.answer.strip()]


def _is_cut_off(request: Generate, response: Response) -> bool:
    _, from_stop_on = answer_and_rest(response.raw, request.stop, verbatim=request.verbatim)
    return response.ran_out and not from_stop_on
