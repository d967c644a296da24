"""What every test shares: a cache for compiled code that is not the user's, and repeatable Hypothesis runs."""

import importlib.util
import os
import signal
import sys
import tempfile

import pytest
from hypothesis import HealthCheck, settings

# No deadline, since a first example may have to compile. `--hypothesis-profile=thorough` searches anew and for longer.
settings.register_profile("thorough", max_examples=1000, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.register_profile("quick", settings.get_profile("thorough"), max_examples=30, derandomize=True, database=None)
settings.load_profile("quick")


class WithoutPinocchio:
    """An import finder that skips the test files that need Pinocchio, or Coal, which comes with it."""

    @staticmethod
    def find_spec(name, *_):
        if name in ("pinocchio", "coal"):
            pytest.skip("PyPI has no Pinocchio for Windows", allow_module_level=True)


if sys.platform == "win32" and not importlib.util.find_spec("pinocchio"):
    sys.meta_path.append(WithoutPinocchio)


@pytest.fixture
def interruptible():
    """A job in the background ignores Ctrl-C, and so would its children."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def pytest_configure(config):
    if hasattr(config, "workerinput"):  # an xdist worker, which inherits the folder
        return
    cache, environment = tempfile.TemporaryDirectory(prefix="torsor-tests-"), pytest.MonkeyPatch()
    environment.setenv("TORSOR_CACHE", os.environ.get("TORSOR_TEST_CACHE", cache.name))  # to keep code between runs
    environment.delenv("TORSOR_THREADS", raising=False)
    environment.setenv("TORSOR_CHECKED", os.environ.get("TORSOR_CHECKED", "1"))  # every index and size is tested
    if "OPENBLAS_NUM_THREADS" not in os.environ:  # the workers already fill the cores
        environment.setenv("OPENBLAS_NUM_THREADS", "1")
    config.add_cleanup(cache.cleanup)
    config.add_cleanup(environment.undo)
