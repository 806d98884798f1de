"""Makes the cluster's objects match a stack."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from memsys_operator import inventory, names, retention, rollout
from memsys_operator.builders.part import Part
from memsys_operator.builders.stack import Stack
from memsys_operator.findings import Finding
from memsys_operator.inventory import Objects, is_being_deleted, is_ours
from memsys_operator.kube import Kube, Refused, ServerFailed
from memsys_operator.names import title
from memsys_operator.obstacles import missing_given_secrets, obstacles
from memsys_operator.resource import Manifest, MemorySystem

# By title: the manifest last applied, and the resourceVersion that it left.
Applied = dict[str, tuple[Manifest, str]]


@dataclass(frozen=True)
class Outcome:
    live: Objects
    """The system's objects that exist."""
    findings: list[Finding]
    """Why the objects do not match the stack."""
    current: set[str]
    """The titles of those that do match."""


def converge(kube: Kube, system: MemorySystem, stack: Stack, applied: Applied) -> Outcome:
    work = _Work(kube, system, applied, inventory.read(kube, system, stack))
    # Before anything can stop the pass: a change to Retain must hold whatever else is wrong.
    work.follow_deletion_policy()
    if in_the_way := list(obstacles(system, stack, work.live)):
        work.findings += in_the_way
    else:
        work.findings += missing_given_secrets(stack, work.live)
        # Secrets come first, so a volume without its Secret always means that the Secret was lost.
        if work.fill_secrets(stack):
            work.remove_unwanted(stack)
            for part in stack.parts:
                work.apply_part(part, stack.replaces_lost_volumes)
            for manifest in [*stack.backups, *stack.cron_jobs]:
                work.apply(manifest)
        work.follow_deletion_policy()
    ours = {name: found for name, found in work.live.items() if is_ours(system, found)}
    return Outcome(ours, list(dict.fromkeys(work.findings)), work.current)


@dataclass
class _Work:
    kube: Kube
    system: MemorySystem
    applied: Applied
    live: Objects
    findings: list[Finding] = field(default_factory=list)
    current: set[str] = field(default_factory=set)

    def follow_deletion_policy(self) -> None:
        for name, found in self.live.items():
            if found["kind"] in ("Secret", inventory.CLAIM) and is_ours(self.system, found):
                with self._noting_refusal(name):
                    self._keep(retention.follow_deletion_policy(self.kube, self.system, found))

    def fill_secrets(self, stack: Stack) -> bool:
        for secret in stack.secrets:
            name = title(secret.manifest)
            with self._noting_refusal(name):
                self.live[name] = retention.fill_secret(self.kube, secret, self.live.get(name))
            if name not in self.live:
                return False
        return True

    def remove_unwanted(self, stack: Stack) -> None:
        wanted = set(map(title, stack.manifests()))
        for name, found in list(self.live.items()):
            is_removable = found["kind"] in inventory.REMOVABLE_KINDS and name not in wanted
            if is_removable and inventory.is_owned(self.system, found):
                self._remove(name)

    def apply_part(self, part: Part, replaces_lost_volumes: bool) -> None:
        volumes = [
            claim
            for claim in part.volumes
            if replaces_lost_volumes or not self._was_lost(part, title(claim))
        ]
        for manifest in [*volumes, *part.support]:
            self.apply(manifest)
        if self._prepare_volumes(part):
            self.apply(rollout.completed(part, self.live), if_unchanged=bool(part.autoscaled))

    def _was_lost(self, part: Part, claim: str) -> bool:
        """An empty volume in its place would look like a healthy system with no memories."""
        workload = title(part.workload)
        if part.rebuildable or claim in self.live or workload not in self.live:
            return False
        message = (
            f"{claim} is gone. Apply a MemoryRestore, or delete {workload} to start with no data."
        )
        self.findings.append(Finding("VolumeMissing", message, essential=part.essential))
        return True

    def _prepare_volumes(self, part: Part) -> bool:
        """Returns whether the workload can be applied."""
        claims, workload = [title(claim) for claim in part.volumes], title(part.workload)
        if not all(claim in self.live for claim in claims):
            return False
        leaving = [claim for claim in claims if is_being_deleted(self.live[claim])]
        if leaving and not part.rebuildable:
            message = (
                f"{leaving[0]} is being deleted. Its data is lost as soon as its pod stops, "
                f"so changes to {workload} are held back."
            )
            self.findings.append(Finding("VolumeBeingDeleted", message))
            return False
        if leaving:
            # Kubernetes keeps a claim for as long as a pod uses it.
            self._stop(workload, f"{leaving[0]} was deleted")
            return False
        return not rollout.has_data_folder(part) or self._prepare_data_folder(part)

    def _prepare_data_folder(self, part: Part) -> bool:
        claim, workload = title(part.volumes[0]), title(part.workload)
        folder = rollout.data_folder(part, self.live)
        if inventory.annotation(self.live[claim], names.DATA_FOLDER) != folder:
            with self._noting_refusal(claim):
                note = {"metadata": {"annotations": {names.DATA_FOLDER: folder}}}
                self._keep(self.kube.merge(self.live[claim], note))
            if inventory.annotation(self.live[claim], names.DATA_FOLDER) != folder:
                return False
        if workload in self.live and rollout.folder_in_use(self.live[workload]) != folder:
            # All pods at once: in a rolling update, a new peer would try to join the old ones.
            self._stop(workload, "Its volumes or its password changed")
            return False
        return True

    def _stop(self, workload: str, cause: str) -> None:
        message = f"{workload} is starting over with no data, to be filled again. {cause}."
        self.findings.append(Finding("Starting", message, fault=False, essential=False))
        if workload in self.live:
            self._remove(workload)

    def _remove(self, name: str) -> None:
        if not is_being_deleted(self.live[name]):
            with self._noting_refusal(name):
                self.kube.delete(self.live[name])
                del self.live[name]

    def apply(self, manifest: Manifest, *, if_unchanged: bool = False) -> None:
        name, sent = title(manifest), manifest
        if found := self.live.get(name):
            if is_being_deleted(found):
                return
            if self.applied.get(name) == (manifest, _version(found)):
                return self.current.add(name)
            if if_unchanged:
                version = {"resourceVersion": _version(found)}
                sent = manifest | {"metadata": manifest["metadata"] | version}
        with self._noting_refusal(name):
            self.live[name] = self.kube.apply(sent)
            self.applied[name] = (manifest, _version(self.live[name]))
            self.current.add(name)

    def _keep(self, patched: Manifest) -> None:
        """Takes in a patch of our own, which is no reason to apply the object again."""
        name = title(patched)
        if name in self.applied and self.applied[name][1] == _version(self.live[name]):
            self.applied[name] = (self.applied[name][0], _version(patched))
        self.live[name] = patched

    @contextmanager
    def _noting_refusal(self, name: str) -> Iterator[None]:
        try:
            yield
        except (Refused, ServerFailed) as refusal:
            # Further lines, where there are any, are a diff of the whole object.
            cause = str(refusal).partition("\n")[0]
            self.findings.append(Finding("ChangeRefused", f"Kubernetes refused {name}: {cause}"))


def _version(live: Manifest) -> str:
    return str(live["metadata"]["resourceVersion"])
