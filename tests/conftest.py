import os
import signal
from pathlib import Path

import pytest
from generated import log_lines

import contextree as ct


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_works():
    """A shell starts background jobs with SIGINT ignored, and Python then leaves it so."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def dictionary():
    return ct.Dictionary.train(log_lines(500, seed=100))


@pytest.fixture(scope="session")
def corpus_files():
    folder = os.environ.get("CONTEXTREE_CORPUS")
    if not folder:
        pytest.skip("set CONTEXTREE_CORPUS to a folder of files")
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())
