from datetime import datetime

import pytest

from memsys_operator.canary_runs import CanaryRuns
from memsys_operator.models import Models
from memsys_operator.observer import Observer
from memsys_operator.reconciler import Reconciler
from memsys_operator.workflow_reports import WorkflowReports
from tests.operator.fake_kube import CREATED, FakeKube
from tests.operator.systems import INSTALLATION, body


@pytest.fixture
def kube():
    kube = FakeKube()
    kube.put(body())
    return kube


@pytest.fixture
def announced():
    return []


@pytest.fixture
def reconcile(kube, announced):
    return Reconciler(
        "agents",
        "team",
        kube,
        INSTALLATION,
        Observer(kube, ask_server=lambda pod: None, models=Models(calls=None)),  # no pod runs here
        canary_runs=CanaryRuns("interval", None, lambda _: None),
        upgrade_runs=CanaryRuns("upgrade", None, lambda _: None),
        workflow_reports=WorkflowReports(connect=None),
        post=lambda _, event: announced.append(event),
        publish=lambda _: None,
        clock=lambda: datetime.fromisoformat(CREATED),
    ).reconcile
