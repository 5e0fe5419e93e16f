"""From the words of an answer back to the tokens of the speech."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from harness_tasks.benchmarks.germeval.annotations import CUE, ROLES, Annotation, Span
from harness_tasks.benchmarks.germeval.passage import Passage, is_punctuation

COUNT_NAMES = (
    "words_dropped",
    "words_corrected",
    "words_ambiguous",
    "cues_merged",
    "cue_role_conflicts",
    "punctuation_joined",
)
NEIGHBOURS = (-2, -1, 1, 2)
CLAUSE_DISTANCE = 10

_CORE = re.compile(r"\w(?:.*\w)?")


def locate_cues(answers: Sequence[list[str]], passage: Passage, counts: Counter[str]) -> list[Span]:
    cues: list[set[int]] = []
    for written in answers:
        words = _words_in(passage, written, counts)
        placed = _place(words, passage, counts, taken=set().union(*cues))
        overlapping = [cue for cue in cues if cue & placed]
        counts["cues_merged"] += len(overlapping)
        if placed:
            cues = [cue for cue in cues if not cue & placed] + [placed.union(*overlapping)]
    return sorted(map(passage.span, cues), key=min)


def locate_roles(
    answers: Mapping[str, list[str]],
    cue: Span,
    passage: Passage,
    counts: Counter[str],
    *,
    cue_is_given: bool,
) -> Annotation:
    at_cue = passage.indices(cue)
    cue_words = {passage.words[index] for index in at_cue}
    kept = set(at_cue)
    roles: dict[str, set[int]] = {}
    # A long role has the neighbours to find its place, and then narrows the choice for the rest.
    for role in sorted(answers, key=lambda role: -len(answers[role])):
        words = _words_in(passage, answers[role], counts)
        placed = _place(words, passage, counts, taken=kept.union(*roles.values()), cue=at_cue)
        for index in sorted(placed & kept):
            counts["cue_role_conflicts"] += 1
            in_role = _neighbours(index, set(words), passage)
            # Without a cue there would be no annotation, so a cue keeps its last token.
            can_lose = len(kept) > 1 and not cue_is_given
            if can_lose and in_role > _neighbours(index, cue_words, passage):
                kept.remove(index)
            else:
                placed.remove(index)
        between = _punctuation_between(placed, passage) - kept
        counts["punctuation_joined"] += len(between)
        roles[role] = placed | between
    lost = passage.span(set(at_cue) - kept) - passage.span(kept)
    spans = {role: passage.span(roles[role]) for role in ROLES if roles.get(role)}
    return {CUE: cue - lost} | spans


def _words_in(passage: Passage, written: Sequence[str], counts: Counter[str]) -> list[str]:
    """The answer's words as the passage spells them, without those that it does not have."""
    words = []
    for word in (part for chunk in written for part in _split_off_punctuation(chunk, passage)):
        if word in passage.occurrences:
            words.append(word)
        elif (corrected := _one_edit_from(word, passage)) is not None:
            counts["words_corrected"] += 1
            words.append(corrected)
        else:
            counts["words_dropped"] += 1
    return words


def _split_off_punctuation(word: str, passage: Passage) -> Iterator[str]:
    """Models write "sagte," where the speech has two tokens."""
    if word in passage.occurrences:
        yield word
        return
    start, end = match.span() if (match := _CORE.search(word)) else (0, 1)
    if word[start : end + 1] in passage.occurrences:  # "Dr." and "1." keep their full stop
        end += 1
    yield from (*word[:start], word[start:end], *word[end:])


def _one_edit_from(word: str, passage: Passage) -> str | None:
    # Any punctuation mark is one edit from any word of one letter, and is never meant for it.
    alike = [
        other for other in passage.occurrences if is_punctuation(other) == is_punctuation(word)
    ]
    same_letters = (other for other in alike if other.lower() == word.lower())
    found = process.extractOne(
        word, [*same_letters, *alike], scorer=Levenshtein.distance, score_cutoff=1
    )
    return found[0] if found else None


def _place(
    words: Sequence[str],
    passage: Passage,
    counts: Counter[str],
    taken: Collection[int],
    cue: Sequence[int] = (),
) -> set[int]:
    """An occurrence for each word of one answer: the one with the most neighbours in it."""
    in_answer = set(words)
    found = [passage.occurrences[word] for word in words]
    certain = {at: indices[0] for at, indices in enumerate(found) if len(indices) == 1}

    def preference(at: int, index: int) -> tuple[int, ...]:
        in_step = sum(
            _word(words, at + step) == _word(passage.words, index + step) != ""
            for step in NEIGHBOURS
        )
        if certain:
            anchor = min(certain, key=lambda other: abs(other - at))
            distance = abs(index - (certain[anchor] + at - anchor))
        else:
            distance = _distance_to_cue(index, cue, passage)
        return (
            _neighbours(index, in_answer, passage),
            in_step,
            index not in taken,
            -distance,
            -index,
        )

    pairs = [(at, index) for at, indices in enumerate(found) for index in indices]
    chosen: dict[int, int] = {}
    placed: set[int] = set()
    for at, index in sorted(pairs, key=lambda pair: preference(*pair), reverse=True):
        if at not in chosen and index not in placed:
            chosen[at] = index
            placed.add(index)
            counts["words_ambiguous"] += at not in certain
    counts["words_dropped"] += len(words) - len(chosen)
    return placed


def _distance_to_cue(index: int, cue: Sequence[int], passage: Passage) -> int:
    """Count the words in between. A clause's end adds many, since a role seldom crosses one."""
    if not cue:
        return 0
    nearest = min(cue, key=lambda other: abs(other - index))
    between = passage.words[min(index, nearest) : max(index, nearest)]
    return len(between) + CLAUSE_DISTANCE * sum(map(is_punctuation, between))


def _neighbours(index: int, answer: Collection[str], passage: Passage) -> int:
    return sum(_word(passage.words, index + step) in answer for step in NEIGHBOURS)


def _word(words: Sequence[str], index: int) -> str:
    return words[index] if 0 <= index < len(words) else ""


def _punctuation_between(placed: Collection[int], passage: Passage) -> set[int]:
    gaps = (range(left + 1, right) for left, right in pairwise(sorted(placed)))
    return {
        index for gap in gaps if all(is_punctuation(passage.words[i]) for i in gap) for index in gap
    }
