"""`nli:` and `classifier:`, for models that give a probability to each of their classes."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce
from importlib.metadata import version
from operator import and_
from typing import Any, Literal

import torch
from pydantic import PositiveInt
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

import harness
from harness import Backend, Classify, Footprint, Generate, Reply, UserError
from harness.backends import ENTAILMENT
from harness.util import Json, some_of
from harness_plugins.backends.hf import footprint, hardware, linear, weights
from harness_plugins.backends.hf.padding import batched_by_length
from harness_plugins.backends.local.checkpoint import locate
from harness_plugins.backends.local.spelling import check_spelling, encodable
from harness_plugins.backends.local.window import context_size

# Raise it with any change here that can change a reply, so that cached ones are not used.
BEHAVIOUR = 2
PASS_TOKENS = {"cpu": 2048, "cuda": 16384, "mps": 4096}
ADVICE = "Choose a model that knows this script."


class ClassifierOptions(harness.Options):
    device: str = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    context: PositiveInt | None = None
    revision: str | None = None


class ClassifierBackend(Backend):
    """A sequence classification model. It answers only `Classify` requests."""

    cache_name = "harness_plugins.hf.classifier:ClassifierBackend"
    Options = ClassifierOptions
    libraries = ("torch", "transformers", "tokenizers")

    def __init__(self, target: str, options: ClassifierOptions) -> None:
        super().__init__(target, options)
        self._checkpoint = checkpoint = locate(target, options.revision)
        with checkpoint.reading():
            config = AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=False)
            if not any("SequenceClassification" in name for name in config.architectures or ()):
                raise UserError(f"{target} was not trained to classify texts.")
            self._tokenizer = AutoTokenizer.from_pretrained(
                checkpoint.folder, trust_remote_code=False
            )
            with torch.device("meta"):
                empty = AutoModelForSequenceClassification.from_config(
                    config, trust_remote_code=False
                )
        self.classes = tuple(config.id2label[index].lower() for index in range(config.num_labels))
        self._excludes_others = config.problem_type != "multi_label_classification"
        self._parameters = parameters = empty.num_parameters()
        # RoBERTa has two positions more than it can use, and its tokenizer knows.
        limit = min(self._tokenizer.model_max_length, config.max_position_embeddings)
        self._context = context_size(target, options.context, limit)
        # Float32 where it fits, however it was saved: mDeBERTa's makers advise against float16.
        self._placement = hardware.place(
            target, lambda dtype: parameters * dtype.itemsize, None, options.device, options.dtype
        )

    @classmethod
    def footprint(cls, target: str, parameters: int | None, options: Any) -> Footprint | None:
        return footprint.of(target, parameters, options.dtype.replace("auto", "float32"))

    def identity(self) -> dict[str, Json]:
        return {
            "model": self._checkpoint.fingerprint,
            "parameters": self._parameters,
            "weight_bytes": self._placement.weight_bytes,
            "device": self._placement.device.type,
            "dtype": hardware.dtype_name_of(self._placement.dtype),
            "context": self._context,
            "behaviour": BEHAVIOUR,
            "libraries": {name: version(name) for name in self.libraries},
        }

    def generate(self, requests: Sequence[Generate]) -> Iterator[Mapping[Generate, Reply]]:
        raise UserError(f"{self.target} writes no text. It can only do tasks with labels.")

    def classify(self, requests: Sequence[Classify]) -> Iterator[Mapping[Classify, Reply]]:
        unspelt = self._unspelt_texts(requests)
        model, device = self._model, self._placement.device
        encoded = [self._encoded(request, truncation=True) for request in requests]
        lengths = [len(one["input_ids"]) for one in encoded]
        for indices in batched_by_length(range(len(requests)), lengths, PASS_TOKENS[device.type]):
            started = time.perf_counter()
            inputs = self._tokenizer.pad([encoded[at] for at in indices], return_tensors="pt")
            with torch.inference_mode():
                logits = model(**inputs.to(device)).logits.float()
            if not logits.isfinite().all():
                raise UserError(f"{self.target} gives NaN. Try --set model.dtype=float32.")
            scores = logits.log_softmax(-1) if self._excludes_others else logits.sigmoid().log()
            seconds = (time.perf_counter() - started) / len(indices)
            yield {
                requests[at]: self._reply(requests[at], row, lengths[at], seconds, unspelt)
                for at, row in zip(indices, scores.tolist(), strict=True)
            }

    def close(self) -> None:
        vars(self).pop("_model", None)
        self._placement.release_memory()

    def _unspelt_texts(self, requests: Sequence[Classify]) -> set[str]:
        """The few texts that are mostly unknown tokens. If there are many, they are refused."""
        hypotheses: defaultdict[str, set[str]] = defaultdict(set)
        for request in requests:
            hypotheses[request.prompt].update(filter(None, [request.hypothesis]))
        unspelt = check_spelling(self._tokenizer, hypotheses, self.target, ADVICE)
        # Those of labels are the same for every text.
        [(commonest, times)] = Counter(map(frozenset, hypotheses.values())).most_common(1)
        if len(commonest) > 1 and 2 * times > len(hypotheses):
            self._check_labels(sorted(commonest))
        every = sorted(set().union(*hypotheses.values()))
        return unspelt | check_spelling(self._tokenizer, every, self.target, ADVICE)

    def _check_labels(self, hypotheses: Sequence[str]) -> None:
        """Refuse a hypothesis in which the label itself is only unknown tokens."""
        tokenizer: Any = self._tokenizer
        tokens = [Counter(tokenizer.encode(encodable(text), verbose=False)) for text in hypotheses]
        shared = reduce(and_, tokens)
        for hypothesis, its in zip(hypotheses, tokens, strict=True):
            own = tokenizer.decode(list(its - shared), skip_special_tokens=True)
            if tokenizer.unk_token_id in its and not own.strip():
                raise UserError(
                    f"The tokenizer of {self.target} cannot spell the label in "
                    f"{hypothesis[:60]!r}. Word the labels otherwise, or choose another model."
                )

    def _encoded(self, request: Classify, *, truncation: bool) -> Any:
        """Tokenize a request. Truncation shortens the longer of premise and hypothesis."""
        texts = [request.prompt, *([] if request.hypothesis is None else [request.hypothesis])]
        return self._tokenizer(
            *map(encodable, texts),
            truncation=truncation,
            max_length=self._context if truncation else None,
            split_special_tokens=True,
            verbose=False,
        )

    def _reply(
        self, request: Classify, scores: list[float], tokens: int, seconds: float, unspelt: set[str]
    ) -> Reply:
        classes = dict(zip(self.classes, scores, strict=True))
        is_full = tokens == self._context
        is_cut = is_full and len(self._encoded(request, truncation=False)["input_ids"]) > tokens
        is_unspelt = not unspelt.isdisjoint([request.prompt, request.hypothesis])
        return Reply(
            max(classes, key=classes.__getitem__),
            log_probability=classes.get(ENTAILMENT),
            prompt_tokens=tokens,
            seconds=seconds,
            events=["truncated"] * is_cut + ["unspelt"] * is_unspelt,
            classes=classes,
        )

    @cached_property
    def _model(self) -> Any:
        placement = self._placement
        placement.check_free_memory(self.target)
        model = weights.from_checkpoint(
            AutoModelForSequenceClassification, self._checkpoint, dtype=placement.dtype
        )
        linear.speed_up(model.to(placement.device), rearrange=False)
        return model.eval()


class NliBackend(ClassifierBackend):
    """A classifier with a class named entailment, for zero-shot classification."""

    cache_name = "harness_plugins.hf.classifier:NliBackend"

    def __init__(self, target: str, options: ClassifierOptions) -> None:
        super().__init__(target, options)
        if ENTAILMENT not in self.classes:
            raise UserError(
                f"{target} has no class named {ENTAILMENT}, only {some_of(self.classes)}. "
                f"Name them in the id2label of its config.json, or use classifier:{target}."
            )
