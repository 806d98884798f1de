"""Reads what exists of a MemorySystem."""

from memsys_operator import names, retention
from memsys_operator.builders.stack import Stack
from memsys_operator.kube import Kube
from memsys_operator.resource import Manifest, MemorySystem

# Objects of these kinds hold no data, so they are removed once the spec no longer asks for them.
REMOVABLE_KINDS = (
    "Deployment",
    "CronJob",
    "StatefulSet",
    "Service",
    "ConfigMap",
    "NetworkPolicy",
    "HorizontalPodAutoscaler",
    "PodDisruptionBudget",
)
CLAIM = "PersistentVolumeClaim"

# By title.
Objects = dict[str, Manifest]


def read(kube: Kube, system: MemorySystem, stack: Stack) -> Objects:
    """What has the system's labels, or a name that the stack uses, whoever it belongs to."""
    namespace = system.metadata.namespace
    live = {
        names.title(found): found
        for kind in (*REMOVABLE_KINDS, CLAIM)
        for found in kube.find(kind, namespace, names.system_selector(system))
    }
    secrets = [*stack.kept_secrets, *(secret.name for secret in stack.given_secrets)]
    named = [(manifest["kind"], manifest["metadata"]["name"]) for manifest in stack.manifests()]
    for kind, name in dict.fromkeys([*named, *(("Secret", name) for name in secrets)]):
        if f"{kind} {name}" not in live and (found := kube.get(kind, namespace, name)):
            live[names.title(found)] = found
    return live


def is_owned(system: MemorySystem, live: Manifest) -> bool:
    owners = live["metadata"].get("ownerReferences", [])
    return any(owner["uid"] == system.metadata.uid for owner in owners)


def is_ours(system: MemorySystem, live: Manifest) -> bool:
    if retention.goes_with_earlier_system(system, live):
        return False
    return is_owned(system, live) or names.is_labelled_for(system, live)


def is_being_deleted(live: Manifest) -> bool:
    return "deletionTimestamp" in live["metadata"]


def annotation(manifest: Manifest, key: str) -> str:
    return str(manifest["metadata"].get("annotations", {}).get(key, ""))
