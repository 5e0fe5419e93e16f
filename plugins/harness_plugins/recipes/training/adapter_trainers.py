"""Training rows and trainers for adapters. trl serves causal models, and not encoder-decoders."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from trl.trainer.sft_trainer import SFTTrainer

from harness_plugins.backends.hf.padding import padded
from harness_plugins.backends.local.tokens import Ids
from harness_plugins.recipes.training.trainers import IGNORED, Inputs, PlannedTrainer

CPU = torch.device("cpu")


@dataclass(frozen=True)
class TrainingRow:
    """The token ids of one training example. The loss covers only the answer."""

    prompt: Ids
    answer: Ids

    def __len__(self) -> int:
        return len(self.prompt) + len(self.answer)


class TrlTrainer(PlannedTrainer):
    """A mixin for trl's trainers, which must come first among a class's bases."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        # On a quantised base trl trains in bfloat16, where small updates round away.
        model: Any = self.model
        for weight in model.parameters():
            if weight.requires_grad and not self.is_fsdp_enabled:
                weight.data = weight.data.float()

    def create_model_card(self, *given: Any, **named: Any) -> None:
        pass

    def _send_telemetry(self) -> None:
        """Do nothing. trl would tell the hub what is trained, and on which hardware."""


class CausalTrainer(TrlTrainer, SFTTrainer):
    pass


def causal_inputs(rows: Sequence[TrainingRow]) -> Inputs:
    ids, mask = padded([row.prompt + row.answer for row in rows], "right", CPU)
    starts = torch.tensor([[len(row.prompt)] for row in rows])
    is_answer = mask.bool() & (torch.arange(ids.shape[1]) >= starts)
    return {"input_ids": ids, "attention_mask": mask, "labels": ids.where(is_answer, IGNORED)}


def seq2seq_inputs(rows: Sequence[TrainingRow]) -> Inputs:
    ids, mask = padded([row.prompt for row in rows], "right", CPU)
    answers, is_answer = padded([row.answer for row in rows], "right", CPU)
    labels = answers.where(is_answer.bool(), IGNORED)
    return {"input_ids": ids, "attention_mask": mask, "labels": labels}
