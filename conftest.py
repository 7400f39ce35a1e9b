import os
import tempfile

import pytest

from skillkit.sim.opengl import prefer_offscreen

prefer_offscreen()  # some tests import MuJoCo themselves, and it picks its OpenGL on import
# Tests run in two processes, and threads that spin for a core slow both several times over.
# The names are not imported from the workers, which would load numpy before they are set.
os.environ.update(
    dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
)


@pytest.fixture(scope="session", autouse=True)
def fresh_cache():
    """Tests make their own references, and leave the user's cache alone."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SKILLKIT_CACHE"] = folder
        yield
