"""Finds the programs and folders that a test needs, or says which are missing."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]

OLDER_RELEASE = "function-rollout-older"
PRE_LEDGER_RELEASE = "function-rollout-pre-ledger"
UPJET_PROVIDER = "provider-upjet-e2e"
PROGRAM_VARIABLES = {
    "function-rollout": "FUNCTION_ROLLOUT",
    OLDER_RELEASE: "FUNCTION_ROLLOUT_OLDER",
    PRE_LEDGER_RELEASE: "FUNCTION_ROLLOUT_PRE_LEDGER",
    "crossplane-core": "CROSSPLANE_CORE",
    "kubectl": "KUBECTL",
    UPJET_PROVIDER: "UPJET_PROVIDER",
}
FOLDERS = {
    "CROSSPLANE_SOURCE": "a checkout of Crossplane",
    "PROVIDER_CRDS": "a folder of provider CRDs",
    "TAG_CRDS": "a folder of AWS and Azure CRDs",
    "PROVIDER_HTTP_CRDS": "provider-http's package/crds",
    "PROVIDER_KUBERNETES_CRDS": "provider-kubernetes' package/crds",
}
ISOLATION = "a network namespace"


def program(name: str) -> str:
    """The program's path, or an empty string."""
    chosen = os.environ.get(PROGRAM_VARIABLES.get(name, ""))
    return shutil.which(chosen or name) or ""


def folder(variable: str) -> Path:
    return Path(os.environ[variable])


def _complaint(need: str) -> str | None:
    if need == ISOLATION:
        is_met = bool(os.environ.get("E2E_ISOLATED"))
        return None if is_met else "tests/e2e/run could not make a network namespace (unshare, ip)"
    if need in FOLDERS:
        is_met = Path(os.environ.get(need) or os.devnull).is_dir()
        return None if is_met else f"{need} does not name {FOLDERS[need]}"
    return None if program(need) else f"{need} is not on PATH"


def are_met(*needs: str) -> bool:
    return not any(map(_complaint, needs))


class Needs:
    """Called with programs, folder variables or ISOLATION, it ends a test that lacks any."""

    def __init__(self, *, skips: bool) -> None:
        self._skips = skips

    def __call__(self, *needs: str) -> None:
        complaints = "; ".join(filter(None, map(_complaint, needs)))
        if complaints and self._skips:
            pytest.skip(complaints)
        if complaints:
            pytest.fail(f"{complaints} (--available skips such tests)", pytrace=False)
