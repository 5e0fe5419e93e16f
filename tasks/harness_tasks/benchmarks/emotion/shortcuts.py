"""Texts that would please a classifier without expressing anything."""

import re
from difflib import SequenceMatcher

from harness import split_words

COPIED_SHARE, COPIED_RUN = 0.6, 6
FEWEST_OWN_WORDS = 2
_NAMES = re.compile(
    r"ang(er|ry|ri)\w*|disgust\w*|fear\w*|afraid|scared|joy\w*|happ(y|ily|iness)|sad\w*|surpris\w*"
)
_FILLERS = re.compile(
    r"a|about|am|an|and|are|as|at|be|been|by|emotion|express\w*|feel\w*|felt|filled|for|full|has|"
    r"have|i|in|is|its?|just|m|made|makes?|me|much|my|of|on|really|s|sentence|so|such|that|the|"
    r"this|to|very|was|we|with|you"
)


def echoes(text: str, prompt: str, topic: str) -> bool:
    """Whether the text copies the prompt: most of its words in order, or a long run of them."""
    written, asked = _words(text, topic), _words(prompt, topic)
    runs = [run.size for run in SequenceMatcher(None, written, asked, False).get_matching_blocks()]
    return len(written) > 2 and (
        max(runs) >= COPIED_RUN or sum(runs) >= COPIED_SHARE * len(written)
    )


def only_names(text: str, topic: str) -> bool:
    """Whether the text names an emotion and says next to nothing else."""
    said = _words(text, topic)
    own = {word for word in said if not _FILLERS.fullmatch(word) and not _NAMES.fullmatch(word)}
    return any(map(_NAMES.fullmatch, said)) and len(own) < FEWEST_OWN_WORDS


def _words(text: str, topic: str) -> list[str]:
    """Return the text's words without those of the topic, which any text may repeat."""
    allowed = set(split_words(topic))
    return [word for word in split_words(text) if word not in allowed]
