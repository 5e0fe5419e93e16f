"""`fredsum_qr`: answer a question about a debate, from as much of it as the budget allows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, Self

from pydantic import PositiveInt

from harness import Example, Explanation, Generate, Prediction, Steps, Toolkit, UserError, unknown
from harness.options import UserPath
from harness.tasks import Piece
from harness.util import Json, some_of
from harness_tasks import credits
from harness_tasks.benchmarks.fredsum import fitting, ranking
from harness_tasks.benchmarks.fredsum.base import FredSum, FredSumOptions, bertscore
from harness_tasks.benchmarks.fredsum.data import debate_of, metadata_of
from harness_tasks.benchmarks.fredsum.evidence import Evidence
from harness_tasks.benchmarks.fredsum.question_set import Question, read_questions, shipped
from harness_tasks.benchmarks.fredsum.transcript import Sentence, render

log = logging.getLogger("harness")

INSTRUCTION = (
    "Lis ces extraits d'un débat politique, puis réponds à la question en français, "
    "en une ou deux phrases."
)


class AnsweringOptions(FredSumOptions):
    context: Literal["question", "bm25", "hybrid", "communities", "head"] = "question"
    transcript_tokens: PositiveInt = 1600
    answer_tokens: PositiveInt = 256
    questions: UserPath | None = None


@dataclass(frozen=True)
class Asked:
    id: str
    question: str
    transcript: tuple[Sentence, ...]


@dataclass(frozen=True)
class Answer:
    references: tuple[str, ...]
    evidence: tuple[int, ...]
    """The numbers of the transcript's sentences that support it."""


class Answering(FredSum[Asked, Answer]):
    Options = AnsweringOptions
    licence, credit = credits.FREDSUM_QUESTIONS
    options: AnsweringOptions
    stages = ("answer",)
    usual_instruction = INSTRUCTION
    metrics = (*FredSum.metrics, "evidence")
    count_names = ("sentences_dropped", "transcript_tokens")
    input_type, gold_type = Asked, Answer

    def examples(self) -> list[Example[Asked, Answer]]:
        return [
            Example(
                id,
                Asked(id, asked.question, self._transcripts[asked.part]),
                Answer(
                    (asked.answer,), tuple(self._evidence[asked.part].supporting(asked.support))
                ),
                debate_of(asked.part),
                metadata_of(asked.part),
            )
            for id, asked in self._questions.items()
        ]

    def for_training(self) -> Self:
        """Training uses the oracle's context by default, so that each answer is in its prompt."""
        training = super().for_training()
        has_communities = (training.debates.folder / "community").is_dir()
        if has_communities and "context" not in self.options.model_fields_set:
            training.options = training.options.model_copy(update={"context": "communities"})
        return training

    def deduplication_key(self, asked: Asked) -> Asked:
        return replace(asked, id="")

    def trained_settings(self) -> dict[str, Json]:
        kept = super().trained_settings()
        return {k: v for k, v in kept.items() if k != "context" or v in ("bm25", "hybrid", "head")}

    def select(
        self, examples: Sequence[Example[Asked, Answer]], limit: int | None = None
    ) -> Sequence[Example[Asked, Answer]]:
        if self._is_oracle:
            examples = [e for e in examples if self._evidence[self._questions[e.id].part].behind]
        return examples[:limit]

    def unranked(self) -> list[str]:
        return [*super().unranked(), "oracle"] if self._is_oracle else super().unranked()

    def solve(self, asked: Asked, toolkit: Toolkit) -> Steps[Prediction[str]]:
        budget = self.options.transcript_tokens
        slot = fitting.Slot(partial(self._request, asked.question), toolkit, budget)
        ranked = self._ranking(asked, toolkit)
        chosen = fitting.best_that_fit(asked.transcript, ranked, slot)
        context = render(asked.transcript, chosen)
        [reply] = yield [slot.request(context)]
        counts = {
            "truncated": slot.size() < budget and len(chosen) < len(ranked),
            "sentences_dropped": len(asked.transcript) - len(chosen),
            "transcript_tokens": toolkit.count_tokens(context),
        }
        return Prediction(reply.text, counts, {"sentences": chosen, "budget": slot.size()})

    def explain(
        self, examples: Sequence[Example[Asked, Answer]], predictions: Sequence[Prediction[str]]
    ) -> list[Explanation]:
        return [_explained(*pair) for pair in zip(examples, predictions, strict=True)]

    def _ranking(self, asked: Asked, toolkit: Toolkit) -> Sequence[int]:
        context, transcript = self.options.context, asked.transcript
        if context == "head":
            return range(len(transcript))
        if context == "communities":
            gold = self._questions[asked.id]
            behind = self._evidence[gold.part].behind
            return ranking.by_communities(
                behind, f"{gold.question} {gold.answer}", bertscore(toolkit)
            )
        matches = []
        if context in ("question", "hybrid"):
            matches.append(
                ranking.bertscore_matches(transcript, asked.question, bertscore(toolkit))
            )
        if context in ("bm25", "hybrid"):
            matches.append(ranking.bm25_matches(transcript, asked.question))
        return ranking.by_matches(transcript, asked.question, *matches)

    def _request(self, question: str, context: str) -> Generate:
        return Generate(
            f"{self.instruction}\n\nExtraits :\n{context}\n\nQuestion : {question}\nRéponse :",
            stage="answer",
            max_tokens=self.options.answer_tokens,
            stop=("\nQuestion :", "\nExtraits :"),
        )

    @property
    def _is_oracle(self) -> bool:
        return self.options.context == "communities"

    @cached_property
    def _questions(self) -> dict[str, Question]:
        if self.options.data and not self.options.questions:
            raise UserError("Your own debates need questions: add --set questions=FILE.")
        path = self.options.questions or shipped(self.split)
        questions, parts = read_questions(path), set(self.debates.parts)
        if others := sorted({question.part for question in questions.values()} - parts):
            if not any(question.part in parts for question in questions.values()):
                raise UserError(f"{path}: {unknown(f'{self.split} part', others[0], parts)}")
            log.warning("Ignored the questions on parts outside the split: %s.", some_of(others))
        return {id: question for id, question in questions.items() if question.part in parts}

    @cached_property
    def _transcripts(self) -> dict[str, tuple[Sentence, ...]]:
        return {part: self.debates.transcript(part) for part in self.debates.parts}

    @cached_property
    def _evidence(self) -> dict[str, Evidence]:
        return {
            part: Evidence(transcript, self.debates.communities(part))
            for part, transcript in self._transcripts.items()
        }


def _explained(example: Example[Asked, Answer], prediction: Prediction[str]) -> Explanation:
    lines = [
        ("question", [Piece(example.input.question)]),
        ("reference", [Piece(example.gold.references[0])]),
        ("predicted", [Piece(prediction.output)]),
    ]
    if (chosen := prediction.details.get("sentences")) is not None and example.gold.evidence:
        evidence = [
            Piece(
                example.input.transcript[index].text,
                "in the prompt" if index in chosen else "missed",
            )
            for index in example.gold.evidence
        ]
        lines.append(("evidence", evidence))
    context = [("selected context", render(example.input.transcript, chosen))] if chosen else []
    return Explanation(None, lines, context)
