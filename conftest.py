import os
import tempfile

import pytest


@pytest.fixture(scope="session", autouse=True)
def fresh_cache():
    """Tests make their own references, and leave the user's cache alone."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SKILLKIT_CACHE"] = folder
        yield
