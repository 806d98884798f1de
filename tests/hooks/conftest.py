import pytest

from tests.hooks.support import Machine, Recorder


@pytest.fixture
def recorder():
    with Recorder() as running:
        yield running


@pytest.fixture
def machine(tmp_path, recorder):
    with Machine(tmp_path, recorder.url, recorder.token) as made:
        yield made
