"""One encoder for all stages, with a small head. The stage and the marks are added to its input."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from harness import UserError
from harness.data import read_json
from harness.tasks import Labels
from harness_plugins.recipes.training.tagger.rows import MARKED, PLACES, classes_of
from harness_plugins.recipes.training.trainers import IGNORED

FORMAT = 1
RECORD, WEIGHTS = "tagger.json", "model.safetensors"
HEAD_WIDTH = 256


class Network(nn.Module):
    of_stage: Tensor

    def __init__(self, encoder: Any, labels: Mapping[str, Labels]) -> None:
        super().__init__()
        self.labels = labels
        self.encoder = encoder
        if getattr(encoder, "pooler", None):
            encoder.pooler = None
        # They are half of a multilingual encoder's weights, and most of them are never read.
        words = encoder.get_input_embeddings().requires_grad_(False)
        self.stages = nn.Embedding(len(labels), words.embedding_dim)
        self.places = nn.Embedding(PLACES, words.embedding_dim)
        with torch.no_grad():
            # The encoder starts from the input that it knows, but for the marked words.
            self.stages.weight.zero_()
            self.places.weight.zero_()[MARKED].normal_(std=words.weight.std().item() / 2)
        classes = classes_of(labels)
        self.head = nn.Sequential(
            nn.Linear(3 * encoder.config.hidden_size, HEAD_WIDTH),
            nn.GELU(),
            nn.Linear(HEAD_WIDTH, len(classes)),
        )
        of_stage = torch.tensor([[stage == its for its, _ in classes] for stage in labels])
        self.register_buffer("of_stage", of_stage, persistent=False)

    @classmethod
    def load(cls, folder: Path) -> Self:
        labels = labels_in(folder)
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        encoder = AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
        network = cls(encoder, labels)
        network.load_state_dict(load_file(folder / WEIGHTS))
        return network.eval()

    def save(self, folder: Path, gathered: dict[str, Tensor] | None) -> None:
        save_file(gathered or self.state_dict(), folder / WEIGHTS, metadata={"format": "pt"})
        self.encoder.config.save_pretrained(folder)
        record = json.dumps({"format": FORMAT, "labels": self.labels})
        (folder / RECORD).write_text(record, encoding="utf-8")

    def activation_checkpointing_enable(self, **how: Any) -> None:
        self.encoder.activation_checkpointing_enable(**how)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        stages: Tensor,
        places: Tensor,
        labels: Tensor,
    ) -> dict[str, Tensor]:
        words = self.encoder.get_input_embeddings()(input_ids)
        embedded = words + self.stages(stages)[:, None] + self.places(places)
        states = self.encoder(inputs_embeds=embedded, attention_mask=attention_mask)[0]
        is_marked = (places == MARKED)[..., None]
        marked = (states * is_marked).sum(1, keepdim=True) / is_marked.sum(1, True).clamp(min=1)
        logits = self.head(torch.cat([states, marked.expand_as(states), states * marked], dim=-1))
        logits = logits.float().masked_fill(~self.of_stage[stages][:, None], -torch.inf)
        summed = nn.functional.cross_entropy(logits.transpose(1, 2), labels, reduction="sum")
        return {"loss": summed / (labels != IGNORED).sum().clamp(min=1), "logits": logits}


def labels_in(folder: Path) -> dict[str, Labels]:
    record = read_json(folder / RECORD)
    if record["format"] > FORMAT:
        raise UserError(f"{folder / RECORD} was written by a newer version of the harness.")
    return {stage: tuple(labels) for stage, labels in record["labels"].items()}
