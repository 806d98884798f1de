"""The kopf handlers. They only say which MemorySystem to look at."""

import logging
from typing import Any, cast

import kopf

from memsys_operator import names
from memsys_operator.findings import Event
from memsys_operator.loops import Loops
from memsys_operator.resource import API_VERSION, GROUP, PLURAL, Manifest

logger = logging.getLogger(__name__)

# Secrets are read at each pass instead, so that the operator needs no right to list them.
WATCHED_CHILDREN = [
    ("", "v1", "pods"),
    ("", "v1", "services"),
    ("", "v1", "configmaps"),
    ("apps", "v1", "deployments"),
    ("apps", "v1", "statefulsets"),
    ("batch", "v1", "cronjobs"),
    ("batch", "v1", "jobs"),
    ("", "v1", "persistentvolumeclaims"),
    ("networking.k8s.io", "v1", "networkpolicies"),
    ("autoscaling", "v2", "horizontalpodautoscalers"),
    ("policy", "v1", "poddisruptionbudgets"),
]


def build_registry(loops: Loops) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()

    @kopf.on.login(id="login", registry=registry)
    def log_in(**context: Any) -> kopf.ConnectionInfo | None:
        return kopf.login_via_client(**context)

    @kopf.on.event(GROUP, API_VERSION, PLURAL, registry=registry)
    async def system_changed(body: kopf.Body, event: kopf.RawEvent, **_: Any) -> None:
        # Were our own report to start a pass, a moving figure of progress would never let it rest.
        is_reported = body.status.get("observedGeneration") == body["metadata"].get("generation")
        if not (event["type"] == "MODIFIED" and is_reported):
            loops.follow(body["metadata"]["namespace"], body["metadata"]["name"])

    async def request_changed(body: kopf.Body, **_: Any) -> None:
        loops.follow(body["metadata"]["namespace"], body.spec["system"])

    for plural in ("memorybackups", "memoryrestores"):
        kopf.on.event(GROUP, API_VERSION, plural, id=plural, registry=registry)(request_changed)

    async def child_changed(body: kopf.Body, **_: Any) -> None:
        loops.wake(body["metadata"]["namespace"], body.meta.labels.get(names.INSTANCE, ""))

    for group, version, plural in WATCHED_CHILDREN:
        kopf.on.event(group, version, plural, id=plural, registry=registry)(child_changed)

    @kopf.on.cleanup(id="stop", registry=registry)
    async def stop(**_: Any) -> None:
        await loops.close()

    return registry


def build_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True  # so it needs no right to watch CRDs and namespaces
    settings.posting.reporting_component = names.MANAGER
    settings.posting.event_name_prefix = "memsys-"
    settings.posting.default_backoffs = ()  # a namespace being deleted refuses events for good
    settings.networking.connect_timeout = 10
    settings.networking.request_timeout = 60
    # A watch can stall without closing, so none is kept for long.
    settings.watching.server_timeout = 60
    settings.watching.client_timeout = 70
    for child in WATCHED_CHILDREN:
        settings.watching.label_selectors[child] = f"{names.MANAGED_BY}={names.MANAGER}"
    return settings


def post(body: Manifest, event: Event) -> None:
    """Reports in the log and as a Kubernetes event."""
    metadata = body["metadata"]
    logger.info("[%s/%s] %s", metadata["namespace"], metadata["name"], event.message)
    kopf.event(
        kopf.Body(cast(kopf.RawBody, body)),
        type="Warning" if event.is_warning else "Normal",
        reason=event.reason,
        message=event.message,
    )
