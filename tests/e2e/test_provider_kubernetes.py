"""A paced rollout through the real provider-kubernetes, into the test's own API server."""

import pytest
from harness import provider
from harness.api import ref
from harness.features import Feature, has
from harness.manifests import condition, is_true, read
from harness.needs import folder
from harness.processes import Server, free_port
from harness.provider import deployment, image_of

MEMBERS = ["web-1", "web-2", "web-3", "web-4"]


def object_api():
    is_namespaced = has(Feature.NAMESPACED_XRS)
    return (
        "kubernetes.m.crossplane.io/v1alpha1"
        if is_namespaced
        else "kubernetes.crossplane.io/v1alpha2"
    )


def crds():
    found = read(*folder("PROVIDER_KUBERNETES_CRDS").glob("*.yaml"))
    for crd in found:
        # The cluster-scoped Object's older version would need a conversion webhook.
        crd["spec"].pop("conversion", None)
    return [crd for crd in found if object_api().startswith(f"{crd['spec']['group']}/")]


@pytest.fixture(scope="module")
def real_provider(needs, request):
    needs("provider-kubernetes", "PROVIDER_KUBERNETES_CRDS")
    crossplane = request.getfixturevalue("crossplane")
    api = crossplane.api
    api.define(*crds())
    secret = ref("v1", "Secret", "own-cluster", "default")
    api.apply(secret | {"stringData": {"kubeconfig": api.kubeconfig.read_text()}})
    credentials = {"source": "Secret", "secretRef": secret["metadata"] | {"key": "kubeconfig"}}
    if has(Feature.NAMESPACED_XRS):
        config = ref(object_api(), "ClusterProviderConfig", "default")
    else:
        config = ref("kubernetes.crossplane.io/v1alpha1", "ProviderConfig", "default")
    api.apply(config | {"spec": {"credentials": credentials}})
    # Its other ports are fixed, and on every address, so it needs the suite's network namespace.
    port = free_port()
    env = {
        "KUBECONFIG": str(api.kubeconfig),
        "TLS_SERVER_CERTS_DIR": str(crossplane.server_certificates),
    }
    flags = ["--poll=1s", f"--health-probe-bind-addr=127.0.0.1:{port}"]
    with Server("provider-kubernetes", port, *flags, env=env):
        yield


def wrapped_deployments(namespace):
    metadata = {"name": "${key}", "namespace": namespace}
    manifest = deployment("${xr.spec.image}") | {"metadata": metadata}
    spec = {"forProvider": {"manifest": manifest}}
    group = {
        "name": "web",
        "replicas": len(MEMBERS),
        "template": {"apiVersion": object_api(), "kind": "Object", "spec": spec},
        "pacing": {"maxConcurrent": 2},
    }
    return {"groups": [group]}


def deployments(scenario):
    found = scenario.api.all(ref("apps/v1", "Deployment", namespace=scenario.name))
    return {each["metadata"]["name"]: each for each in found}


def running(scenario, image):
    return sorted(name for name, each in deployments(scenario).items() if image_of(each) == image)


def sent(scenario, image):
    objects = scenario.resources().items()
    manifests = {key: each["spec"]["forProvider"]["manifest"] for key, each in objects}
    return sorted(key for key, each in manifests.items() if image_of(each) == image)


def wait_for_the_provider_to_report(scenario, keys):
    """Until each Object is Ready and Synced, and mirrors its Deployment as that is now."""

    def has_reported(key):
        wrapper, wrapped = scenario.resources()[key], deployments(scenario)[key]
        mirrored = wrapper.get("status", {}).get("atProvider", {}).get("manifest", {})
        seen = condition(wrapper, "Synced").get("observedGeneration")
        return (
            is_true(wrapper, "Ready")
            and is_true(wrapper, "Synced")
            and seen == wrapper["metadata"]["generation"]
            and all(mirrored.get(part) == wrapped[part] for part in ["spec", "status"])
        )

    scenario.wait("the provider to report", lambda: all(map(has_reported, keys)))
    scenario.settle()


def roll_out_in_pairs(scenario, image):
    for done in [0, 2]:
        so_far, pair = MEMBERS[: done + 2], MEMBERS[done : done + 2]
        scenario.wait("the next pair", lambda it=so_far: running(scenario, image) == it)
        for key in pair:
            starting = deployments(scenario)[key]
            no_pods = {
                "updatedReplicas": 0,
                "observedGeneration": starting["metadata"]["generation"],
            }
            scenario.api.set_status(starting, no_pods)
        wait_for_the_provider_to_report(scenario, pair)
        assert sent(scenario, image) == so_far, "a Ready Object without pods keeps its slot"
        assert scenario.sequenced()[1].startswith(f"web: {done} of 4 updated, 2 in flight")

        for key in pair:
            provider.make_ready(scenario.api, deployments(scenario)[key])
    scenario.wait("the release", lambda: scenario.sequenced() == ("Released", "nothing waits"))


def test_objects_are_paced_by_the_deployments_that_they_wrap(real_provider, scenario):
    scenario.start(wrapped_deployments(scenario.name), image="v1")
    roll_out_in_pairs(scenario, "v1")
    before = scenario.uids()

    scenario.edit(image="v2")
    roll_out_in_pairs(scenario, "v2")
    assert scenario.is_ready()
    assert scenario.uids() == before
    assert {each["metadata"]["generation"] for each in deployments(scenario).values()} == {2}
