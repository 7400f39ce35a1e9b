import os
import tempfile

import pytest

from skillkit.sim.opengl import prefer_offscreen
from skillkit.workers import ONE_THREAD

prefer_offscreen()  # some tests import MuJoCo themselves, and it picks its OpenGL on import
# Tests run in two processes, and threads that spin for a core slow both several times over.
os.environ.update(ONE_THREAD)


@pytest.fixture(scope="session", autouse=True)
def fresh_cache():
    """Tests make their own references, and leave the user's cache alone."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SKILLKIT_CACHE"] = folder
        yield
