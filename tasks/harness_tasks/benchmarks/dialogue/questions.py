"""What raters are asked about a continuation. Raise the task's version with any change here."""

from harness import Question

_YES = {"yes": 1.0, "partly": 0.5, "no": 0.0}
_NEVER = {"never": 1.0, "once": 0.5, "more often": 0.0}

QUESTIONS = (
    Question("turns", "Interaction", "Do the speakers take turns?", _YES),
    Question("answers", "Interaction", "Does each turn respond to the one before it?", _YES),
    Question("speakers", "Interaction", "Is it clear throughout who is speaking?", _YES),
    Question(
        "roles",
        "Interaction",
        "Does a speaker take over what the other knew or lived through?",
        _NEVER,
    ),
    Question("french", "Fluency", "Is it French from start to end?", _YES),
    Question("errors", "Fluency", "Are there mistakes that no native speaker would make?", _NEVER),
    Question("spoken", "Fluency", "Does it sound spoken, and not written?", _YES),
    Question(
        "register", "Fluency", "Does it keep the opening's register, such as tu or vous?", _YES
    ),
    Question("repeats", "Fluency", "Does it repeat itself for no reason?", _NEVER),
    Question("picks_up", "Relevance", "Does it finish the sentence that the opening began?", _YES),
    Question("topic", "Relevance", "Does it stay on the subject, or leave it naturally?", _YES),
    Question("contradicts", "Relevance", "Does it contradict itself or the opening?", _NEVER),
    Question("adds", "Relevance", "Does it add something that makes sense?", _YES),
)
