"""Makes CRDs for the tools' tests, and runs a tool on them."""

import json
import subprocess
import sys
from pathlib import Path

STRINGS = {"type": "object", "additionalProperties": {"type": "string"}}


def block(**properties):
    return {"properties": properties}


def crd(group, kind, wanted):
    observed = block(terraformLabels=STRINGS)
    schema = block(spec=block(forProvider=wanted), status=block(atProvider=observed))
    versions = [{"schema": {"openAPIV3Schema": schema}}]
    spec = {"group": group, "names": {"kind": kind}, "versions": versions}
    return json.dumps({"kind": "CustomResourceDefinition", "spec": spec})


def run(tool, folder, crds, *options):
    (folder / "crds.yaml").write_text("\n---\n".join(crds))
    command = [sys.executable, Path(__file__).with_name(tool), folder, *options]
    printed = subprocess.check_output(command, text=True)
    return [line.replace("\t", " ") for line in printed.splitlines() if not line.startswith("#")]
