"""A real server behind a stand-in kubectl and a mock of the Kubernetes API."""

import base64
import json
import plistlib
import shlex
import socket
import sys
import threading
from pathlib import Path

import psutil
import pytest

from memsys_cli.client import is_alive
from memsys_cli.connecting import autostart, keeper, port_forward
from memsys_cli.connecting.connection import Connection
from memsys_cli.connecting.json_file import write_whole
from memsys_cli.diagnosis import claude_code
from memsys_cli.diagnosis.hops import run_hops
from tests.cli.doctor.api_server import ApiServer
from tests.operator.systems import body
from tests.support.ports import reserve_port
from tests.support.server import has_ended, wait_until

EVERYWHERE = "/apis/memsys.dev/v1alpha1/memorysystems"
IN_AGENTS = "/apis/memsys.dev/v1alpha1/namespaces/agents/memorysystems"
SECRET = "/api/v1/namespaces/agents/secrets/team-auth"


class Cluster:
    def __init__(self, user, api):
        self.user, self.api, self.folder = user, api, user.folder / ".kube"
        self.folder.mkdir()
        token = base64.b64encode(user.server.token.encode()).decode()
        api.objects = {EVERYWHERE: {"items": [body()]}, SECRET: {"data": {"token": token}}}
        standin = Path(__file__).with_name("kubectl_standin.py")
        command = shlex.join([sys.executable, "-IS", str(standin)])
        user.add_program("kubectl", f'#!/bin/sh\nexec {command} "$@"\n')
        self.use_context("mine")
        self.start_pod()

    def use_context(self, current):
        context = {"cluster": "one", "namespace": "agents"}
        config = {
            "current-context": current,
            "contexts": [{"name": name, "context": context} for name in ("mine", "other")],
            "clusters": [{"name": "one", "cluster": {"server": self.api.url}}],
        }
        (self.folder / "config").write_text(json.dumps(config))

    def start_pod(self):
        write_whole(self.folder / "pod", self.user.server.url.rpartition(":")[2].encode())

    def connect(self, *flags):
        return self.user.json("connect", "--port", reserve_port(), *flags)

    def runs(self):
        return [json.loads(line) for line in (self.folder / "runs").read_text().splitlines()]

    def kubectl(self):
        return psutil.Process(self.runs()[-1]["pid"])

    def wait_until_forwarded(self):
        wait_until(lambda: is_alive(self.user.connection["url"], 1), 120, "the forward")

    def diagnosis(self):
        [hop] = run_hops(claude_code.forward_hops(self.user.home)).hops
        return f"{hop.state} {hop.detail}"


@pytest.fixture
def cluster(user):
    with ApiServer() as api:
        yield Cluster(user, api)
        (user.home.folder / "connection.json").unlink(missing_ok=True)
        keeper.wait_until_stopped(user.home)


def test_the_forward_outlasts_the_pod_and_ends_with_disconnect(user, cluster):
    report = cluster.connect()
    assert report["ok"] and report["server"] == "mine/agents/team"
    name, first = user.token()["name"], cluster.runs()[-1]
    assert {"--context=mine", "--namespace=agents", "service/team-mcp"} < {*first["arguments"]}
    assert not any(user.server.token.encode() in data for data in user.files().values())
    assert "keeps it already" in user.run("forward")
    assert cluster.diagnosis().startswith("pass")

    cluster.use_context("other")
    assert user.json("connect")["changes"] == []
    (cluster.folder / "pod").unlink()
    wait_until(lambda: "pod is not running" in cluster.diagnosis())
    cluster.start_pod()
    cluster.wait_until_forwarded()
    assert cluster.runs()[-1]["arguments"] == first["arguments"]
    user.run("status")

    last = cluster.kubectl()
    user.run("disconnect")
    assert has_ended(last) and not keeper.is_running(user.home)
    assert user.token(name)["revoked_at"]
    assert "no cluster is connected" in user.run("forward", fails=True)


