"""An encoder that learns to be a tagger."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel

from harness import Job, UserError
from harness.tasks import Labels
from harness_plugins.backends.hf import weights
from harness_plugins.backends.hf.encoders import open_encoder
from harness_plugins.backends.local.checkpoint import locate
from harness_plugins.recipes.training.devices import DevicePlan, Needs
from harness_plugins.recipes.training.loop import TrainableModel
from harness_plugins.recipes.training.parent import parent_of
from harness_plugins.recipes.training.tagger.network import Network
from harness_plugins.recipes.training.tagger.rows import Piece, Reader, inputs_of
from harness_plugins.recipes.training.trainers import (
    IGNORED,
    Inputs,
    MeanLossTrainer,
    Tally,
    targets_in,
)

# Times the encoder's. New weights have further to go, but what is added to the input must not
# drown the word embeddings.
RATES = {"encoder": 1, "stages": 4, "places": 4, "head": 20}


class TaggerModel(TrainableModel[Piece]):
    def __init__(self, job: Job, labels: Mapping[str, Labels]) -> None:
        target, self._options, quantize = parent_of(job)
        if quantize or self._options.dtype not in ("auto", "float32"):
            raise UserError("tagger trains all of an encoder's weights, and needs them in float32.")
        self.checkpoint = locate(target, self._options.revision)
        self._config, self._tokenizer = open_encoder(self.checkpoint, "The model for tagger")
        # With it, attention has no fast kernel on a CPU.
        for name in ("attention_probs_dropout_prob", "attention_dropout"):
            if hasattr(self._config, name):
                setattr(self._config, name, 0.0)
        self._labels = labels
        self.context = self._options.context
        self.reader = Reader(self._tokenizer, self._config, labels, self.context)

    def devices(self, longest: int, batch_size: int) -> DevicePlan:
        with torch.device("meta"):
            empty = AutoModel.from_config(self._config, trust_remote_code=False)
        frozen = empty.get_input_embeddings().weight.numel()
        trained = empty.num_parameters() - frozen
        needs = Needs(self.checkpoint.name, self._config, lambda _: 4 * frozen, trained, longest)
        return DevicePlan(needs, self._options, batch_size)

    def trainer(self, plan: str, devices: DevicePlan, **arguments: Any) -> MeanLossTrainer:
        devices.placement.check_free_memory(self.checkpoint.name)
        encoder = weights.from_checkpoint(
            AutoModel, self.checkpoint, unused="pooler", config=self._config, dtype=torch.float32
        )
        return _TaggerTrainer(model=Network(encoder, self._labels), save=self._save, **arguments)

    def inputs(self, rows: Sequence[Piece]) -> Inputs:
        return inputs_of(rows)

    def _save(self, network: Network, folder: Path, gathered: Any) -> None:
        network.save(folder, gathered)
        self._tokenizer.save_pretrained(folder)


class _TaggerTrainer(MeanLossTrainer):
    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        network: Any = self.model
        settings = [
            {
                "params": [
                    weight
                    for weight in getattr(network, part).parameters()
                    if weight.requires_grad and (weight.ndim > 1) == is_matrix
                ],
                "lr": self.args.learning_rate * times,
                "weight_decay": self.args.weight_decay * is_matrix,
            }
            for part, times in RATES.items()
            for is_matrix in (True, False)
        ]
        self.optimizer = self.optimizer or torch.optim.AdamW(settings, fused=True)
        return self.optimizer

    def tally(self, inputs: Inputs) -> Tally:
        """A tagger's held-out loss starts to rise while its labels still get better."""
        network: Any = self.model
        outputs, targets = network(**inputs), targets_in(inputs)
        is_word = inputs["labels"] != IGNORED
        found, wanted = outputs["logits"].argmax(-1)[is_word], inputs["labels"][is_word]
        unlabelled = network.of_stage.int().argmax(-1)
        is_found, is_wanted = (~torch.isin(some, unlabelled) for some in (found, wanted))
        return Counter(
            loss=outputs["loss"].item() * targets,
            targets=targets,
            right=int((is_found & (found == wanted)).sum()),
            found=int(is_found.sum()),
            wanted=int(is_wanted.sum()),
        )
