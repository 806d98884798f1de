import json
import os
import shutil
import subprocess
import unicodedata
import uuid

import pytest
from click.testing import CliRunner

from memsys.model.documents import Page
from memsys_cli.ingesting import folder, pages, syncing
from memsys_cli.main import main
from tests.support.proxy import proxy_to
from tests.support.server import MEMSYS, clean_environment, wait_until

OPS = """# Operations

## Rollback
Run helm rollback with the last good revision.

## Backups
Snapshots are kept for 30 days.
"""


def write(root, name, text):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.fixture
def vault(tmp_path):
    write(tmp_path, "vault/team/ops.md", OPS)
    write(tmp_path, "vault/Sourdough.md", "Feed the starter with rye flour every morning.")
    return tmp_path / "vault"


@pytest.fixture
def settings(server, project, tmp_path):
    place = {"MEMSYS_HOME": str(tmp_path / "home"), "MEMSYS_PROJECT": project}
    return place | {"MEMSYS_URL": server.url, "MEMSYS_TOKEN": server.token}


@pytest.fixture
def ingest(settings, vault):
    def run(*options, root=vault, fails=False, **changed):
        arguments = ["ingest", str(root), "--json", *options]
        done = CliRunner().invoke(main, arguments, env=settings | changed, catch_exceptions=False)
        assert bool(done.exit_code) == fails, done.output
        return done.stderr if fails else json.loads(done.stdout)

    return run


def sections(api):
    found = api.call("memory_list", tags=["document"], limit=200)["results"]
    return {(m["metadata"]["file"], m["metadata"].get("heading")): m for m in found}


def files(api):
    return {file for file, _ in sections(api)}


def ids_by_heading(api):
    return {heading: memory["id"] for (_, heading), memory in sections(api).items()}


def best(api, query):
    return api.call("rag_search", query=query, limit=1)["results"][0]


def test_results_cite_file_and_heading(ingest, api, vault):
    api.store("We undo a release by reverting its commit", kind="reference")
    assert "no evidence" in api.call("rag_search", query="undo a release")["note"]
    assert ingest("--dry-run")["added"] == ["Sourdough.md", "team/ops.md"] and not files(api)
    ingest()
    hit = best(api, "how do I roll back a release?")
    assert (hit["folder"], hit["file"], hit["heading"]) == (str(vault), "team/ops.md", "Rollback")
    assert "helm rollback" in hit["content"] and "Snapshots" not in hit["content"]
    assert best(api, "sourdough")["file"] == "Sourdough.md"
    assert api.get(hit["id"])["origin"] == "imported"


def test_a_second_run_sends_nothing(ingest, vault, monkeypatch):
    write(vault, "empty.md", "")
    write(vault, "twice.md", "# A\nsame\n# A\nsame\npassword = hunter2hunter2X9\n# A\nsame")
    ingest()
    sent, request = [], syncing.request
    monkeypatch.setattr(syncing, "request", lambda *call: sent.append(call[1]) or request(*call))
    (vault / "twice.md").touch()
    assert ingest()["unchanged"] == 3 and sent == ["/v1/documents/list"]


def test_edits_renames_and_deletions_are_followed_and_ids_last(ingest, api, vault):
    ingest()
    before = ids_by_heading(api)
    write(vault, "team/ops.md", OPS.replace("30", "45").replace("## R", "## Pager\nAsk Ana.\n## R"))
    assert ingest()["changed"] == ["team/ops.md"]
    assert before.items() < ids_by_heading(api).items()
    assert api.get(before["Rollback"])["version"] == 1
    assert "45 days" in best(api, "how long are snapshots kept?")["content"]

    (vault / "team/ops.md").rename(vault / "runbook.md")
    (vault / "Sourdough.md").unlink()
    outcome = ingest()
    assert outcome["renamed"] == {"team/ops.md": "runbook.md"}
    assert outcome["removed"] == ["Sourdough.md"] and files(api) == {"runbook.md"}
    hit = best(api, "helm rollback")
    assert (hit["id"], hit["file"]) == (before["Rollback"], "runbook.md")

    write(vault, "runbook.md", "# Undoing\nRun helm rollback with the last good revision.")
    write(vault, "Bread.md", "Feed the starter with rye flour every morning.")
    ingest()
    assert ids_by_heading(api) == {"Undoing": before["Rollback"], None: before[None]}
    assert ingest()["unchanged"] == 2


