import pytest

from tests.engine.observer.talk import Talk


@pytest.fixture
def talk(engine, context, clock):
    return Talk(engine, context, clock)
