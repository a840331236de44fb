import pytest

import lanework
from kernels import AXPY


@pytest.fixture(scope="session")
def axpy():
    return lanework.compile(AXPY)