def test_a_killed_keeper_is_revived_and_its_kubectl_replaced(user, cluster):
    cluster.connect()
    orphan = cluster.kubectl()
    orphan.parent().kill()
    wait_until(lambda: not keeper.is_running(user.home))
    assert cluster.diagnosis().startswith("warn")
    user.run("connect")
    wait_until(lambda: has_ended(orphan))
    cluster.wait_until_forwarded()

    cluster.kubectl().parent().terminate()  # as at a shutdown
    wait_until(lambda: not keeper.is_running(user.home))
    assert cluster.diagnosis() == "fail memsys forward is not running"
    with socket.create_server(("127.0.0.1", user.connection["forward"]["port"])):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(claude_code, "PROBE_SECONDS", 0.05)
            assert "another program holds" in cluster.diagnosis()
    assert "may be starting" in user.run("status", fails=True)
    cluster.wait_until_forwarded()


def test_a_forward_that_hangs_is_replaced(user, cluster, monkeypatch):
    def start_here(home, forward):
        threading.Thread(target=keeper.keep, args=(home,), daemon=True).start()
        cluster.wait_until_forwarded()

    monkeypatch.setattr(keeper, "start", start_here)
    for name in ("TICK_SECONDS", "PROBE_EVERY_SECONDS", "EAGER_PAUSE_SECONDS"):
        monkeypatch.setattr(keeper, name, 0.05)
    cluster.connect()
    asleep = cluster.kubectl()
    with monkeypatch.context() as patch:
        patch.setattr(port_forward, "PROBE_SECONDS", 0.1)
        (cluster.folder / f"asleep-{asleep.pid}").touch()
        wait_until(lambda: has_ended(asleep))
    cluster.wait_until_forwarded()


def test_choices_and_faults_are_named(user, cluster):
    objects = cluster.api.objects
    elsewhere = body()
    elsewhere["metadata"]["namespace"] = "lab"
    objects[EVERYWHERE]["items"] += [elsewhere, body("second")]
    choices = user.refused("connect")
    assert "--system team --namespace lab" in choices and "--system second" in choices
    assert "It has:" in user.refused("connect", "--system", "third")
    assert "no MemorySystem" in user.refused("connect", "--namespace", "empty")
    assert "Found no cluster" in user.refused("connect", "--context", "gone")
    planned = user.json("connect", "--system=team", "--context=other", "--dry-run")
    assert planned["server"] == "other/agents/team" and not user.home.folder.exists()

    objects |= {EVERYWHERE: 403, IN_AGENTS: {"items": [body()]}, SECRET: 403}
    assert "a token is needed" in user.run("connect", fails=True)
    taken = user.server.url.rpartition(":")[2]
    assert "is in use" in user.refused("connect", "--port", taken)
    (cluster.folder / "pod").unlink()
    assert "pod is not running" in user.run("connect", fails=True)
    (user.programs / "kubectl").unlink()
    assert "kubectl is not on PATH" in user.refused("connect")
    assert Connection.of(user.home) is None and not user.settings.exists()


def test_a_teammate_needs_no_secret_and_may_move_to_a_laptop(user, cluster, issue):
    cluster.api.objects[SECRET] = 403
    assert cluster.connect("--token", issue())["ok"]
    user.serve()
    assert "stop the port-forward" in user.json("connect", "--url", user.server.url)["changes"]
    assert "revive" not in user.connection and not keeper.is_running(user.home)


@pytest.mark.parametrize("manager", ["systemctl", "launchctl"])
def test_the_keeper_is_started_at_login(user, cluster, monkeypatch, manager):
    monkeypatch.setattr(autostart, "_is_mac", lambda: manager == "launchctl")
    user.add_program(manager, '#!/bin/sh\necho "$@" >> "$HOME/told"\n')
    cluster.connect()
    file, told = autostart.file_of(user.home), user.folder / "told"
    if manager == "launchctl":
        assert plistlib.loads(file.read_bytes())["ProgramArguments"] == user.connection["revive"]
    else:
        line = file.read_text().partition("ExecStart=")[2].partition("\n")[0]
        assert "$$my 100%% " in line
        assert shlex.split(line.replace("%%", "%").replace("$$", "$")) == user.connection["revive"]
    assert told.read_text().splitlines()[-1].endswith(file.name)
    user.run("disconnect")
    assert not file.exists()
    assert {"disable", "bootout"} & {*told.read_text().splitlines()[-1].split()}
