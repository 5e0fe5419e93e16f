"""The training loop, on transformers' `Trainer`, with checkpoints, validation and resuming."""

import logging
import math
import statistics
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple

import torch
from datasets import Dataset
from transformers import PrinterCallback, TrainerCallback, TrainingArguments, set_seed

from harness import Cost, Curve, Point, UserError
from harness.util import Advance, is_main_process, progress
from harness_plugins.backends.hf import hardware, weights
from harness_plugins.backends.hf.padding import batched_by_length
from harness_plugins.recipes.training.checkpoints import CheckpointLog, checkpoint_in, quality
from harness_plugins.recipes.training.devices import DevicePlan
from harness_plugins.recipes.training.options import TrainingOptions
from harness_plugins.recipes.training.plan import Row, TrainingPlan, micro_batches
from harness_plugins.recipes.training.trainers import Inputs, PlannedTrainer

log = logging.getLogger("harness")


class TrainableModel(ABC, Generic[Row]):
    """What the loop needs of a kind of model: its trainer, and a way to collate its rows."""

    def arguments(self, **settings: Any) -> TrainingArguments:
        return TrainingArguments(**settings)

    @abstractmethod
    def trainer(self, plan: str, devices: DevicePlan, **arguments: Any) -> PlannedTrainer:
        """Load the model, and return a trainer for the plan of that name."""

    @abstractmethod
    def inputs(self, rows: Sequence[Row]) -> Inputs:
        """Collate rows into the tensors of one micro-batch."""


class Fitted(NamedTuple):
    curve: Curve
    cost: Cost
    checkpoint: Path


def fit(
    trainable: TrainableModel[Row],
    plan: TrainingPlan[Row],
    options: TrainingOptions,
    devices: DevicePlan,
    folder: Path,
) -> Fitted:
    """Train to the end of the plan, from the last checkpoint in `folder` if there is one."""
    checkpoints, steps = CheckpointLog.read(folder), len(plan.batches)
    if checkpoints.step and is_main_process():
        log.warning("%s: going on from step %d of %d.", plan.name, checkpoints.step, steps)
    if checkpoints.step < steps:
        try:
            _train(trainable, plan, options, devices, folder, checkpoints)
        except Exception as error:
            if not hardware.is_out_of_memory(error):
                raise
            raise UserError(
                f"Out of memory on rows of up to {plan.longest} tokens. Free some memory and "
                "start again, or shorten them with --set model.context=N."
            ) from error
        devices.placement.release_memory()
    curve = checkpoints.curve
    if max(curve.points, key=quality).step == 0 and is_main_process():
        log.warning("%s: no checkpoint beats the untrained model on held-out data.", plan.name)
    cost = Cost(
        seconds=checkpoints.seconds,
        steps=steps,
        tokens=plan.tokens,
        trained_parameters=checkpoints.trained_parameters,
        hardware=str(devices),
    )
    return Fitted(curve, cost, checkpoint_in(folder, curve.kept))


def _train(
    trainable: TrainableModel[Row],
    plan: TrainingPlan[Row],
    options: TrainingOptions,
    devices: DevicePlan,
    folder: Path,
    checkpoints: CheckpointLog,
) -> None:
    rows, limit = plan.rows, devices.pass_tokens
    lengths = list(map(len, rows))
    steps = micro_batches(plan.batches, lengths, limit, devices.fewest_passes, devices.processes)
    validation_rows = plan.validation_rows()
    held_out = [
        trainable.inputs([validation_rows[index] for index in indices])
        for indices in batched_by_length(
            range(len(validation_rows)), list(map(len, validation_rows)), limit
        )
    ]
    with weights.quietly():
        arguments = trainable.arguments(
            output_dir=str(folder),
            max_steps=len(steps),
            # Rounded down, since a warm-up's first step has a rate of zero.
            warmup_steps=int(options.warmup * len(steps)),
            gradient_accumulation_steps=len(steps[0]) // devices.processes,
            save_steps=plan.steps_between_checkpoints,
            **_settings(options, devices),
        )
        # Else a lone process copies the model to every GPU, at each pass.
        arguments._n_gpu = min(arguments.n_gpu, 1)
        set_seed(options.training_seed)
        trainer = trainable.trainer(
            plan.name,
            devices,
            args=arguments,
            train_dataset=Dataset.from_dict({"rows": [one for step in steps for one in step]}),
            data_collator=lambda one: trainable.inputs([rows[index] for index in one[0]["rows"]]),
        )
        trainer.remove_callback(PrinterCallback)
        checkpoints.trained_parameters = trainer.get_num_trainable_parameters()
        with progress(plan.name, len(steps), checkpoints.step) as advance:
            trainer.add_callback(
                _CheckpointCallback(trainer, held_out, checkpoints, folder, advance)
            )
            trainer.train(
                str(checkpoint_in(folder, checkpoints.step)) if checkpoints.step else None
            )
        trainer.accelerator.wait_for_everyone()


