"""Reduces a managed resource's history to the form of tests/fixtures/upjet-statuses.yaml."""

from harness.manifests import Object, condition

GONE = {"gone": True}


def _age(stamp: int | None, live: Object) -> str:
    if not stamp:
        return "none"
    return "new" if stamp == live["metadata"]["generation"] else "old"


def _status(live: Object, before: Object, field: str) -> Object:
    status = live.get("status", {})
    reported = status.get("atProvider", {}).get(field)
    shown = "new" if reported == live["spec"]["forProvider"][field] else "old"
    conditions = [
        {name: each[name] for name in ["type", "status", "reason"]}
        | {"generation": _age(each.get("observedGeneration"), live)}
        | {"changed": each != condition(before, each["type"])}
        for each in sorted(status.get("conditions", []), key=lambda each: each["type"])
    ]
    summary = {"atProvider": shown if reported else "none", "conditions": conditions}
    # The fixture has none, so a runtime that starts to set it no longer fits.
    if "observedGeneration" in status:
        summary["generation"] = _age(status["observedGeneration"], live)
    return summary


def normalize(changes: list[tuple[str, Object]], before: Object, field: str) -> list[Object]:
    """A status for each change of the status or the generation. `field` is the one to follow."""

    def essence(live: Object) -> object:
        return live.get("status"), live.get("metadata", {}).get("generation")

    statuses: list[Object] = []
    for kind, live in changes:
        if kind == "DELETED":
            statuses.append(GONE)
        elif essence(live) != essence(before):
            statuses.append(_status(live, before, field))
        before = live
    return statuses
