"""The built-in benchmarks, with their scorers and baselines."""

from harness import Entry, hookimpl
from harness_tasks import credits
from harness_tasks.catalogue import catalogue_entries
from harness_tasks.counts import COUNTS

_GERMEVAL = "harness_tasks.benchmarks.germeval"
_FREDSUM = "harness_tasks.benchmarks.fredsum"
_DIALOGUE = "harness_tasks.benchmarks.dialogue"
_EMOTION = "harness_tasks.benchmarks.emotion"
_PERPLEXITY = "harness_tasks.benchmarks.perplexity"


def _task(name: str, location: str, description: str, data: credits.Credit) -> Entry:
    return Entry(name, location, description, licence=data.licence, credit=data.credit)


@hookimpl
def harness_tasks() -> list[Entry]:
    return [
        _task(
            "germeval_full",
            f"{_GERMEVAL}.tasks:Full",
            "German speaker attribution: find the cues, then their roles",
            credits.GERMEVAL,
        ),
        _task(
            "germeval_roles",
            f"{_GERMEVAL}.tasks:Roles",
            "German speaker attribution: find the roles of given cues",
            credits.GERMEVAL,
        ),
        _task(
            "germeval_cues",
            f"{_GERMEVAL}.tasks:Cues",
            "German speaker attribution: find the cues",
            credits.GERMEVAL,
        ),
        _task(
            "fredsum_summary",
            f"{_FREDSUM}.summary:Summary",
            "Summaries of French debates",
            credits.FREDSUM,
        ),
        _task(
            "fredsum_qr",
            f"{_FREDSUM}.answering:Answering",
            "Questions about French debates",
            credits.FREDSUM_QUESTIONS,
        ),
        _task(
            "dialogue_fr",
            f"{_DIALOGUE}.task:Dialogue",
            "Go on from a French conversation's opening",
            credits.DIALOGUE,
        ),
        _task(
            "perplexity",
            f"{_PERPLEXITY}.task:Perplexity",
            "Bits per byte on a corpus, or on your own text",
            credits.PERPLEXITY,
        ),
        _task(
            "affective_generation",
            f"{_EMOTION}.generation:AffectiveGeneration",
            "Write a text that expresses an emotion",
            credits.AFFECTIVE_GENERATION,
        ),
        _task(
            "profiling",
            "harness_tasks.benchmarks.profiling.task:Profiling",
            "A Big Five trait from an author's posts, for research only",
            credits.PROFILING,
        ),
        *catalogue_entries(),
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
        Entry(
            "evidence",
            f"{_FREDSUM}.evidence:EvidenceRecall",
            "The share of the evidence that reached the prompt",
        ),
        Entry(
            "dialogue",
            f"{_DIALOGUE}.metric:DialogueMetric",
            "Staying in French, turn-taking and repetition",
        ),
        Entry(
            "perplexity",
            f"{_PERPLEXITY}.metric:PerplexityMetric",
            "Bits per byte, and perplexity per word and per token",
        ),
        Entry("affect", f"{_EMOTION}.metric:Affect", "How well texts express given emotions"),
    ]


@hookimpl
def harness_systems() -> list[Entry]:
    return [Entry("lexicon", f"{_GERMEVAL}.lexicon:Lexicon", "GermEval cues from a word list")]


@hookimpl
def harness_transcripts() -> list[Entry]:
    return [
        Entry("fredsum", f"{_FREDSUM}.data:training_transcripts", "FREDSum's training debates"),
        Entry("parisstories", f"{_PERPLEXITY}.corpora:paris_stories_transcripts", "Told stories"),
        Entry("rhapsodie", f"{_PERPLEXITY}.corpora:rhapsodie_transcripts", "Speech of many kinds"),
        Entry("spoken_fr", f"{_PERPLEXITY}.corpora:spoken_transcripts", "Both of those"),
    ]


@hookimpl
def harness_task_formats() -> list[Entry]:
    return [Entry("*.toml", "harness_tasks.taskfile.task:task_from_file", "A task file")]


@hookimpl
def harness_commands() -> list[Entry]:
    return [
        Entry(
            "questions",
            f"{_FREDSUM}.question_writer:command",
            "Have a model write questions for fredsum_qr from summaries.",
        )
    ]


@hookimpl
def harness_counts() -> dict[str, str]:
    return COUNTS
