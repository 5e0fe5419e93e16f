"""First names, for speakers and in place of personal information."""

import random
from collections.abc import Iterator
from itertools import count

_FIRST_NAMES = """
    Adèle Agathe Alain Alice Amandine Amine Antoine Arnaud Aurélie Baptiste Béatrice Benoît Camille
    Cécile Chloé Clément Corinne Damien Delphine Didier Élise Émile Étienne Fanny Fatou Florent
    Gaëlle Gérard Hélène Hugo Inès Isabelle Jacques Jeanne Julien Karim Laure Léo Lucie Manon Marc
    Mathilde Mehdi Monique Nadia Nicolas Noémie Odile Olivier Pascal Pauline Quentin Rémi Romane
    Samira Serge Solène Thibault Valérie Vincent Yann Yasmine Yves Zoé
"""
FIRST_NAMES = _FIRST_NAMES.split()


def different_names(rng: random.Random) -> Iterator[str]:
    shuffled = rng.sample(FIRST_NAMES, len(FIRST_NAMES))
    yield from shuffled
    yield from (f"{name} {number}" for number in count(2) for name in shuffled)
