"""Opening a model to send it requests, and the editors that can stand in front of one."""

from harness.models.client import ModelClient
from harness.models.editor import Edited, Editor
from harness.models.resolve import ask, open_backend, open_model

__all__ = ["Edited", "Editor", "ModelClient", "ask", "open_backend", "open_model"]
