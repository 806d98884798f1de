"""Calls to a system's API through a Service, with its admin token."""

from typing import Any

import httpx

from memsys.canary import Call, CallFailed
from memsys_operator.builders import auth
from memsys_operator.builders.mcp import PORT
from memsys_operator.kube import Kube, OperatorError
from memsys_operator.pod_calls import parsed
from memsys_operator.resource import Manifest, MemorySystem

TIMEOUT_SECONDS = 60


class ServiceCalls:
    """Inside the cluster a call is direct. Outside, the API server passes it on."""

    def __init__(self, kube: Kube, http: httpx.Client, seconds: float = TIMEOUT_SECONDS) -> None:
        self._kube = kube
        self._http = http
        self._seconds = seconds

    def connect(self, system: MemorySystem, service: Manifest) -> Call:
        secret = self._kube.get("Secret", system.metadata.namespace, auth.secret_name(system))
        token = auth.token_in(secret)
        name = f"Service {service['metadata']['name']}"

        def call(method: str, path: str, body: Any) -> Any:
            if token is None:
                raise CallFailed(f"Secret {auth.secret_name(system)} has no usable token.")
            try:
                status, text = self._send(service, f"Bearer {token}", method, path, body)
            except (httpx.HTTPError, OperatorError) as error:
                raise CallFailed(f"{name} did not answer ({type(error).__name__}).") from None
            match reply := parsed(text):
                case dict() if status == 200:
                    return reply
                case {"error": {"message": str(message)}}:
                    raise CallFailed(message)
            raise CallFailed(f"{name} answered {method} {path} with HTTP {status}.")

        return call

    def _send(
        self, service: Manifest, bearer: str, method: str, path: str, body: Any
    ) -> tuple[int, str]:
        if not self._kube.in_cluster:
            # The API server keeps Authorization for itself.
            headers = {"X-Memsys-Authorization": bearer}
            return self._kube.call_through_proxy(
                service, method, path, body, headers, self._seconds
            )
        # By address, so that the times measured are not those of DNS.
        origin = httpx.URL(scheme="http", host=service["spec"]["clusterIP"], port=PORT)
        reply = self._http.request(
            method,
            origin.join(path),
            json=body,
            headers={"Authorization": bearer},
            timeout=self._seconds,
        )
        return reply.status_code, reply.text