def _settings(options: TrainingOptions, devices: DevicePlan) -> dict[str, Any]:
    return {
        "learning_rate": options.learning_rate,
        "weight_decay": options.weight_decay,
        "seed": options.training_seed,
        "use_cpu": devices.is_cpu,
        "bf16": devices.precision == torch.bfloat16,
        "fp16": devices.precision == torch.float16,
        "activation_checkpointing": devices.activation_checkpointing,
        # A row of the data set is a whole pass, and the plan has fixed their order.
        "per_device_train_batch_size": 1,
        "train_sampling_strategy": "sequential",
        "remove_unused_columns": False,
        "dataloader_pin_memory": False,
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "disable_tqdm": True,
        "report_to": "none",
    }


class _CheckpointCallback(TrainerCallback):
    """Shows progress, validates each checkpoint, and stops training at a NaN or infinite loss."""

    def __init__(
        self,
        trainer: PlannedTrainer,
        held_out: Sequence[Inputs],
        checkpoints: CheckpointLog,
        folder: Path,
        advance: Advance,
    ) -> None:
        self._trainer = trainer
        self._held_out = held_out
        self._checkpoints = checkpoints
        self._folder = folder
        self._advance = advance
        self._losses: list[float] = []
        self._started = time.perf_counter() - checkpoints.seconds

    def on_train_begin(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        if not self._checkpoints.points:
            self._record(0)

    def on_log(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        if (loss := others["logs"].get("loss")) is None:
            return
        # In float16 a gradient may overflow, and that step is then skipped.
        self._check(loss if args.fp16 else loss + others["logs"]["grad_norm"], state.global_step)
        self._losses.append(loss)
        if is_main_process():
            self._advance(1, note=f"loss {statistics.fmean(self._losses[-10:]):.4f}")

    def on_save(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self._record(state.global_step)

    def _record(self, step: int) -> None:
        held_out_loss, score = self._evaluate()
        self._check(held_out_loss or 0, step)
        loss = statistics.fmean(self._losses) if self._losses else None
        self._losses.clear()
        self._checkpoints.points.append(
            Point(step=step, loss=loss, held_out_loss=held_out_loss, held_out_score=score)
        )
        self._checkpoints.seconds = time.perf_counter() - self._started
        self._trainer.accelerator.wait_for_everyone()
        if is_main_process():
            self._checkpoints.write(self._folder)

    def _evaluate(self) -> tuple[float | None, float | None]:
        """The held-out loss and F1. All processes take all rows, since FSDP runs them in step."""
        trainer: Any = self._trainer
        trainer.model.eval()
        total: Counter[str] = Counter()
        with torch.no_grad():
            for inputs in self._held_out:
                total.update(trainer.tally(trainer._prepare_inputs(dict(inputs))))
        loss = total["loss"] / total["targets"] if total["targets"] else None
        f1 = 2 * total["right"] / (total["found"] + total["wanted"]) if total["wanted"] else None
        return loss, f1

    def _check(self, number: float, step: int) -> None:
        if math.isfinite(number):
            return
        last = self._checkpoints.step
        kept = f"The last good checkpoint is {checkpoint_in(self._folder, last)}. " if last else ""
        raise UserError(
            f"The loss turned NaN or infinite at step {step}. {kept}"
            "Try a lower learning_rate, or --set model.dtype=float32."
        )
