"""The statuses that a provider, or a Kubernetes controller, would set."""

from harness.api import Api, ref_to
from harness.manifests import Object

WIDGET = {"apiVersion": "e2e.example.org/v1", "kind": "Widget"}
REFERENCE_RESOLVER = "managed.crossplane.io/api-simple-reference-resolver"
TIME = "2026-01-01T00:00:00Z"


def widget(**for_provider: object) -> Object:
    return WIDGET | {"spec": {"forProvider": for_provider}}


def resolve_references(api: Api, of: Object, **difference: object) -> None:
    """As crossplane-runtime does it: a forced apply of only the latest difference."""
    api.apply(ref_to(of) | {"spec": {"forProvider": difference}}, manager=REFERENCE_RESOLVER)


def _report(api: Api, of: Object, conditions: list[tuple[str, str, str]], more: Object) -> None:
    seen = {"observedGeneration": of["metadata"]["generation"], "lastTransitionTime": TIME}
    listed = [{"type": t, "status": s, "reason": r} | seen for t, s, r in conditions]
    api.set_status(of, {"conditions": listed} | more)


def make_ready(api: Api, of: Object, **at_provider: str) -> None:
    """Reports success for the generation that `of` holds."""
    if of["kind"] == "Deployment":
        counts = ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"]
        status = dict.fromkeys(counts, of["spec"]["replicas"]) | {
            "observedGeneration": of["metadata"]["generation"],
            "conditions": [{"type": "Available", "status": "True", "reason": "Available"}],
        }
        api.set_status(of, status)
    elif of["kind"] == "Job":
        done = [{"type": kind, "status": "True"} for kind in ["SuccessCriteriaMet", "Complete"]]
        api.set_status(of, {"conditions": done, "startTime": TIME, "completionTime": TIME})
    elif "forProvider" in of.get("spec", {}):
        conditions = [("Ready", "True", "Available"), ("Synced", "True", "ReconcileSuccess")]
        _report(api, of, conditions, {"atProvider": at_provider})


def make_unavailable(api: Api, of: Object) -> None:
    _report(
        api, of, [("Ready", "False", "Unavailable"), ("Synced", "True", "ReconcileSuccess")], {}
    )


def make_failed(api: Api, of: Object) -> None:
    _report(api, of, [("Ready", "False", "Unavailable"), ("Synced", "False", "ReconcileError")], {})
