"""Our own commands, run against the tests' API server."""

import json
import subprocess
from pathlib import Path

from harness.api import Api, ref
from harness.kubernetes import GUEST
from harness.manifests import Object
from harness.needs import program
from harness.processes import TIMEOUT_SECONDS

RBAC = "rbac.authorization.k8s.io/v1"


def command(
    kubeconfig: Path, *arguments: str | Path, answer: str = ""
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [program("function-rollout"), *arguments, "--kubeconfig", kubeconfig],
        env={},
        input=answer,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )


def output(kubeconfig: Path, *arguments: str | Path) -> str:
    """Of a command that must succeed."""
    done = command(kubeconfig, *arguments)
    if done.returncode:
        raise ChildProcessError(f"exit {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def guest(api: Api, namespace: str, *rules: tuple[str, str, str]) -> Path:
    """The kubeconfig of a user who has these rights, each a group, a resource and verbs."""
    granted = [
        {"apiGroups": [group], "resources": [resource], "verbs": verbs.split()}
        for group, resource, verbs in rules
    ]
    api.apply(ref(RBAC, "Role", GUEST, namespace) | {"rules": granted})
    binding = {
        "roleRef": {"apiGroup": RBAC.partition("/")[0], "kind": "Role", "name": GUEST},
        "subjects": [{"kind": "User", "name": GUEST}],
    }
    api.apply(ref(RBAC, "RoleBinding", GUEST, namespace) | binding)
    return api.kubeconfig.with_name(GUEST)


def audited(api: Api) -> list[Object]:
    """Every request of that user so far."""
    log = api.kubeconfig.with_name("audit.log")
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
