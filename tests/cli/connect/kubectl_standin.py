"""Plays `kubectl port-forward`. Files beside the kubeconfig say what the cluster does.

`pod` has the server's port; without it kubectl ends, as the real one does. While `asleep-PID`
exists, that run accepts connections and answers none. Each run adds a line to `runs`.
"""

import json
import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

FOLDER = Path(os.environ["KUBECONFIG"]).parent


def pod_port():
    try:
        return int((FOLDER / "pod").read_text())
    except FileNotFoundError:
        sys.exit("error: unable to forward port because pod is not running")


def pump(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


with (FOLDER / "runs").open("a") as runs:
    runs.write(json.dumps({"pid": os.getpid(), "arguments": sys.argv[1:]}) + "\n")
pod_port()
listener, unanswered = socket.create_server(("127.0.0.1", int(sys.argv[-1].split(":")[0]))), []
while True:
    near = listener.accept()[0]
    if (FOLDER / f"asleep-{os.getpid()}").exists():
        unanswered.append(near)
        continue
    far = socket.create_connection(("127.0.0.1", pod_port()))
    for ends in ((near, far), (far, near)):
        threading.Thread(target=pump, args=ends, daemon=True).start()
