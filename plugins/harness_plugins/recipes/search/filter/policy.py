"""The policy that keeps or drops a post: a linear layer on a frozen encoder's mean embedding."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from harness.util import progress
from harness_plugins.backends.hf.embeddings import Embedder
from harness_plugins.backends.local.spelling import READS_MOST_SCRIPTS

POSTS_AT_ONCE = 512
PRETRAINING_STEPS, PRETRAINING_RATE = 200, 0.01
# Targets short of 0 and 1 leave the policy unsure enough to try other posts.
TOP, OTHER = 0.7, 0.3
REWARDS_IN_THE_BASELINE = 10


def vectors_of(embedder: Embedder, posts: Sequence[str]) -> Tensor:
    embedder.check_spelling(posts, f"Make the filter with --set encoder={READS_MOST_SCRIPTS}.")
    means = []
    with progress("reading posts", len(posts)) as advance:
        for start in range(0, len(posts), POSTS_AT_ONCE):
            embedded = embedder.embed(some := posts[start : start + POSTS_AT_ONCE])
            means += [embedded[post].weights @ embedded[post].vectors for post in some]
            advance(len(some))
    return torch.tensor(np.array(means), dtype=torch.float32)


class Policy(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(width))
        self.bias = nn.Parameter(torch.zeros(()))
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(()))

    @classmethod
    def load(cls, path: Path) -> Self:
        weights = load_file(path)
        policy = cls(len(weights["weight"]))
        policy.load_state_dict(weights)
        return policy

    def save(self, path: Path) -> None:
        save_file(self.state_dict(), path)

    def forward(self, vectors: Tensor) -> Tensor:
        """A logit for each post."""
        return (vectors - self.centre) / self.spread @ self.weight + self.bias

    def pretrain(self, vectors: Tensor, is_top: Tensor) -> None:
        """Learn to imitate the ranking by NPMI, as the starting point for REINFORCE."""
        self.centre = vectors.mean(0)
        # The same length whatever the encoder, so that one learning rate suits all.
        self.spread = (vectors - self.centre).norm(dim=1).mean().clamp(min=1e-6)
        optimiser = torch.optim.Adam(self.parameters(), PRETRAINING_RATE)
        targets = torch.where(is_top, TOP, OTHER)
        for _ in range(PRETRAINING_STEPS):
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(self(vectors), targets).backward()
            optimiser.step()


class Reinforce:
    """Trains the policy by REINFORCE, with the mean of the latest rewards as the baseline."""

    def __init__(self, policy: Policy, learning_rate: float, seed: int) -> None:
        self._policy = policy
        self._optimiser = torch.optim.Adam(policy.parameters(), learning_rate)
        self._rng = torch.Generator().manual_seed(seed)
        self._rewards: deque[float] = deque(maxlen=REWARDS_IN_THE_BASELINE)

    def draw(self, vectors: Tensor) -> Tensor:
        """Sample which of an author's posts to keep."""
        return torch.bernoulli(self._policy(vectors).detach().sigmoid(), generator=self._rng).bool()

    def learn(self, episodes: Sequence[tuple[Tensor, Tensor, float]]) -> None:
        """Take one step. An episode is an author's embeddings, the posts kept, and the reward."""
        self._optimiser.zero_grad()
        for vectors, kept, reward in episodes:
            baseline = sum(self._rewards) / len(self._rewards) if self._rewards else reward
            self._rewards.append(reward)
            negative_log_likelihood = nn.functional.binary_cross_entropy_with_logits(
                self._policy(vectors), kept.float(), reduction="sum"
            )
            ((reward - baseline) * negative_log_likelihood / len(episodes)).backward()
        self._optimiser.step()
