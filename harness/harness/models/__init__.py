"""What `--model` names, opened so that it can predict or be asked."""

from harness.models.client import ModelClient
from harness.models.editor import Edited, Editor
from harness.models.resolve import ask, open_backend, open_model

__all__ = ["Edited", "Editor", "ModelClient", "ask", "open_backend", "open_model"]
