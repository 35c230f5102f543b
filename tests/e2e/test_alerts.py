"""The alerts under promtool, and Argo CD's health check under Lua."""

from pathlib import Path

import pytest
from harness.manifests import FIXTURES
from harness.needs import ROOT, Needs
from harness.processes import run


def test_the_alerts_fire_when_they_should(needs: Needs) -> None:
    needs("promtool")
    assert "SUCCESS" in run("promtool", "test", "rules", FIXTURES / "alerts-test.yaml")


@pytest.mark.parametrize(
    ("seen", "ready", "reason", "expected"),
    [
        (2, "True", "Released", "Healthy"),
        (1, "True", "Released", "Progressing"),
        (1, "True", "Paused", "Progressing"),
        (2, "False", "Released", "Progressing"),
        (2, "True", "Soaking", "Progressing"),
        (2, "False", "AwaitingApproval", "Suspended"),
        (2, "True", "Paused", "Degraded"),
    ],
)
def test_argo_cd_sees_the_rollout(
    needs: Needs, tmp_path: Path, seen: int, ready: str, reason: str, expected: str
) -> None:
    needs("lua")
    script = tmp_path / "check.lua"
    script.write_text(f"""
        obj = {{metadata = {{generation = 2}}, status = {{conditions = {{
          {{type = "Synced", status = "True", observedGeneration = 2}},
          {{type = "RolloutObserved", status = "True", message = "{seen}"}},
          {{type = "Ready", status = "{ready}"}},
          {{type = "Sequenced", status = "{reason == "Released"}", reason = "{reason}"}},
        }}}}}}
        io.write(dofile("{ROOT}/deploy/gitops/argocd-health.lua").status)
    """)
    assert run("lua", script) == expected
