"""The few calls that the operator makes to the Kubernetes API."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import kubernetes
import urllib3

from memsys_operator.names import MANAGER
from memsys_operator.resource import API_VERSION, GROUP, KIND, Manifest
from memsys_operator.resource.base import Metadata
from memsys_operator.resource.requests import BACKUP_KIND, RESTORE_KIND

TIMEOUT_SECONDS = 10

API_VERSIONS = {
    **dict.fromkeys([KIND, BACKUP_KIND, RESTORE_KIND], f"{GROUP}/{API_VERSION}"),
    "ConfigMap": "v1",
    "CronJob": "batch/v1",
    "Deployment": "apps/v1",
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "Job": "batch/v1",
    "NetworkPolicy": "networking.k8s.io/v1",
    "PersistentVolumeClaim": "v1",
    "Pod": "v1",
    "PodDisruptionBudget": "policy/v1",
    "Secret": "v1",
    "Service": "v1",
    "StatefulSet": "apps/v1",
}

_library: Any = kubernetes  # its dynamic client has no annotations


class OperatorError(Exception):
    """The base of the operator's errors."""


class Unavailable(OperatorError):
    """A call failed for a reason that passes, so the next pass tries it again."""


class ServerFailed(Unavailable):
    """The API server answered with a failure of its own, as when a webhook is down."""


class Refused(OperatorError):
    """The API server will not do this until someone changes the request or the cluster."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def identity(kind: str, metadata: Metadata) -> Manifest:
    """Enough of an object to write its status or an event. A successor of its name is not meant."""
    named = metadata.model_dump(include={"name", "namespace", "uid"})
    return {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": named}


class Kube:
    """Blocking calls, each with a deadline. Objects are plain dictionaries."""

    def __init__(self, client: Any, *, in_cluster: bool) -> None:
        self.in_cluster = in_cluster
        with _translated_errors():
            self._client = _library.dynamic.DynamicClient(client)
            self._resources = {kind: self._discover(kind) for kind in API_VERSIONS}

    @classmethod
    def connect(cls) -> "Kube":
        """Uses the pod's service account, else KUBECONFIG, in the same order as kopf."""
        config = _library.config
        try:
            config.load_incluster_config()
            in_cluster = True
        except config.ConfigException:
            in_cluster = False
            try:
                config.load_kube_config()
            except config.ConfigException as error:
                raise OperatorError(
                    f"Found no cluster: {error} Set KUBECONFIG, or run the operator in a pod."
                ) from error
        return cls(_library.client.ApiClient(), in_cluster=in_cluster)

    def get(self, kind: str, namespace: str, name: str) -> Manifest | None:
        try:
            return self._call("get", self._path(kind, namespace, name))
        except Refused as refusal:
            if refusal.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    def find(self, kind: str, namespace: str, labels: dict[str, str]) -> list[Manifest]:
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        found = self._call("get", self._path(kind, namespace), label_selector=selector)
        return [item | {"kind": kind} for item in found["items"]]

    def create(self, manifest: Manifest) -> Manifest:
        path = self._path(manifest["kind"], manifest["metadata"]["namespace"])
        return self._call("post", path, body=manifest, field_manager=MANAGER)

    def apply(self, manifest: Manifest, subresource: str = "") -> Manifest:
        return self._call(
            "patch",
            f"{self._path_of(manifest)}/{subresource}".rstrip("/"),
            body=manifest,
            content_type="application/apply-patch+yaml",
            field_manager=MANAGER,
            force_conflicts=True,
        )

    def merge(self, live: Manifest, patch: Manifest) -> Manifest:
        """Patches an object, unless it has changed since it was read."""
        version = {"resourceVersion": live["metadata"]["resourceVersion"]}
        return self._call(
            "patch",
            self._path_of(live),
            body=patch | {"metadata": patch.get("metadata", {}) | version},
            content_type="application/merge-patch+json",
            field_manager=MANAGER,
        )

    def delete(self, live: Manifest) -> None:
        """Deletes this very object. A workload stays until its pods are gone."""
        has_pods = "template" in live.get("spec", {})
        options = {
            "preconditions": {"uid": live["metadata"]["uid"]},
            "propagationPolicy": "Foreground" if has_pods else "Background",
        }
        try:
            self._call("delete", self._path_of(live), body=options)
        except Refused as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise

    def lines_through_proxy(
        self, pod: Manifest, port: int, path: str, body: Manifest | None, seconds: float
    ) -> Iterator[str]:
        """A pod's HTTP reply, whatever its status, fetched by the API server."""
        metadata = pod["metadata"]
        proxy = self._path("Pod", metadata["namespace"], f"{metadata['name']}:{port}")
        method = "get" if body is None else "post"
        with _translated_errors():
            try:
                reply = self._send(method, f"{proxy}/proxy{path}", seconds, body=body)
            except _library.client.ApiException as error:
                yield _text(error.body)
                return
            with reply:
                yield from (line.decode(errors="replace") for line in reply)

    def call_through_proxy(
        self,
        service: Manifest,
        method: str,
        path: str,
        body: Any,
        headers: dict[str, str],
        seconds: float,
    ) -> tuple[int, str]:
        """The status and text of a Service's reply, fetched by the API server."""
        metadata = service["metadata"]
        proxy = self._path("Service", metadata["namespace"], f"{metadata['name']}:http")
        with _translated_errors():
            try:
                reply = self._send(
                    method, f"{proxy}/proxy{path}", seconds, body=body, header_params=headers
                )
            except _library.client.ApiException as error:
                return error.status, _text(error.body)
            return reply.status, _text(reply.data)

    def _discover(self, kind: str) -> Any:
        try:
            return self._client.resources.get(api_version=API_VERSIONS[kind], kind=kind)
        except _library.dynamic.exceptions.ResourceNotFoundError as error:
            raise OperatorError(
                f"The cluster has no kind {kind}. Install the CRDs: memsys install"
            ) from error

    def _path(self, kind: str, namespace: str, name: str | None = None) -> str:
        return str(self._resources[kind].path(name=name, namespace=namespace))

    def _path_of(self, manifest: Manifest) -> str:
        metadata = manifest["metadata"]
        return self._path(manifest["kind"], metadata["namespace"], metadata["name"])

    def _send(self, method: str, path: str, seconds: float, **options: Any) -> Any:
        return self._client.request(
            method, path, serialize=False, _request_timeout=(TIMEOUT_SECONDS, seconds), **options
        )

    def _call(self, method: str, path: str, **options: Any) -> Manifest:
        with _translated_errors():
            return dict(json.loads(self._send(method, path, TIMEOUT_SECONDS, **options).data))


def _text(body: object) -> str:
    return body.decode(errors="replace") if isinstance(body, bytes) else str(body)


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except _library.client.ApiException as error:
        try:
            message = json.loads(error.body)["message"]
        except (TypeError, ValueError, KeyError):
            message = f"{error.status} {error.reason}"
        # A manifest that does not fit its schema comes back from server-side apply as a 500.
        if error.status in (400, 403, 404, 422) or "failed to create typed patch" in message:
            raise Refused(error.status, message) from None
        raise (Unavailable if error.status == 409 else ServerFailed)(message) from None
    except urllib3.exceptions.HTTPError as error:
        raise Unavailable(f"Cannot reach the Kubernetes API: {error}") from None
