"""`harness questions`: a model writes a new question set from summaries."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness import Exchange, Generate, Prediction, Steps, UserError
from harness.data import files_by_stem, read_text
from harness.options import single_settings
from harness.util import write_new
from harness_tasks.benchmarks.fredsum.question_set import Question
from harness_tasks.benchmarks.fredsum.transcript import split_sentences

ASK = (
    "Écris une question à laquelle la phrase répond. Nomme l'intervenant et le sujet, "
    "pour que la question se comprenne sans la phrase."
)
ANSWER = "Réponds à cette question d'après la phrase, avec tes propres mots.\nRéponse :"
EXAMPLE = (
    Exchange(
        f"{ASK}\n\nPhrase : Anne Morel veut rouvrir la gare pour désengorger la route.\nQuestion :",
        "Pourquoi Anne Morel souhaite-t-elle la réouverture de la gare ?",
    ),
    Exchange(ANSWER, "Elle y voit un moyen de réduire la circulation routière."),
)


def command(
    model: Annotated[str, typer.Option(help="The model that writes, as for `harness run`.")],
    summaries: Annotated[Path, typer.Option(help="A folder with PART.txt for each summary.")],
    output: Annotated[Path, typer.Option(help="The JSON Lines file to write.")],
    per_summary: Annotated[int, typer.Option(min=1, help="Questions for each summary.")] = 3,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="model.KEY=VALUE", help="A model's option.")
    ] = None,
) -> None:
    """Have a model write questions for fredsum_qr from summaries."""
    if output.exists() or not output.parent.is_dir():
        raise UserError(f"{output} must be a new file in a folder that exists.")
    files = files_by_stem(summaries, ".txt")
    texts = {part: read_text(path) for part, path in files.items()}
    settings = single_settings(assignments or [])
    questions, unusable = write_questions(model, texts, per_summary, settings)
    if not questions:
        raise UserError(
            f"{model} wrote no usable question in {unusable} tries. Try a larger model."
        )
    lines = (question.model_dump() | {"written_by": model} for question in questions)
    write_new(
        output, "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode()
    )
    print(f"Wrote {len(questions)} questions to {output}, and left out {unusable} unusable ones.")


def write_questions(
    model: str, summaries: Mapping[str, str], per_summary: int, settings: Mapping[str, object]
) -> tuple[list[Question], int]:
    """Return the questions, and the number of tries that gave no question or a repeated one."""
    conversations = [
        _write_one(part, sentence)
        for part, summary in summaries.items()
        for sentence in _spread(split_sentences(summary), per_summary)
    ]
    written = (prediction.output for prediction in harness.ask(model, conversations, settings))
    distinct = {(question.part, question.question): question for question in written if question}
    return list(distinct.values()), len(conversations) - len(distinct)


def _spread(sentences: Sequence[str], count: int) -> list[str]:
    """Pick sentences evenly, but not the first, which mostly says who is debating."""
    sentences = sentences[1:] or sentences
    places = {(2 * step + 1) * len(sentences) // (2 * count) for step in range(count)}
    return [sentences[place] for place in sorted(places) if sentences]


def _write_one(part: str, sentence: str) -> Steps[Prediction[Question | None]]:
    prompt = f"Phrase : {sentence}\nQuestion :"
    [reply] = yield [Generate(prompt, EXAMPLE, stage="question", max_tokens=64, stop=("\n",))]
    if not (asked := re.match(r"[^?]*\w[^?]*\?", reply.text)):
        return Prediction(None)
    history = (*EXAMPLE, Exchange(prompt, asked[0]))
    [reply] = yield [Generate(ANSWER, history, stage="answer", max_tokens=128, stop=("\n",))]
    # A weak model asks again, or repeats the example.
    echoes = reply.text.endswith("?") or {asked[0], reply.text} & {e.answer for e in EXAMPLE}
    if reply.cut_off or not reply.text or echoes:
        return Prediction(None)
    question = Question(part=part, question=asked[0], answer=reply.text, support=(sentence,))
    return Prediction(question)
