"""`dialogue_fr`. docs/dialogue.md describes it."""
