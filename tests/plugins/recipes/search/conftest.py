import pytest

import harness
from support import planted


@pytest.fixture(autouse=True)
def planted_models():
    planted.asked.clear()
    harness.plugins().register(planted)
    yield
    harness.plugins().unregister(planted)
