"""Crossplane with only the permissions that its Helm chart and its RBAC manager give it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import needs
from harness.api import Api, ref
from harness.crossplane import NAMESPACE, Crossplane
from harness.manifests import Object, parse, read, write
from harness.processes import Server, run, wait_for

ROLE = ("rbac.authorization.k8s.io/v1", "ClusterRole")
USER = f"system:serviceaccount:{NAMESPACE}:crossplane"
# The RBAC manager has no flag for it, and opens it on every interface.
MANAGER_PORT = 8080


def _install_roles(api: Api) -> None:
    chart = needs.folder("CROSSPLANE_SOURCE") / "cluster/charts/crossplane"
    for each in parse(run("helm", "template", "crossplane", chart, f"--namespace={NAMESPACE}")):
        if each["kind"] in {"ServiceAccount", "ClusterRole", "ClusterRoleBinding"}:
            api.apply(each)


def _kubeconfig(api: Api, account: str, folder: Path) -> dict[str, str]:
    """The environment in which a program acts as that service account."""
    request = {"spec": {"expirationSeconds": 3600}}
    issued = api.create(ref("v1", "ServiceAccount", account, NAMESPACE), request, "/token")
    (config,) = read(api.kubeconfig)
    config["users"][0]["user"]["token"] = issued["status"]["token"]
    return {"KUBECONFIG": str(write(folder / account, config))}


def may(api: Api, verb: str, group: str, plural: str) -> bool:
    """Whether the API server lets Crossplane do that in every namespace."""
    attributes = {"verb": verb, "group": group, "resource": plural}
    review = {"spec": {"user": USER, "resourceAttributes": attributes}}
    answer = api.create(ref("authorization.k8s.io/v1", "SubjectAccessReview"), review)
    return bool(answer["status"]["allowed"])


def wait_for_grant(api: Api, group: str, plural: str) -> None:
    wait_for(f"a grant of {plural}", lambda: may(api, "watch", group, plural))


def grant(api: Api, group: str, plural: str, verbs: list[str]) -> None:
    """As docs/operations.md tells users to."""
    role = ref(*ROLE, f"crossplane-{plural}")
    role["metadata"]["labels"] = {"rbac.crossplane.io/aggregate-to-crossplane": "true"}
    api.apply(role | {"rules": [{"apiGroups": [group], "resources": [plural], "verbs": verbs}]})
    wait_for_grant(api, group, plural)


def declare_provider(api: Api, crd: Object) -> None:
    """Stands in for an installed provider of that kind, which the RBAC manager then grants."""
    revision = ref("pkg.crossplane.io/v1", "ProviderRevision", "provider")
    spec = {"desiredState": "Active", "image": "localhost:1/provider:v0", "revision": 1}
    api.apply(revision | {"spec": spec})
    owned = {"apiVersion": crd["apiVersion"], "kind": crd["kind"], "name": crd["metadata"]["name"]}
    api.set_status(revision, {"objectRefs": [owned]})
    wait_for_grant(api, crd["spec"]["group"], crd["spec"]["names"]["plural"])


@contextmanager
def enforced(crossplane: Crossplane, folder: Path) -> Iterator[None]:
    """Restarts the core under its service account, and afterwards as an administrator."""
    api, core = crossplane.api, crossplane.server
    _install_roles(api)
    wait_for_grant(api, "pkg.crossplane.io", "functions")
    manager_env = _kubeconfig(api, "rbac-manager", folder)
    with Server("crossplane-core", MANAGER_PORT, "rbac", "start", env=manager_env):
        try:
            core.restart(*core.arguments, env=_kubeconfig(api, "crossplane", folder))
            yield
        finally:
            core.restart(*core.arguments, env={"KUBECONFIG": str(api.kubeconfig)})
