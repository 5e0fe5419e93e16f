"""What `--set` can change about any training."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from harness import Options

Share = Annotated[float, Field(ge=0, lt=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class TrainingOptions(Options):
    steps: Annotated[int, Field(gt=0, le=1_000_000)] | None = None
    batch_size: Annotated[int, Field(gt=0, le=4096)] = 16
    learning_rate: Positive = 2e-4
    warmup: Share = 0.03
    weight_decay: Share = 0.0
    held_out: Annotated[float, Field(ge=0, le=0.5)] = 0.05
    training_seed: Annotated[NonNegativeInt, Field(lt=2**32)] = 0


class LoraOptions(TrainingOptions):
    rank: PositiveInt = 16
    alpha: PositiveInt = 32
    dropout: Share = 0.1
