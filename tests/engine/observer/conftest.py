import pytest

from tests.engine.observer.talk import Talk


@pytest.fixture
def talk(engine, context):
    return Talk(engine, context)
