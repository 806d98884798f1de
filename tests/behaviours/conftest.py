import asyncpg
import pytest

from tests.support.conversation import Conversation


@pytest.fixture
def converse(server, project):
    def begin(*on, off=(), **options):
        switches = dict.fromkeys(on, True) | dict.fromkeys(off, False)
        return Conversation(server.http, project, switches, **options)

    return begin


@pytest.fixture
def talk(converse):
    return converse()


@pytest.fixture
async def logged(server_database_url, project):
    """Reads the project's rows of the activity log, oldest first."""
    connection = await asyncpg.connect(server_database_url)

    async def read(*kinds):
        return await connection.fetch(
            """SELECT * FROM events WHERE project_id = (SELECT id FROM projects WHERE name = $1)
            AND (kind = ANY($2) OR cardinality($2) = 0) ORDER BY at, key""",
            project,
            kinds,
        )

    yield read
    await connection.close()