def test_a_section_that_a_person_forgot_stays_so_until_its_text_changes(ingest, api, vault):
    ingest()
    api.forget(ids_by_heading(api)["Backups"])
    assert ingest()["unchanged"] == 2
    (vault / "team/ops.md").rename(vault / "ops.md")
    ingest()
    assert "Backups" not in ids_by_heading(api) and ingest()["unchanged"] == 2
    write(vault, "ops.md", OPS.replace("30", "45"))
    ingest()
    assert "45 days" in sections(api)["ops.md", "Backups"]["content"]


def test_two_folders_of_one_name_do_not_collide(ingest, api, vault, tmp_path):
    other = shutil.copytree(vault, tmp_path / "other" / "vault")
    ingest(), ingest(root=other)
    assert len(api.listed()) == 6
    shutil.rmtree(other)
    assert len(ingest("--forget", root=other)["removed"]) == 2
    assert len(api.listed()) == 3 and ingest()["unchanged"] == 2


def test_clones_and_named_folders_are_one_folder(ingest, vault, tmp_path):
    write(vault, ".git/HEAD", "ref: refs/heads/main")
    write(vault, ".git/config", '[remote "origin"]\nurl = git@example.com:acme/wiki.git')
    assert ingest(root=vault / "team")["folder"] == "example.com/acme/wiki/team"
    moved = vault.rename(tmp_path / "clone")
    assert ingest(root=moved / "team")["unchanged"] == 1
    write(tmp_path, "loose/ops.md", OPS)
    assert ingest("--name", "example.com/acme/wiki/team", root=tmp_path / "loose")["unchanged"] == 1


def test_sections_are_no_duplicates_or_conflicts(ingest, api, vault):
    fact = api.store("ports\n\nThe api listens on port 8080")
    write(vault, "a/ports.md", "The api listens on port 8080")
    write(vault, "b/ports.md", "The api listens on port 9090")
    write(vault, "c/ports.md", "The api listens on port 7070")
    ingest()
    write(vault, "c/ports.md", "The api listens on port 6060")
    ingest()
    assert api.call("memory_store", content="ports\n\nThe api listens on port 6060")["status"] == (
        "created"
    )
    documents = {memory["id"] for memory in sections(api).values()}
    assert len(documents - {fact}) == 6
    assert not any(api.call("graph_neighbors", id=id, suggested=True)["edges"] for id in documents)


def test_an_empty_or_missing_folder_wipes_nothing(ingest, api, vault):
    ingest()
    shutil.rmtree(vault)
    assert "there is no folder" in ingest(fails=True)
    write(vault, ".obsidian/app.md", "settings")
    assert "nothing was changed" in ingest(fails=True)
    assert len(sections(api)) == 3


