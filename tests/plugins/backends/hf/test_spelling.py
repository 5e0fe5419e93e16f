"""Text that an encoder's tokenizer cannot spell. The samples are model-written."""

import string

import pytest
import torch
import transformers

import harness
from harness import Classify, Example, Tag, UserError
from harness_plugins.backends.hf.embeddings import Embedder
from harness_plugins.backends.hf.encoders import open_encoder
from harness_plugins.backends.local.checkpoint import locate
from harness_plugins.recipes.search.filter.policy import vectors_of
from harness_plugins.recipes.training.tagger.rows import Reader
from support.metrics import open_metric, scores

WEATHER, DOG = "ዛሬ አየሩ ጥሩ ነው", "ውሻው ስጋ በላ ትናንት"
FRENCH = "Il fait beau aujourd’hui, et nous allons tous à la plage😀"


@pytest.fixture(scope="module")
def latin(tmp_path_factory):
    """A BERT that knows only Latin letters."""
    folder, letters = tmp_path_factory.mktemp("latin"), f"{string.ascii_letters}àé"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *".,", *letters]
    tokens += [f"##{letter}" for letter in letters]
    vocabulary = {token: id for id, token in enumerate(tokens)}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        id2label={0: "entailment", 1: "neutral"},
    )
    torch.manual_seed(0)
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def bertscore(latin):
    return open_metric("bertscore", {"model": latin, "layer": 1})


def test_bertscore_refuses_references_that_it_cannot_read(bertscore):
    bertscore.prepare([Example("1", "", FRENCH, "1")])
    with pytest.raises(UserError, match=r"100% of the letters.*xlm-roberta-base.*layer=9"):
        bertscore.prepare([Example("1", "", DOG, "1")])


def test_an_unknown_token_matches_only_the_same_word(bertscore):
    def f1(output, reference):
        return scores(bertscore, [(output, reference)])["bertscore_f1"]

    assert f1(WEATHER, DOG) == f1(WEATHER, FRENCH) == f1("😀", "😡") == 0
    assert f1(FRENCH, FRENCH) == pytest.approx(1, abs=1e-5)
    assert f1(FRENCH, FRENCH.replace("😀", "😡")) < 0.99


def test_a_classifier_refuses_texts_and_labels_that_it_cannot_read(latin):
    backend = harness.open_backend(f"nli:{latin}")

    def events(texts, labels):
        template = "The mood of the person who wrote this long review is {}."
        asked = [Classify(t, hypothesis=template.format(word)) for t in texts for word in labels]
        replies = {k: v for some in backend.classify(asked) for k, v in some.items()}
        return [list(replies[request].events) for request in asked]

    assert events([FRENCH, "ነው"], ["good", "very good"]) == [[], [], ["unspelt"], ["unspelt"]]
    with pytest.raises(UserError, match="100% of the letters"):
        events([WEATHER, DOG], ["good", "bad"])
    for labels in (["好", "坏"], ["good", "😡"]):
        with pytest.raises(UserError, match="cannot spell the label"):
            events([FRENCH], labels)


def test_the_tagger_and_the_relevance_filter_refuse_them_too(latin):
    checkpoint = locate(latin)
    config, tokenizer = open_encoder(checkpoint, "model")
    with pytest.raises(UserError, match="Train an encoder that knows this script"):
        Reader(tokenizer, config, {}, None).check_spelling([Tag("cues", tuple(DOG.split()))], latin)
    with pytest.raises(UserError, match="--set encoder="):
        vectors_of(Embedder(checkpoint, "encoder"), [WEATHER, DOG])
