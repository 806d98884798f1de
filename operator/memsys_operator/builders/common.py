"""The objects that every component is made of."""

from datetime import timedelta

from memsys_operator import names
from memsys_operator.builders.part import GeneratedSecret
from memsys_operator.resource import API_VERSION, GROUP, KIND, Backend, Manifest, MemorySystem


def owner_reference(system: MemorySystem) -> Manifest:
    return {
        "apiVersion": f"{GROUP}/{API_VERSION}",
        "kind": KIND,
        "name": system.metadata.name,
        "uid": system.metadata.uid,
        "controller": True,
    }


def metadata(system: MemorySystem, component: str, name: str) -> Manifest:
    return {
        "name": name,
        "namespace": system.metadata.namespace,
        "labels": names.labels(system, component),
    }


def owned(
    system: MemorySystem,
    component: str,
    api_version: str,
    kind: str,
    spec: Manifest,
    name: str = "",
) -> Manifest:
    """An object that Kubernetes deletes along with the MemorySystem."""
    named = metadata(system, component, name or names.object_name(system, component))
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": named | {"ownerReferences": [owner_reference(system)]},
        "spec": spec,
    }


def generated_secret(
    system: MemorySystem,
    component: str,
    *keys: str,
    name: str = "",
    needed_by: tuple[str, ...] = (),
) -> GeneratedSecret:
    named = metadata(system, component, name or names.secret_name(system, component))
    return GeneratedSecret(
        {"apiVersion": "v1", "kind": "Secret", "metadata": named}, keys, needed_by
    )


def volume_claim(
    system: MemorySystem, component: str, settings: Backend, default_size: str, name: str = ""
) -> Manifest:
    """A claim of its own, because a StatefulSet's claim template can never be changed."""
    spec: Manifest = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": settings.storage or default_size}},
    }
    if settings.storage_class_name:
        spec["storageClassName"] = settings.storage_class_name
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": metadata(system, component, name or names.object_name(system, component)),
        "spec": spec,
    }


def service(system: MemorySystem, component: str, port_name: str, port: int) -> Manifest:
    spec = {
        "selector": names.selector(system, component),
        "ports": [{"name": port_name, "port": port, "targetPort": port_name}],
    }
    return owned(system, component, "v1", "Service", spec)


def stateful_set_name(system: MemorySystem, component: str) -> str:
    return names.object_name(system, component, names.STATEFUL_SET_LIMIT)


def stateful_set(system: MemorySystem, component: str, template: Manifest) -> Manifest:
    spec = {
        "replicas": 1,
        "serviceName": names.object_name(system, component),
        # With OrderedReady, a pod stuck on a bad image is not replaced once that is fixed.
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": names.selector(system, component)},
        "template": template,
    }
    name = stateful_set_name(system, component)
    return owned(system, component, "apps/v1", "StatefulSet", spec, name)


def deployment(system: MemorySystem, component: str, template: Manifest, replicas: int) -> Manifest:
    spec = {
        "replicas": replicas,
        # An old pod goes only once a new one is ready.
        "strategy": {
            "type": "RollingUpdate",
            "rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1},
        },
        "selector": {"matchLabels": names.selector(system, component)},
        "template": template,
    }
    return owned(system, component, "apps/v1", "Deployment", spec)


def job_spec(component: str, template: Manifest, timeout: timedelta) -> Manifest:
    """A failure that the command reports is final. A pod that was killed is replaced."""
    reported = {"containerName": component, "operator": "In", "values": [1, 2]}
    return {
        "activeDeadlineSeconds": int(timeout.total_seconds()),
        "backoffLimit": 2,
        "podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": reported}]},
        "template": template | {"spec": template["spec"] | {"restartPolicy": "Never"}},
    }


def disruption_budget(system: MemorySystem, component: str) -> Manifest:
    """One pod at a time, so that it never stops a node from being drained."""
    spec = {
        "maxUnavailable": 1,
        "unhealthyPodEvictionPolicy": "AlwaysAllow",
        "selector": {"matchLabels": names.selector(system, component)},
    }
    return owned(system, component, "policy/v1", "PodDisruptionBudget", spec)
