"""Wires the operator together and runs it."""

import logging
import os
from datetime import UTC, datetime
from functools import partial

import httpx
import kopf

from memsys import logs
from memsys.version import VERSION
from memsys_operator import handlers, workflow_reports
from memsys_operator.builders.part import Installation
from memsys_operator.canary_runs import CanaryRuns
from memsys_operator.kube import Kube, OperatorError
from memsys_operator.loops import Loops, Pace, Pass
from memsys_operator.metrics import OperatorMetrics
from memsys_operator.models import Models
from memsys_operator.observer import Observer
from memsys_operator.pod_calls import PodCalls
from memsys_operator.readiness import ask_server
from memsys_operator.reconciler import Reconciler
from memsys_operator.resource import Status
from memsys_operator.service_calls import ServiceCalls

logger = logging.getLogger(__name__)


def run(
    namespace: str | None = None, liveness_port: int | None = None, metrics_port: int | None = None
) -> None:
    """Runs until SIGTERM or SIGINT, in a pod or against KUBECONFIG.

    MEMSYS_IMAGE names the image for a MemorySystem that names none. MEMSYS_OPERATOR_NAMESPACE is
    where the operator's pod runs, for the NetworkPolicies that must let it in.
    """
    logs.configure()
    metrics = OperatorMetrics()
    if metrics_port:
        metrics.serve(metrics_port)
    try:
        kube = Kube.connect()
    except OperatorError as error:
        raise SystemExit(str(error)) from None

    installation = Installation(
        image=os.environ.get("MEMSYS_IMAGE") or f"memsys:{VERSION}",
        namespace=os.environ.get("MEMSYS_OPERATOR_NAMESPACE") or None,
    )
    # A new connection for each call: a pod's address passes to other pods.
    limits = httpx.Limits(max_keepalive_connections=0)
    with httpx.Client(trust_env=False, limits=limits) as http:
        calls, connect = PodCalls(kube, http), ServiceCalls(kube, http).connect
        connect_briefly = ServiceCalls(kube, http, workflow_reports.TIMEOUT_SECONDS).connect

        def make_pass(namespace: str, name: str) -> Pass:
            def publish(status: Status | None) -> None:
                if status:
                    metrics.observe(namespace, name, status.manifest())
                else:
                    metrics.forget(namespace, name)

            wake = loops.alarm(namespace, name)
            reconciler = Reconciler(
                namespace,
                name,
                kube,
                installation,
                Observer(kube, partial(ask_server, calls), Models(calls)),
                canary_runs=CanaryRuns("interval", connect, wake),
                upgrade_runs=CanaryRuns("upgrade", connect, wake),
                workflow_reports=workflow_reports.WorkflowReports(connect_briefly),
                post=handlers.post,
                publish=publish,
                clock=partial(datetime.now, UTC),
            )

            def timed_pass() -> bool:
                with metrics.reconciling():
                    return reconciler.reconcile()

            return timed_pass

        loops = Loops(make_pass, Pace())
        logger.info("Operator %s manages %s.", VERSION, namespace or "all namespaces")
        kopf.run(
            registry=handlers.build_registry(loops),
            settings=handlers.build_settings(),
            standalone=True,
            clusterwide=not namespace,
            namespaces=[namespace] if namespace else [],
            liveness_endpoint=f"http://0.0.0.0:{liveness_port}/healthz" if liveness_port else None,
        )
