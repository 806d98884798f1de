import pytest


def missing(module, folder="/home/dev/shop", line=3):
    return (
        f'Traceback (most recent call last):\n  File "{folder}/app.py", line {line}, in <module>\n'
        f"    import {module}\nModuleNotFoundError: No module named '{module}'"
    )


def fixes(api):
    return [m["content"] for m in api.call("memory_list", tags=["error-fix"])["results"]]


@pytest.fixture
def repaired(talk):
    assert talk.fail("python app.py", missing("yaml")) == ""
    talk.run("ls && cat requirements.txt", "flask")
    talk.run("pip install pyyaml")
    talk.run("python app.py", "listening")
    return talk


def test_the_same_error_in_another_place_gets_the_fix_once(repaired, converse):
    later = converse(root="/srv/other")
    context = later.fail("pytest -q", missing("yaml", "/srv/other/lib", 80))
    assert "ran `pip install pyyaml`" in context and "cat requirements" not in context
    assert "from output of the tool Bash" in context
    assert later.fail("pytest -q", missing("yaml")) == ""


def test_another_error_gets_nothing_nor_does_a_look_at_a_log(repaired, converse):
    assert converse().fail("python app.py", missing("toml")) == ""
    assert converse().run("cat old.log", missing("yaml")) == ""
    assert converse(off=["error-fix"]).fail("python app.py", missing("yaml")) == ""


def test_a_failure_behind_a_pipe_counts(repaired, converse):
    assert "pyyaml" in converse().run("python app.py 2>&1 | tail -5", missing("yaml"))


def test_a_host_option_is_no_call_for_help(api, talk):
    talk.fail("psql -h db", 'psql: error: could not translate host name "db" to address')
    talk.run("docker compose up -d")
    talk.run("psql -h")
    assert fixes(api) == []
    talk.run("psql -h db")
    assert "It passed after: ran `docker compose up -d`" in fixes(api)[0]


def test_a_fix_is_stored_once_and_stays_forgotten(api, repaired):
    repaired.stop()
    (id,) = api.listed(tags=["error-fix"])
    api.forget(id)
    repaired.run("python app.py")
    repaired.end()
    assert fixes(api) == []


async def test_a_purge_of_a_fix_reaches_the_log(api, repaired, logged):
    api.forget(*api.listed(tags=["error-fix"]), purge=True)
    repaired.end()
    assert "yaml" not in str([dict(row) for row in await logged("tool_call")])
    assert fixes(api) == []


def test_an_edit_that_is_reported_late_completes_the_fix(api, talk):
    talk.fail("make test", "KeyError: 'CURRENCY'")
    edit = {"file_path": "conf.py", "old_string": "X = 1", "new_string": "X = 1\nCURRENCY = 'EUR'"}
    late = talk.report("PostToolUse", tool_name="Edit", tool_input=edit)
    talk.run("./reload.sh")
    talk.run("make test")
    talk.post(late)
    talk.stop()
    assert fixes(api) == [
        "`make test` failed with: KeyError: 'CURRENCY'. It passed after: "
        "edited conf.py (added CURRENCY = 'EUR'); ran `./reload.sh`."
    ]


def test_a_fix_that_was_not_tried_says_so_and_gives_way_to_a_proven_one(api, converse):
    hasty, careful = converse(), converse()
    hasty.fail("python app.py", missing("yaml"))
    hasty.run("pip install yaml-lite")
    hasty.stop()
    assert "Not tried again" in careful.fail("python app.py", missing("yaml"))
    careful.run("pip install pyyaml && python app.py")
    context = converse().fail("python app.py", missing("yaml"))
    assert "pyyaml" in context and "yaml-lite" not in context


def test_a_note_that_someone_wrote_about_the_error_is_offered(api, talk):
    note = api.store("ERR_POOL_7731 means that the pgbouncer pool is full: restart pgbouncer")
    assert note in talk.fail("./serve", "fatal: ERR_POOL_7731 while connecting")
