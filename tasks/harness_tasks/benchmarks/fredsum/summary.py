"""`fredsum_summary`: a French summary of one part of a debate."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal

from harness import Example, Explanation, Generate, Prediction, Request, Steps, Toolkit
from harness.data import files_by_stem, read_text
from harness.tasks import Piece
from harness.util import Json
from harness_tasks.benchmarks.fredsum import fitting, ranking
from harness_tasks.benchmarks.fredsum.base import FredSum, FredSumOptions, bertscore
from harness_tasks.benchmarks.fredsum.data import debate_of, metadata_of
from harness_tasks.benchmarks.fredsum.fitting import Slot
from harness_tasks.benchmarks.fredsum.transcript import Sentence, Transcript, render, render_all

SummaryExample = Example[Transcript, list[str]]

_ASK = "Résume en français, en un paragraphe, ce que chacun défend dans ce débat politique."
_MERGE = "Voici les résumés des passages successifs d'un débat. Réunis-les en un seul paragraphe."
HEADINGS = {"summary": "Débat", "chunk": "Extrait du débat", "merge": "Résumés des passages"}


class SummaryOptions(FredSumOptions):
    context: Literal["chunks", "select", "head"] = "chunks"


class Summary(FredSum[Transcript, list[str]]):
    Options = SummaryOptions
    options: SummaryOptions
    stages = tuple(HEADINGS)
    usual_instruction = _ASK
    # No reference says what the summary of a chunk should be.
    training_defaults: ClassVar[Mapping[str, Json]] = {"context": "select"}
    count_names = ("chunks", "sentences_dropped")
    input_type, gold_type = tuple[Sentence, ...], list[str]

    def examples(self) -> list[SummaryExample]:
        return [
            Example(
                part, self.debates.transcript(part), summaries, debate_of(part), metadata_of(part)
            )
            for part, summaries in self.debates.summaries().items()
        ]

    def solve(self, transcript: Transcript, toolkit: Toolkit) -> Steps[Prediction[str]]:
        slot = self._slot("summary", toolkit)
        chosen: Sequence[int]
        if slot.takes(render_all(transcript)):
            chosen = range(len(transcript))
        elif self.options.context == "chunks":
            return (yield from self._in_chunks(transcript, toolkit))
        elif self.options.context == "select":
            central = ranking.by_centrality(transcript, bertscore(toolkit))
            chosen = fitting.best_that_fit(transcript, central, slot)
        else:
            chosen = fitting.best_that_fit(transcript, range(len(transcript)), slot)
        [reply] = yield [slot.request(render(transcript, chosen))]
        dropped = len(transcript) - len(chosen)
        return Prediction(reply.text, {"truncated": dropped > 0, "sentences_dropped": dropped})

    def right_answer(self, example: SummaryExample, request: Request) -> str | None:
        return example.gold[0] if request.stage == "summary" else None

    def read_predictions(self, folder: Path) -> tuple[Mapping[str, str], list[Path]]:
        files, parts = files_by_stem(folder, ".txt"), set(self.debates.parts)
        outputs = {part: read_text(path).strip() for part, path in files.items() if part in parts}
        return outputs, [path for part, path in files.items() if part not in parts]

    def write_predictions(
        self, examples: Sequence[SummaryExample], outputs: Sequence[str]
    ) -> Mapping[str, str]:
        return {f"{e.id}.txt": f"{output}\n" for e, output in zip(examples, outputs, strict=True)}

    def explain(
        self, examples: Sequence[SummaryExample], predictions: Sequence[Prediction[str]]
    ) -> list[Explanation]:
        return [
            Explanation(
                correct=None,
                lines=[
                    ("predicted", [Piece(prediction.output)]),
                    *(("reference", [Piece(summary)]) for summary in example.gold),
                ],
            )
            for example, prediction in zip(examples, predictions, strict=True)
        ]

    def _in_chunks(self, transcript: Transcript, toolkit: Toolkit) -> Steps[Prediction[str]]:
        """Summaries of the chunks are merged, in several rounds if they do not fit at once."""
        last = self._slot("merge", toolkit)
        # Two partial summaries must fit one prompt with room to spare, or merging would never end.
        length = min(self.options.answer_tokens, last.size() // 3)
        longest_to_merge = last.size() * 2 // 5
        if length < 1:
            raise last.too_small()
        chunk, merge = (self._slot(stage, toolkit, length) for stage in ("chunk", "merge"))
        requests = [chunk.request(text) for text in fitting.chunks(transcript, chunk)]
        counts = Counter(chunks=len(requests))
        while True:
            replies = yield requests
            counts["chunks_cut_off"] += sum(reply.cut_off for reply in replies)
            summaries = [_clipped(r.text, longest_to_merge, toolkit, counts) for r in replies]
            if len(summaries) <= 2 or last.takes("\n".join(summaries)):
                [reply] = yield [last.request("\n".join(summaries))]
                # Partial summaries are kept short on purpose, so only the last one can fail.
                counts.update(cut_off=int(reply.cut_off), empty=int(not reply.text))
                return Prediction(reply.text, counts)
            requests = [merge.request(text) for text in _packed(summaries, merge)]

    def _slot(self, stage: str, toolkit: Toolkit, answer_tokens: int | None = None) -> Slot:
        instruction = _MERGE if stage == "merge" else self.instruction
        request = partial(_request, instruction, stage, answer_tokens or self.options.answer_tokens)
        return Slot(request, toolkit, self.options.transcript_tokens)


def _request(instruction: str, stage: str, max_tokens: int, text: str) -> Generate:
    heading = HEADINGS[stage]
    prompt = f"{instruction}\n\n{heading} :\n{text}\n\nRésumé :"
    return Generate(
        prompt, stage=stage, max_tokens=max_tokens, stop=(f"\n{heading} :", "\nRésumé :")
    )


def _clipped(summary: str, tokens: int, toolkit: Toolkit, counts: Counter[str]) -> str:
    """Cut a reply to its budget, since tokenising it again can give more tokens."""
    if toolkit.count_tokens(summary) <= tokens:
        return summary
    counts["truncated"] += 1
    return summary[
        : fitting.most(len(summary), lambda n: toolkit.count_tokens(summary[:n]) <= tokens)
    ]


def _packed(summaries: Sequence[str], slot: Slot) -> list[str]:
    if not summaries:
        return []
    count = max(2, fitting.most(len(summaries), lambda n: slot.takes("\n".join(summaries[:n]))))
    return ["\n".join(summaries[:count]), *_packed(summaries[count:], slot)]
