import pytest

import lanework
from kernels import AXPY
from references import Library, has_gpu


@pytest.fixture(scope="session")
def axpy():
    return lanework.compile(AXPY)


@pytest.fixture(params=Library.NAMES)
def library(request):
    return Library(request.param)


@pytest.fixture(params=["interp", "cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not has_gpu():
        pytest.skip("there is no GPU")
    return request.param
