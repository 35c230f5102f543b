"""The statuses that a provider, or a Kubernetes controller, would set."""

from harness.api import Api, ref_to
from harness.manifests import Object

WIDGET = {"apiVersion": "e2e.example.org/v1", "kind": "Widget"}
REFERENCE_RESOLVER = "managed.crossplane.io/api-simple-reference-resolver"
TIME = "2026-01-01T00:00:00Z"
HEALTHY = [("Ready", "True", "Available"), ("Synced", "True", "ReconcileSuccess")]


def widget(**for_provider: object) -> Object:
    return WIDGET | {"spec": {"forProvider": for_provider}}


def deployment(image: str) -> Object:
    labels = {"app": "web"}
    pod = {
        "metadata": {"labels": labels},
        "spec": {"containers": [{"name": "web", "image": image}]},
    }
    spec = {"replicas": 3, "selector": {"matchLabels": labels}, "template": pod}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec}


def image_of(of: Object) -> str:
    """Of a Widget, a workload, a nested XR or a ConfigMap."""
    if "image" in (plain := of.get("data") or of["spec"]):
        return str(plain["image"])
    spec = of["spec"]
    return str((spec.get("forProvider") or spec["template"]["spec"]["containers"][0])["image"])


def resolve_references(api: Api, of: Object, **difference: object) -> Object:
    """As crossplane-runtime does it: a forced apply of only the latest difference."""
    return api.apply(ref_to(of) | {"spec": {"forProvider": difference}}, manager=REFERENCE_RESOLVER)


def _report(api: Api, of: Object, conditions: list[tuple[str, str, str]], more: Object) -> None:
    seen = {"observedGeneration": of["metadata"]["generation"], "lastTransitionTime": TIME}
    listed = [{"type": t, "status": s, "reason": r} | seen for t, s, r in conditions]
    api.set_status(of, {"conditions": listed} | more)


def _read_of_what_was_sent(request: Object) -> Object:
    payload = request["spec"]["forProvider"]["payload"]
    return {
        "requestDetails": {"method": "GET", "url": payload["baseUrl"]},
        "response": {"statusCode": 200, "body": payload["body"]},
    }


def make_ready(api: Api, of: Object, **at_provider: str) -> None:
    """Reports success for the generation that `of` holds."""
    if of["kind"] == "Deployment":
        counts = ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"]
        status = dict.fromkeys(counts, of["spec"]["replicas"]) | {
            "observedGeneration": of["metadata"]["generation"],
            "conditions": [{"type": "Available", "status": "True", "reason": "Available"}],
        }
        api.set_status(of, status)
    elif of["kind"] == "StatefulSet":
        report_pods(api, of, ready=of["spec"]["replicas"])
    elif of["kind"] == "Job":
        done = [{"type": kind, "status": "True"} for kind in ["SuccessCriteriaMet", "Complete"]]
        api.set_status(of, {"conditions": done, "startTime": TIME, "completionTime": TIME})
    elif of["kind"] == "Ingress":
        api.set_status(of, {"loadBalancer": {"ingress": [{"hostname": "ingress.example.org"}]}})
    elif of["kind"] == "Request":
        _report(api, of, HEALTHY, _read_of_what_was_sent(of))
    elif "forProvider" in of.get("spec", {}):
        _report(api, of, HEALTHY, {"atProvider": at_provider})


def make_unavailable(api: Api, of: Object) -> None:
    _report(
        api, of, [("Ready", "False", "Unavailable"), ("Synced", "True", "ReconcileSuccess")], {}
    )


def make_unsynced(api: Api, of: Object, reason: str = "ReconcileError") -> None:
    """Still Ready, as when the cloud refuses an update."""
    _report(api, of, [("Ready", "True", "Available"), ("Synced", "False", reason)], {})


def report_pods(api: Api, of: Object, ready: int) -> None:
    """A StatefulSet has all its pods at its present spec, and so many of them are ready."""
    status = dict.fromkeys(
        ["replicas", "currentReplicas", "updatedReplicas"], of["spec"]["replicas"]
    )
    seen = {"observedGeneration": of["metadata"]["generation"], "readyReplicas": ready}
    api.set_status(of, status | seen | {"currentRevision": "a", "updateRevision": "a"})


def make_failed(api: Api, of: Object) -> None:
    _report(api, of, [("Ready", "False", "Unavailable"), ("Synced", "False", "ReconcileError")], {})
