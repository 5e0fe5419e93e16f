"""The built-in benchmarks, with their scorers and baselines."""

from harness import Entry, hookimpl

_GERMEVAL = "harness_tasks.germeval"


@hookimpl
def harness_tasks() -> list[Entry]:
    return [
        Entry(
            "germeval_full",
            f"{_GERMEVAL}.tasks:Full",
            "German speaker attribution: find the cues, then their roles",
        ),
        Entry(
            "germeval_roles",
            f"{_GERMEVAL}.tasks:Roles",
            "German speaker attribution: find the roles of given cues",
        ),
        Entry(
            "germeval_cues",
            f"{_GERMEVAL}.tasks:Cues",
            "German speaker attribution: find the cues",
        ),
    ]


@hookimpl
def harness_metrics() -> list[Entry]:
    return [
        Entry(
            "attribution",
            f"{_GERMEVAL}.scorer:AttributionMetric",
            "Precision, recall and F1 over the tokens of cues and roles",
        ),
        Entry("cues", f"{_GERMEVAL}.scorer:CueMetric", "Precision, recall and F1 over cue tokens"),
    ]


@hookimpl
def harness_systems() -> list[Entry]:
    return [Entry("lexicon", f"{_GERMEVAL}.lexicon:Lexicon", "GermEval cues from a word list")]
