"""Tiny random models of real architectures."""

import json
from functools import cache

import sentencepiece
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from harness_tasks.benchmarks.germeval import data
from harness_tasks.benchmarks.germeval.wording import WORDINGS

CHAT = (
    "{{ bos_token }}{% for m in messages %}<{{ m.role }}>\n{{ m.content }}<end>\n{% endfor %}"
    "{% if add_generation_prompt %}<assistant>\n{% endif %}"
)
_COMMON = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
_LLAMA = _COMMON | {"intermediate_size": 64, "num_key_value_heads": 2}
ARCHITECTURES = {
    "llama": _LLAMA | {"max_position_embeddings": 4096},
    "mistral": _LLAMA | {"sliding_window": 8},
    "falcon": _COMMON,
    "gpt2": _COMMON | {"n_positions": 256, "tie_word_embeddings": False},
    "bloom": _COMMON | {"tie_word_embeddings": False},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "tie_word_embeddings": False},
    "t5": _COMMON
    | {
        "d_kv": 8,
        "num_decoder_layers": 2,
        "d_ff": 64,
        "decoder_start_token_id": 0,
        "initializer_factor": 2.0,
    },
}


def texts():
    speeches = [
        " ".join(e.input.tokens) for e in data.read_examples(data.training_folder("sample"))
    ]
    return speeches + [w.cue_instruction + w.role_instruction for w in WORDINGS.values()]


@cache
def _trained():
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        special_tokens=["<pad>", "<s>", "</s>", "<end>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator(texts() + ["Antwort: Ja"] * 9, trainer)
    return core.to_str()


def tokenizer(template="<s> $A", chat=None):
    """Byte-level, so that it takes any text. `template` says what it adds of itself."""
    core = Tokenizer.from_str(_trained())
    core.post_processor = processors.TemplateProcessing(
        single=template, special_tokens=[("<s>", 1), ("</s>", 2)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", chat_template=chat
    )


def with_control_tokens(chat, *spellings):
    words = tokenizer(chat=chat)
    words.add_tokens(list(spellings), special_tokens=True)
    return words


def save_multimodal(folder, architecture, words=None):
    """A text model with a vision tower: `gemma3` or `mistral3`."""
    words = words or tokenizer()
    text = _LLAMA | {"head_dim": 8, "vocab_size": len(words), "initializer_range": 0.3}
    vision = _COMMON | {"intermediate_size": 64, "image_size": 16, "patch_size": 4}
    config = transformers.AutoConfig.for_model(
        architecture,
        text_config=text | {"bos_token_id": 1, "eos_token_id": 2},
        vision_config=vision,
    )
    torch.manual_seed(0)
    auto_class(config).from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def save(folder, architecture="llama", *, seed=0, words=None, **changes):
    words = words or tokenizer("$A </s>" if architecture == "t5" else "<s> $A")
    # Large weights make the reply depend on the whole prompt, and leave no near ties.
    values = {
        "vocab_size": len(words),
        "bos_token_id": 1,
        "eos_token_id": 2,
        "initializer_range": 0.3,
    }
    config = transformers.AutoConfig.for_model(
        architecture, **values | ARCHITECTURES.get(architecture, _LLAMA) | changes
    )
    torch.manual_seed(seed)
    auto_class(config).from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def use_sentencepiece(folder, byte_fallback=True):
    """In place of the folder's tokenizer, as Llama-2 has it."""
    (folder / "tokenizer.json").unlink()
    with (folder / "tokenizer.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts()),
            model_writer=file,
            vocab_size=600,
            model_type="bpe",
            byte_fallback=byte_fallback,
            minloglevel=2,
        )
    settings = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def load(folder):
    config = transformers.AutoConfig.from_pretrained(folder)
    model = auto_class(config).from_pretrained(folder).eval()
    return model, transformers.AutoTokenizer.from_pretrained(folder)


def auto_class(config):
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    if hasattr(config, "vision_config"):
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def save_classifier(folder, classes=("ENTAILMENT", "neutral", "contradiction")):
    """With a window of 64 tokens."""
    words = tokenizer("<s> $A </s>")
    words.pad_token = "<pad>"
    config = transformers.BertConfig(
        vocab_size=len(words),
        intermediate_size=64,
        max_position_embeddings=64,
        id2label=dict(enumerate(classes)),
        initializer_range=0.3,
        **_COMMON,
    )
    torch.manual_seed(0)
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def save_encoder(folder, seed=0):
    """For `bertscore.model`, with a window of 64 tokens."""
    words = tokenizer("<s> $A </s>")
    config = transformers.BertConfig(
        vocab_size=len(words), intermediate_size=64, max_position_embeddings=64, **_COMMON
    )
    torch.manual_seed(seed)
    transformers.BertModel(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return {"bertscore.model": str(folder), "bertscore.layer": 2}
