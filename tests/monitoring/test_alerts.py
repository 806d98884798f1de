"""The rules, in the real promtool. Each case gives series, one value a step."""

import subprocess

import pytest
import yaml

from tests.monitoring.assets import ALERTS, ALERTS_FILE
from tests.support import debian

pytestmark = pytest.mark.slow


def condition(kind, status, reason="Any"):
    return f'memsys_system_condition{{condition="{kind}", status="{status}", reason="{reason}"}}'


def calls(outcome):
    return f'memsys_tool_calls_total{{outcome="{outcome}"}}'


def recalls_within(seconds):
    return f'memsys_tool_seconds_bucket{{tool="memory_recall", le="{seconds}"}}'


def of_a_workflow(trouble):
    return f'memsys_workflow_{trouble}{{workflow="ttl-sweep"}}'


ALWAYS, OPERATOR = "1x2000", 'up{job="memsys-operator"}'
REFUSED = 'memsys_refused_requests_total{code="unavailable"}'
HEALTHY = {
    **{condition(kind, "True"): ALWAYS for kind in ("Ready", "CanaryPassing", "BackupFresh")},
    condition("Degraded", "False"): ALWAYS,
    condition("RestoreVerified", "True"): ALWAYS,
    'memsys_system_upgrade{phase="Testing"}': ALWAYS,
    "memsys_system_backup_succeeded{}": ALWAYS,
    "memsys_system_drill_age_seconds{}": "600000x2000",
    "memsys_system_repairs_total{}": "7x10 8x10 9x2000",
    calls("ok"): "0+100x2000",
    calls("not_found"): "0+100x2000",
    calls("internal"): "0+1x2000",
    REFUSED: "0x2000",
    recalls_within("1.0"): "0+99x2000",
    recalls_within("2.5"): "0+100x2000",
    recalls_within("+Inf"): "0+100x2000",
    "memsys_pending{}": "9000-1x2000",
    of_a_workflow("failed"): "0x2000",
    of_a_workflow("overdue"): "0x2000",
    "memsys_workflow_unclaimed_runs{}": "0x2000",
    OPERATOR: ALWAYS,
    "memsys_operator_reconcile_errors_total{}": "0+1x2000",
    "memsys_operator_reconcile_seconds_count{}": "0+10x2000",
}
# The alert, a step at which it still waits, one at which it fires, and what differs from health.
BY_MINUTE = [
    ("NotReady", 9, 10, {condition("Ready", "False", "Starting"): "1x4 stale",
                         condition("Ready", "False", "Crashing"): "_x5 1x60"}),
    ("Degraded", 14, 15, {condition("Degraded", "True"): ALWAYS}),
    ("UpgradeFailed", 2, 3, {'memsys_system_upgrade{phase="Failed"}': "_x3 1x60"}),
    ("CanaryFailing", 9, 10, {condition("CanaryPassing", "False"): ALWAYS}),
    ("IndexKeepsDrifting", 32, 33, {"memsys_system_repairs_total{}": "7x10 8x10 9x10 10x60"}),
    ("BackupStale", 14, 15, {condition("BackupFresh", "False", "TooOld"): ALWAYS}),
    ("BackupFailed", 2, 3, {"memsys_system_backup_succeeded{}": "1x2 0x60"}),
    ("RestoreUnverified", 2, 3, {condition("RestoreVerified", "False"): "_x3 1x60"}),
    ("CallsFailing", 10, 11, {calls("internal"): "0+20x60"}),
    ("CallsFailing", 10, 11, {REFUSED: "0+20x60"}),
    ("RecallSlow", 15, 16, {recalls_within("1.0"): "0+90x60"}),
    ("BacklogStuck", 29, 30, {"memsys_pending{}": "500x60"}),
    ("WorkflowFailed", 2, 3, {of_a_workflow("failed"): "0x2 1x60"}),
    ("WorkflowOverdue", 14, 15, {of_a_workflow("overdue"): ALWAYS}),
    ("WorkerMissing", 9, 10, {"memsys_workflow_unclaimed_runs{}": "2x60"}),
    ("OperatorDown", 9, 10, {OPERATOR: "0x60"}),
    ("OperatorFailing", 15, 16, {"memsys_operator_reconcile_errors_total{}": "0+5x60"}),
]  # fmt: skip
BY_HOUR = [
    ("NeverBackedUp", 25, 26, {condition("BackupFresh", "False", "NoBackup"): ALWAYS}),
    ("NeverDrilled", 191, 192, {condition("RestoreVerified", "Unknown", "NoDrillYet"): ALWAYS}),
    ("DrillsStopped", 768, 769, {"memsys_system_drill_age_seconds{}": "0+3600x2000"}),
]


def promtool(*arguments):
    program = debian.program("promtool", "prometheus")
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def case(unit, series, firing):
    """`firing` has, for some steps, every alert that fires then."""

    def sample(alert):
        system = "" if "Operator" in alert else ', system="agents/team"'
        return {"labels": f'{{alertname="{alert}"{system}}}', "value": 1}

    def of_the_system(name):
        is_shared = "operator" in name
        return name if is_shared else name.replace("{", '{system="agents/team", ')

    return {
        "interval": f"1{unit}",
        "input_series": [{"series": of_the_system(s), "values": v} for s, v in series.items()],
        "promql_expr_test": [
            {
                "expr": 'sum by (alertname, system) (ALERTS{alertstate="firing"})',
                "eval_time": f"{step}{unit}",
                "exp_samples": list(map(sample, alerts)),
            }
            for step, alerts in firing.items()
        ],
    }


def test_the_rules_are_valid():
    promtool("check", "rules", ALERTS_FILE)


@pytest.mark.parametrize(("unit", "faults"), [("m", BY_MINUTE), ("h", BY_HOUR)])
def test_each_fault_fires_its_alert_and_no_other_and_health_fires_none(tmp_path, unit, faults):
    assert {f"Memsys{name}" for name, *_ in BY_MINUTE + BY_HOUR} == set(ALERTS)
    cases = [case(unit, HEALTHY, {60: []})] + [
        case(unit, HEALTHY | fault, {waits: [], fires: [f"Memsys{name}"]})
        for name, waits, fires, fault in faults
    ]
    suite = {"rule_files": [str(ALERTS_FILE)], "evaluation_interval": f"1{unit}", "tests": cases}
    (tmp_path / "suite.yaml").write_text(yaml.safe_dump(suite))
    promtool("test", "rules", tmp_path / "suite.yaml")
