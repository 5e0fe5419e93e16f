"""Claims as people would post them."""

from collections.abc import Iterable
from contextlib import closing

import harness
from harness import Exchange, Generate, UserError
from harness.util import digest

PERSONAS = (
    "a worried parent",
    "a tired nurse",
    "a sceptical pensioner",
    "a student",
    "a fitness coach",
    "a small shop's owner",
    "a teacher",
    "a frequent traveller",
)
QUESTION = (
    "You are {persona}. Pass this claim on in a short social media post.\nClaim: {claim}\nPost:"
)
# Without examples, a small model answers the claim instead of posting it.
EXAMPLES = tuple(
    Exchange(QUESTION.format(persona=persona, claim=claim), post)
    for persona, claim, post in [
        (
            "a night-shift driver",
            "Coffee lowers the risk of gout.",
            "Third cup tonight and no regrets, apparently coffee keeps gout away! #nightshift",
        ),
        (
            "a hobby gardener",
            "Honey does not cure hay fever.",
            "Sneezing all over my roses again. Turns out honey won't cure hay fever after all :(",
        ),
    ]
)


def posts_for(claims: Iterable[str], writer: str) -> dict[str, str]:
    """A claim decides its persona, and replies are cached, so each system gets the same posts."""
    requests = {claim: _request(claim) for claim in claims}
    with closing(harness.open_model(writer)) as model:
        replies = model.replies(list(requests.values()))
    if not any(reply.text for reply in replies):
        raise UserError(f"{writer} wrote only empty posts. Choose another post_writer.")
    return {claim: reply.text or claim for claim, reply in zip(requests, replies, strict=True)}


def _request(claim: str) -> Generate:
    persona = PERSONAS[int(digest(claim), 16) % len(PERSONAS)]
    question = QUESTION.format(persona=persona, claim=claim)
    return Generate(question, EXAMPLES, stage="posts", max_tokens=96, stop=("\n",))
