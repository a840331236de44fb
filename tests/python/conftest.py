import pytest

import lanework
from kernels import AXPY
from references import Library


@pytest.fixture(scope="session")
def axpy():
    return lanework.compile(AXPY)


@pytest.fixture(params=Library.NAMES)
def library(request):
    return Library(request.param)