def test_what_cannot_be_read_is_named_and_kept_while_the_rest_goes_on(
    ingest, api, vault, monkeypatch
):
    for name in ("huge.md", "cloud.md"):
        write(vault, name, "Small for now.")
    ingest()
    write(vault, "Sourdough.md", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    write(vault, "huge.md", "x" * (pages.MAX_BYTES + 1))
    (vault / "cloud.md").rename(vault / ".cloud.md.icloud")
    write(vault, "new.md", "Still read.")
    scandir = os.scandir

    def denying(path):  # root may read anything, whatever its mode
        if path == vault / "team":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patched:
        patched.setattr(folder.os, "scandir", denying)
        outcome = ingest()
    assert outcome["skipped"].keys() == {"Sourdough.md", "huge.md", "cloud.md", "team"}
    assert "4 MiB" in outcome["skipped"]["huge.md"]
    assert (outcome["added"], outcome["removed"], len(sections(api))) == (["new.md"], [], 6)


def test_hidden_linked_and_excluded_files_are_left_out(ingest, api, vault, tmp_path):
    for name in (".obsidian/a.md", ".trash/a.md", "team/.b/a.md", "diary/a.md", "hr/a.md", "a.txt"):
        write(vault, name, "private")
    write(vault, "diary/.memsys-ignore", "")
    write(tmp_path, "home/hooks.json", json.dumps({"exclude_paths": ["hr"]}))
    write(tmp_path, "outside/a.md", "private")
    write(vault, "Memory review 2025-01-01.md", "- The opening of a memory")
    write(vault, "2025-01-02.md", "- Fixed the build <!-- memsys:abc -->\n")
    links = {"out": "../outside", "out.md": "../outside/a.md", "loop": ".", "in.md": "diary/a.md"}
    for name, target in links.items():
        (vault / name).symlink_to(target)
    os.mkfifo(vault / "pipe.md")
    assert ingest()["skipped"].keys() == {"out", "out.md"}
    assert files(api) == {"Sourdough.md", "team/ops.md"}
    assert "is excluded" in ingest(root=vault / "diary", fails=True)
    write(vault, "team/.memsys-ignore", "")
    assert ingest()["removed"] == ["team/ops.md"]


def test_a_name_is_the_same_however_its_accents_are_spelt(ingest, vault):
    decomposed = unicodedata.normalize("NFD", "Café.md")
    write(vault, decomposed, "Opens at nine.")
    assert "Café.md" in ingest()["added"]
    (vault / decomposed).rename(vault / "Café.md")
    assert ingest()["unchanged"] == 3


def test_a_long_file_is_stored_in_several_turns(ingest, api, vault):
    text = "".join(f"# Part {n}\nrow {n}\n" for n in range(105))
    write(vault, "long.md", f"{text}# End\nThe code word is quokka.")
    ingest()
    assert best(api, "quokka")["heading"] == "End" and len(sections(api)) == 109


def test_front_matter_sets_sensitivity_and_tokens_are_respected(ingest, api, server, vault):
    def token(**rights):
        return server.http.post("/v1/tokens", json={"name": uuid.uuid4().hex} | rights).json()

    write(vault, "pay.md", "---\nsensitivity: restricted\ntags: [open-issue]\n---\nSalaries.")
    junior = token(scopes=["write"], sensitivity="internal")["token"]
    assert "write scope" in ingest(fails=True, MEMSYS_TOKEN=token(scopes=["read"])["token"])
    assert "ceiling" in ingest(MEMSYS_TOKEN=junior)["skipped"]["pay.md"]
    assert ingest()["added"] == ["pay.md"]
    stored = sections(api)["pay.md", None]
    assert (stored["sensitivity"], stored["tags"]) == ("restricted", ["document", "#open-issue"])
    assert "ceiling" in ingest(fails=True, MEMSYS_TOKEN=junior)


def test_the_route_refuses_a_file_sent_twice(server, project):
    body = {"project": project, "folder": "f", "pages": [Page(file="a.md").model_dump()] * 2}
    assert "one file twice" in server.http.post("/v1/documents/sync", json=body).text


def test_a_watch_outlives_an_outage_and_a_replaced_folder(api, server, settings, vault, tmp_path):
    log = tmp_path / "watch.log"
    with proxy_to(server.url) as proxy, log.open("w") as output:
        environment = clean_environment(
            **settings | {"MEMSYS_URL": f"http://127.0.0.1:{proxy.port}"}
        )
        command = [*MEMSYS, "ingest", vault, "--watch"]
        with subprocess.Popen(command, env=environment, stdout=output, stderr=output) as watch:
            try:
                wait_until(lambda: "2 added" in log.read_text(), 120)
                proxy.mode = "refusing"
                write(vault, "new.md", "Written in the outage.")
                wait_until(lambda: "Will try again" in log.read_text(), 120)
                proxy.mode = "open"
                wait_until(lambda: "new.md" in files(api), 120)
                write(tmp_path, "next/only.md", "All that is left.")
                vault.rename(tmp_path / "old")
                (tmp_path / "next").rename(vault)
                wait_until(lambda: files(api) == {"only.md"}, 120)
            finally:
                watch.terminate()
    assert "Traceback" not in log.read_text()
