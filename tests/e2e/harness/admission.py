"""Makes the API server refuse updates, with an admission policy."""

from collections.abc import Iterator
from contextlib import contextmanager

from harness.api import Api, ApiError, ref
from harness.manifests import Object
from harness.processes import wait_for

ADMISSION = "admissionregistration.k8s.io/v1"
MESSAGE = "the test refuses this update"


def _is_refused(api: Api, live: Object, change: Object) -> bool:
    try:
        api.dry_run_patch(live, change)
    except ApiError as error:
        if MESSAGE not in str(error):
            raise
        return True
    return False


@contextmanager
def frozen(api: Api, live: Object, field: str, reason: str = "Invalid") -> Iterator[None]:
    """Refuses any change to the `spec` or `data` of one object.

    After `Invalid`, Crossplane goes on with the other resources. After `Forbidden` it stops.
    """
    uid, group = live["metadata"]["uid"], live["apiVersion"].rpartition("/")[0]
    policy = ref(ADMISSION, "ValidatingAdmissionPolicy", uid)
    binding = ref(ADMISSION, "ValidatingAdmissionPolicyBinding", uid)
    rule = {
        "apiGroups": [group],
        "apiVersions": ["*"],
        "operations": ["UPDATE"],
        "resources": [f"{live['kind'].lower()}s"],
        "resourceNames": [live["metadata"]["name"]],
    }
    check = {"expression": f"object.{field} == oldObject.{field}", "message": MESSAGE}
    spec = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [check | {"reason": reason}],
    }
    api.apply(policy | {"spec": spec})
    api.apply(binding | {"spec": {"policyName": uid, "validationActions": ["Deny"]}})
    probe = {field: {"probe": "true"}}
    wait_for("the policy to apply", lambda: _is_refused(api, live, probe))
    try:
        yield
    finally:
        api.delete(binding)
        api.delete(policy)
    wait_for("the policy to end", lambda: not _is_refused(api, live, probe))
