import uuid

import pytest

from tests.support.api import Api


@pytest.fixture
def issue(server):
    def create(**rights):
        response = server.http.post("/v1/tokens", json={"name": uuid.uuid4().hex} | rights)
        assert response.status_code == 200, response.text
        return response.json()

    return create


@pytest.fixture
def holder(server, api, issue):
    return lambda **rights: Api(server.client(issue(**rights)["token"]), api.project)
