"""Crossplane's package manager installs the package from a registry, with deploy/'s manifests."""

import json
import os

import pytest
from harness import provider
from harness.api import ref
from harness.crossplane import NAMESPACE, mount_secret
from harness.features import Feature, has
from harness.functions import Rollout
from harness.manifests import is_true, read
from harness.needs import ROOT
from harness.processes import Server, free_port, run, wait_for


@pytest.fixture(scope="module")
def package(needs, tmp_path_factory):
    """XPKG, or else the package without its runtime image, which takes minutes to build."""
    needs("crossplane", "crane")
    folder, port = tmp_path_factory.mktemp("package"), free_port()
    env = {"HOME": str(folder)}
    file = os.environ.get("XPKG")
    if not file:
        file = folder / "function.xpkg"
        options = [f"--package-root={ROOT}/package", f"--examples-root={folder}"]
        run("crossplane", "xpkg", "build", *options, f"--package-file={file}", env=env)
    with Server("crane", port, "registry", "serve", f"--address=127.0.0.1:{port}") as registry:
        name = f"{registry.address}/function-rollout:v0.1.0"
        run("crossplane", "xpkg", "push", f"--package-files={file}", name, env=env)
        yield name


@pytest.fixture(scope="module")
def deployment(crossplane, package):
    api = crossplane.api
    for each in read(*ROOT.glob("deploy/*.yaml")):
        if each["kind"] == "Function":
            each["spec"]["package"] = package
        api.apply(each)
    deployments = ref("apps/v1", "Deployment", namespace=NAMESPACE)
    return wait_for("the Deployment", lambda: api.all(deployments))[0]


def test_the_function_becomes_healthy(crossplane, deployment):
    api, function = crossplane.api, ref("pkg.crossplane.io/v1", "Function", "function-rollout")
    assert deployment["spec"]["replicas"] == 2

    provider.make_ready(api, api.get(deployment))
    wait_for("a healthy Function", lambda: is_true(api.get(function), "Healthy"))
    revision = api.get(function)["status"]["currentRevision"]
    status = api.get(ref("pkg.crossplane.io/v1", "FunctionRevision", revision))["status"]
    declared = ["composition", "operation"] if has(Feature.CAPABILITIES) else None
    assert status.get("capabilities") == declared


def test_the_pods_meet_the_restricted_standard(crossplane, deployment):
    api, namespace = crossplane.api, ref("v1", "Namespace", "restricted")
    namespace["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    template = deployment["spec"]["template"]
    api.apply(namespace)
    api.apply(ref("v1", "ServiceAccount", template["spec"]["serviceAccountName"], "restricted"))

    pod = api.dry_run(ref("v1", "Pod", "function", "restricted") | {"spec": template["spec"]})

    spread = pod["spec"]["topologySpreadConstraints"][0]["labelSelector"]["matchLabels"]
    assert spread.items() <= template["metadata"]["labels"].items()


def test_the_server_answers_its_probes_and_crossplanes_certificate(
    needs, crossplane, deployment, tmp_path
):
    needs("grpcurl")
    pod = deployment["spec"]["template"]["spec"]
    (container,), (volume,) = pod["containers"], pod["volumes"]
    ports = {each["name"]: each["containerPort"] for each in container["ports"]}
    certificates = mount_secret(crossplane.api, volume["secret"]["secretName"], tmp_path)
    client = crossplane.client_certificates

    with Rollout(certificates) as server:
        for probe in [container["readinessProbe"], container["livenessProbe"]]:
            assert server.page(probe["httpGet"]["path"]) == "ok\n"
            default = f"[default: :{ports[probe['httpGet']['port']]}]"
            assert default in " ".join(run("function-rollout", "--help").split())

        trust = [f"-cacert={client}/ca.crt", f"-servername=function-rollout.{NAMESPACE}"]
        identity = [f"-cert={client}/tls.crt", f"-key={client}/tls.key"]
        check = [server.address, "grpc.health.v1.Health/Check"]
        assert json.loads(run("grpcurl", *trust, *identity, *check)) == {"status": "SERVING"}
        with pytest.raises(ChildProcessError):
            run("grpcurl", "-connect-timeout=2", *trust, *check)
