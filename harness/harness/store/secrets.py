"""Where in a run an earlier version could store a key or a password."""

from harness.options import MODEL_PREFIX
from harness.util.hashing import Json
from harness.util.secrets import redacted


def without_secrets(run: Json) -> Json:
    """Changes a run's JSON in place. Not its task's settings, where a label can be "password"."""
    _hide(run, "model", "identity", "scoring", "declaration")
    _hide_settings(run)
    _hide_settings(run["invocation"])
    if entry := run["catalogue"]:
        _hide(entry, "name", "source", "parent", "options")
        for made in entry.get("adaptations", ()):
            _hide(made, "parent", "base", "model_settings")
            _hide(made["identity"], *(made["identity"].keys() - {"task"}))
            _hide_settings(made["asked"])
    return run


def _hide_settings(holder: Json) -> None:
    """A model's, and the arguments that a metric passes on."""
    settings = holder.get("settings", {})
    _hide(settings, *(k for k in settings if k.startswith(MODEL_PREFIX) or ".arguments" in k))


def _hide(table: Json, *names: str) -> None:
    table |= redacted({name: table[name] for name in names if name in table})
