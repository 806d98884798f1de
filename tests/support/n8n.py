"""The real n8n, set up and started as the operator's pod would be."""

import fcntl
import os
import shutil
import socket
import subprocess
from functools import cache
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import httpx

from memsys_operator.builders import mcp
from tests.operator.systems import container, part, system
from tests.support import conda
from tests.support.server import wait_until

VERSION = "2.41.1"
NODE = 24
SECONDS = 900
OWNER = {"email": "owner@example.com", "password": "Test-password-1"}


@cache
def search_path():
    """A PATH with n8n, and the Node that it needs."""
    node = _node()
    prefix = conda.CACHE / f"n8n-{VERSION}"
    path = os.pathsep.join([str(prefix / "node_modules/.bin"), str(node), os.defpath])
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            flags = ["--prefix", prefix, "--no-audit", "--no-fund", "--ignore-scripts"]
            command = [node / "npm", "install", *flags, f"n8n@{VERSION}"]
            subprocess.run(command, env=os.environ | {"PATH": path}, check=True)
            (prefix / "installed").touch()
    return path


def _node():
    """Never the one on PATH, which may be of any version."""
    prefix = conda.CACHE / f"nodejs-{NODE}"
    conda.CACHE.mkdir(parents=True, exist_ok=True)
    with (conda.CACHE / "conda.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "bin/node").exists():
            assert shutil.which("micromamba"), f"install micromamba, to fetch Node {NODE}"
            source = ["--override-channels", "-c", "conda-forge", f"nodejs={NODE}"]
            subprocess.run(["micromamba", "create", "-qy", "-p", prefix, *source], check=True)
    return prefix / "bin"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class N8n:
    """It has the pod's settings, with local addresses, paths and secrets, and calls nobody."""

    def __init__(self, folder, database_url, memsys):
        self.folder, self.memsys = Path(folder), memsys
        self.token = memsys.token
        self.log = self.folder / "n8n.log"
        self.process = None
        port, address = free_port(), urlsplit(database_url)
        query = {name: values[0] for name, values in parse_qs(address.query).items()}
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
        self.local = {
            "PATH": search_path(),
            "HOME": str(folder),
            "N8N_USER_FOLDER": str(folder),
            "N8N_LISTEN_ADDRESS": "127.0.0.1",
            "N8N_PORT": str(port),
            "N8N_RUNNERS_BROKER_PORT": str(free_port()),
            "N8N_SECURE_COOKIE": "false",
            "N8N_LICENSE_AUTO_RENEW_ENABLED": "false",  # it would call n8n's makers
            "DB_POSTGRESDB_HOST": query.get("host") or unquote(address.hostname),
            "DB_POSTGRESDB_PORT": str(query.get("port") or address.port or 5432),
            "DB_POSTGRESDB_USER": query.get("user") or unquote(address.username),
            "DB_POSTGRESDB_PASSWORD": unquote(address.password or ""),
            "DB_POSTGRESDB_DATABASE": address.path.lstrip("/"),
        }

    def replace_pod(self, **workflows):
        """With these fields of spec.workflows."""
        self.stop()
        built = part("n8n", profile="full", workflows=workflows)
        (files,) = (one["data"] for one in built.support if one["kind"] == "ConfigMap")
        step = built.workload["spec"]["template"]["spec"]["initContainers"][-1]
        with self.log.open("a") as log:
            output = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            done = subprocess.run(
                step["command"],
                cwd=self._mount(files),
                env=self._environment(step),
                timeout=SECONDS,
                **output,
            )
            assert done.returncode == 0, self.log.read_text()[-3000:]
            environment = self._environment(container(built.workload))
            self.process = subprocess.Popen(["n8n"], cwd=self.folder, env=environment, **output)
        wait_until(self._has_gateway, SECONDS, "n8n's gateway")

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(120)

    def sign_in(self):
        self.http.post("/rest/owner/setup", json=OWNER | {"firstName": "A", "lastName": "B"})
        self.editor("POST", "/login", {"emailOrLdapLoginId": OWNER["email"]} | OWNER)

    def editor(self, method, path, body=None):
        """A call that n8n's own pages make."""
        reply = self.http.request(method, f"/rest{path}", json=body)
        assert reply.status_code == 200, reply.text
        return reply.json()["data"]

    def gateway(self, token=None, headers=None, **body):
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        return self.http.post("/webhook/memory-gateway", json=body, headers=headers)

    def _has_gateway(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        try:
            return self.gateway().status_code == 401 and self.http.get("/rest/settings").is_success
        except httpx.TransportError:
            return False

    def _mount(self, files):
        """As the kubelet does: links into a hidden folder."""
        volume = self.folder / "config map"
        shutil.rmtree(volume, ignore_errors=True)
        (volume / "..data").mkdir(parents=True)
        for name, text in files.items():
            local = text.replace(mcp.endpoint(system()), self.memsys.url)
            (volume / "..data" / name).write_text(local)
            (volume / name).symlink_to(f"..data/{name}")
        return volume

    def _environment(self, container):
        secrets = {"token": self.token, "master": "the master key", "password": ""}
        given = {
            one["name"]: one.get("value") or secrets[one["valueFrom"]["secretKeyRef"]["key"]]
            for one in container["env"]
        }
        return given | self.local
