"""A language model that learns in LoRA adapters, new ones or its parent's."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import peft
from trl.trainer.sft_config import SFTConfig

from harness import Job, Request, UserError
from harness.util import Json
from harness_plugins.backends.hf import adapters, weights
from harness_plugins.backends.hf.model_spec import ModelSpec
from harness_plugins.backends.hf.quantization import NF4, import_bitsandbytes, linear_layers
from harness_plugins.backends.hf.tokenizer import TOKENIZER_FILES
from harness_plugins.backends.hf.vocabulary import TransformersVocabulary
from harness_plugins.backends.local.checkpoint import Checkpoint
from harness_plugins.backends.local.tokens import Tokens
from harness_plugins.backends.local.window import ContextWindow
from harness_plugins.recipes.training.adapter_trainers import (
    CausalTrainer,
    TrainingRow,
    causal_inputs,
    seq2seq_inputs,
)
from harness_plugins.recipes.training.devices import DevicePlan, Needs
from harness_plugins.recipes.training.loop import TrainableModel
from harness_plugins.recipes.training.options import LoraOptions
from harness_plugins.recipes.training.parent import parent_of
from harness_plugins.recipes.training.trainers import Inputs, MeanLossTrainer, PlannedTrainer

EVERY_STAGE = "all"
LARGE = 30_000_000_000
FOR_LARGE_MODELS = {"learning_rate": 1e-4, "dropout": 0.05}


class AdapterModel(TrainableModel[TrainingRow]):
    def __init__(
        self, job: Job, options: LoraOptions, stages: Collection[str], *, quantize: bool
    ) -> None:
        """`stages` are those that get an adapter each. Without any, one serves every request."""
        target, self.model_options, quantized = parent_of(job)
        if self.model_options.think:
            raise UserError("The gold has no reasoning to learn from. Set model.think=false.")
        self.base, own = adapters.base_and_adapter(target, self.model_options.revision)
        self.spec = ModelSpec(self.base, None, NF4 if quantize else quantized)
        self.is_quantized = bool(quantize or quantized)
        if (saved := self.spec.quantization) and not saved.is_bitsandbytes:
            raise UserError(f"{job.model} is in {saved.name}. Train the unquantised model.")
        self.inherited = self._inherited(own)
        vocabulary = TransformersVocabulary(self.spec, is_adapted=bool(self.inherited))
        self.tokens = Tokens(vocabulary, self.model_options)
        if vocabulary.template and not self.tokens.is_chat:
            # With the adapter on it, a base model could no longer be told by its files.
            self.model_options = self.model_options.model_copy(update={"chat": False})
        context = self.spec.context(self.model_options.context)
        self.window = ContextWindow(self.base.name, context, self.tokens, 0, self.spec.is_seq2seq)
        if others := sorted(self.inherited.keys() - {EVERY_STAGE, *stages}):
            raise UserError(f"{job.model} has an adapter for {others[0]}, which is no stage here.")
        self.options = options

    def resolve_options(self, plans: Collection[str]) -> None:
        """Set the options that follow from the model's size, or from the parent's adapters."""
        changes = dict(FOR_LARGE_MODELS) if self.spec.parameters > LARGE else {}
        starts = map(adapters.settings_of, filter(None, map(self._start_of, plans)))
        if len(shapes := {(start["r"], start["lora_alpha"]) for start in starts}) > 1:
            raise UserError("The parent's adapters differ in rank or alpha. Train one at a time.")
        inherited = dict(zip(("rank", "alpha"), shapes.pop(), strict=True)) if shapes else {}
        given = self.options.model_dump(exclude_unset=True)
        for name, value in inherited.items():
            if given.get(name, value) != value:
                raise UserError(f"The parent's adapter is trained on, and has {name} {value}.")
        self.options = self.options.model_copy(update=changes | inherited | given)

    def identity(self) -> dict[str, Json]:
        return {
            "model": self.base.fingerprint,
            "adapters": {stage: adapter.fingerprint for stage, adapter in self.inherited.items()},
            "quantization": self.spec.quantization and self.spec.quantization.name,
        }

    def devices(self, longest: int) -> DevicePlan:
        spec = self.spec
        trained = self.options.rank * spec.linear_sides
        is_quantized = spec.quantization is not None
        needs = Needs(self.base.name, spec.config, spec.bytes_in, trained, longest, is_quantized)
        return DevicePlan(needs, self.model_options, self.options.batch_size)

    def arguments(self, **settings: Any) -> Any:
        prepared = {"skip_prepare_dataset": True}
        return SFTConfig(dataset_kwargs=prepared, ddp_find_unused_parameters=False, **settings)

    def trainer(self, plan: str, devices: DevicePlan, **arguments: Any) -> PlannedTrainer:
        kind = MeanLossTrainer if self.spec.is_seq2seq else CausalTrainer
        return kind(**self.trainer_arguments(plan, devices), **arguments)

    def trainer_arguments(self, plan: str, devices: DevicePlan) -> dict[str, Any]:
        import_bitsandbytes()  # Before peft does, whatever the model.
        model = weights.load(self.spec, devices.placement, sharded=devices.is_sharded)
        return {
            "model": self._with_adapter(model, self._start_of(plan)),
            "processing_class": self.spec.tokenizer,
            "save": self._save,
        }

    def training_row(self, request: Request, answer: str) -> TrainingRow:
        """Tokenize a prompt and its answer, with an end token so that the model learns to stop."""
        ends = (self.tokens.end_of_turn, self.spec.tokenizer.eos_token_id)
        if (end := next((id for id in ends if id is not None), None)) is None:
            raise UserError(f"{self.base.name} has no end token, so it cannot learn to stop.")
        prompt, ids = self.tokens.of_answer(request, answer)
        ids.append(end)
        return TrainingRow(prompt, ids)

    def inputs(self, rows: Sequence[TrainingRow]) -> Inputs:
        return seq2seq_inputs(rows) if self.spec.is_seq2seq else causal_inputs(rows)

    def collect(self, trained: Mapping[str, Path], folder: Path) -> None:
        """Copy the trained adapters to `folder`, with those of the parent that were not trained."""
        untouched = {stage: adapter.folder for stage, adapter in self.inherited.items()}
        for stage, source in {**untouched, **trained}.items():
            (folder / stage).mkdir(parents=True)
            shutil.copyfile(source / adapters.CONFIG, folder / stage / adapters.CONFIG)
            for name in (adapters.BASE, *adapters.WEIGHTS):
                if (source / name).exists():
                    shutil.copyfile(source / name, folder / stage / name)

    @property
    def location(self) -> str:
        return self.base.name if self.base.commit else str(self.base.folder.resolve())

    def _inherited(self, own: Checkpoint | None) -> dict[str, Checkpoint]:
        named = {EVERY_STAGE: self.model_options.adapter, **self.model_options.adapters}
        found = {EVERY_STAGE: own} if own else {}
        found |= {s: adapters.adapter_for(self.base, name) for s, name in named.items() if name}
        for adapter in found.values():
            if not adapters.only_calls_its_base(adapter) or adapter.has(*TOKENIZER_FILES):
                raise UserError(
                    f"{adapter.name} is more than a plain LoRA adapter. Merge it into its base "
                    "with PEFT's merge_and_unload, and train that."
                )
            adapter.fetch(*adapters.WEIGHTS)
        return found

    def _start_of(self, plan: str) -> Checkpoint | None:
        return self.inherited.get(plan) or self.inherited.get(EVERY_STAGE)

    def _with_adapter(self, model: Any, start: Checkpoint | None) -> Any:
        if start:
            settings: Any = peft.LoraConfig.from_pretrained(str(start.folder))
            settings.lora_dropout = self.options.dropout
            with start.reading():
                adapted: Any = peft.PeftModel.from_pretrained(
                    model, start.folder, config=settings, is_trainable=True
                )
        else:
            settings = peft.LoraConfig(
                task_type="SEQ_2_SEQ_LM" if self.spec.is_seq2seq else "CAUSAL_LM",
                target_modules=self._layers_to_adapt(model),
                r=self.options.rank,
                lora_alpha=self.options.alpha,
                lora_dropout=self.options.dropout,
                fan_in_fan_out=self.spec.has_transposed_weights,
            )
            adapted = peft.get_peft_model(model, settings)
        settings.base_model_name_or_path, settings.revision = self.location, self.base.commit
        return adapted

    def _layers_to_adapt(self, model: Any) -> str | list[str]:
        """All linear layers of the text model.

        A vision tower would get no gradient, for which training in several processes would wait.
        """
        if self.spec.is_seq2seq or model.config.get_text_config() is model.config:
            return "all-linear"
        of_text = set(linear_layers(model)) & set(model.get_decoder().modules())
        return [name for name, module in model.named_modules() if module in of_text]

    def _save(self, model: Any, folder: Path, gathered: Any) -> None:
        # Not the frozen copy that DPO keeps as its reference.
        model.save_pretrained(
            str(folder),
            selected_adapters=["default"],
            state_dict=gathered,
            save_embedding_layers=False,
        )
        adapters.note_base(self.base, folder)
