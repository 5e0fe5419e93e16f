"""The model that writes new words, prompts or inputs. It can differ from the one that is scored."""

import re

import harness
from harness import Options, UserError
from harness.models import ModelClient
from harness.options import Arguments


class WriterOptions(Options):
    naming_models = ("writer",)
    writer: str | None = None
    writer_options: Arguments = {}  # noqa: RUF012 (pydantic copies it)


def writer_if_any(options: WriterOptions, model: ModelClient | None) -> ModelClient | None:
    """The writer that the options name, or else the scored model if it can generate text."""
    if not options.writer:
        if options.writer_options:
            raise UserError("writer_options needs a writer. The model's own are model.NAME.")
        return model if model and not model.backend.classes else None
    settings = {f"model.{key}": value for key, value in options.writer_options.items()}
    if (writer := harness.open_model(options.writer, settings)).backend.classes:
        raise UserError(f"The writer {options.writer} is a classifier, and writes no text.")
    return writer


def writer_for(options: WriterOptions, model: ModelClient | None) -> ModelClient:
    if writer := writer_if_any(options, model):
        return writer
    raise UserError("This model writes no text. Name one that does: --set writer=smollm2-135m.")


def unquoted(text: str) -> str:
    """The text without the quotation marks that chat models like to put around it."""
    quoted = re.fullmatch(r'["“„«]([^"“”„«»]*)["”“»]', text.strip())
    return (quoted[1] if quoted else text).strip()
