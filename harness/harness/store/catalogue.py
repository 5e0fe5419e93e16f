"""Every model that has a name: those of plugins, the store's adapted systems, and the user's."""

from harness import registry
from harness.records.catalogue import USER_FILE, ModelEntry, read_catalogue
from harness.store.systems import read_systems


def known_models() -> dict[str, ModelEntry]:
    """Return the catalogue of models, by the names that `--model` takes."""
    known = registry.model_entries()
    known |= read_systems(taken={*known, *registry.entries("system")})
    return read_catalogue(USER_FILE, known) if USER_FILE.exists() else known
