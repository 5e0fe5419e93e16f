import gc

import pytest


@pytest.fixture(autouse=True, scope="module")
def frozen_libraries():
    """Unloading a model collects garbage. That skips the libraries that earlier tests imported."""
    gc.collect()
    gc.freeze()
