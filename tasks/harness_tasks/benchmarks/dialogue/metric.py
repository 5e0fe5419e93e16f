"""What can be told about a continuation without a rater. An empty one fails in all three."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

from harness import Example, Measure, Metric, Prediction, mean_of, ratio, split_words
from harness.data import composed

Style = Literal["monologue", "dashes", "names"]

WORDS_IN_A_PASSAGE = 15
LEAST_FRENCH = 0.8
LEAST_WORDS = 3
WORDS_IN_A_PHRASE = 4
# Among all of its languages, the identifier takes much spoken French for a close relative.
LANGUAGES = ["fr", "en", "de", "es", "it", "pt", "nl", "ru", "ar", "zh", "ja"]

_NAME = r"\[([^\[\]\n:]{1,40}):\]"
_TURN = {"names": re.compile(_NAME), "dashes": re.compile(r"^[ \t]*([-–—])(?= )", re.MULTILINE)}


class DialogueMetric(Metric):
    for_task_files = False
    libraries = ("py3langid",)

    def tally(
        self, examples: Sequence[Example[str, Style]], predictions: Sequence[Prediction[str]]
    ) -> list[dict[str, float]]:
        identifier = language_identifier()
        return [
            {
                "examples": 1,
                "french": stays_in_french(prediction.output, identifier),
                "repetition": repetition(prediction.output),
                "dialogues": example.gold != "monologue",
                "takes_turns": takes_turns(example.input, prediction.output, example.gold),
            }
            for example, prediction in zip(examples, predictions, strict=True)
        ]

    def measures(self) -> dict[str, Measure]:
        return {
            "french_share": mean_of("french"),
            "turn_taking": Measure(
                lambda totals: ratio(totals["takes_turns"], totals["dialogues"], if_empty=math.nan)
            ),
            "repetition": Measure(mean_of("repetition").of, higher_is_better=False),
        }


def language_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # Slow, and `compare` does without.

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(LANGUAGES)
    return identifier


def stays_in_french(text: str, identifier: Any) -> bool:
    spaced = composed(re.sub(_NAME, " ", text)).split()
    if len(_words(text)) < LEAST_WORDS:
        return False
    count = max(1, len(spaced) // WORDS_IN_A_PASSAGE)
    edges = [len(spaced) * at // count for at in range(count + 1)]
    found = [identifier.classify(" ".join(spaced[a:b]))[0] for a, b in pairwise(edges)]
    return found.count("fr") >= LEAST_FRENCH * count


def takes_turns(opening: str, text: str, style: Style) -> bool:
    """Whether two more turns follow, marked as in the opening, with no speaker twice in a row."""
    if style == "monologue":
        return False
    # The continuation starts in the middle of a line.
    _, *parts = _TURN[style].split(f"…{text}")
    speakers = [
        mark.strip() for mark, said in zip(parts[::2], parts[1::2], strict=True) if _words(said)
    ]
    in_order = [_TURN[style].findall(opening)[-1], *speakers]
    return len(speakers) >= 2 and (style == "dashes" or all(a != b for a, b in pairwise(in_order)))


def repetition(text: str) -> float:
    """Return the share of the text's four-word phrases that repeat an earlier one."""
    said = _words(text)
    phrases = list(zip(*(said[at:] for at in range(WORDS_IN_A_PHRASE)), strict=False))
    return 1 - len(set(phrases)) / len(phrases) if phrases else float(not said)


def _words(text: str) -> list[str]:
    return split_words(re.sub(_NAME, " ", text))
