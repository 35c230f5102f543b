import json
import subprocess
import sys
from pathlib import Path

TOOL = Path(__file__).with_name("propose_label_paths.py")
STRINGS = {"type": "object", "additionalProperties": {"type": "string"}}


def block(**properties):
    return {"properties": properties}


def crd(group, kind):
    wanted = block(labels=STRINGS, labelExtractors=STRINGS, disk={"items": block(labels=STRINGS)})
    wanted["properties"]["diskSelector"] = block(matchLabels=STRINGS)
    observed = block(terraformLabels=STRINGS)
    schema = block(spec=block(forProvider=wanted), status=block(atProvider=observed))
    versions = [{"schema": {"openAPIV3Schema": schema}}]
    spec = {"group": group, "names": {"kind": kind}, "versions": versions}
    return json.dumps({"kind": "CustomResourceDefinition", "spec": spec})


def test_it_proposes_once_what_the_table_lacks(tmp_path):
    crds = [
        crd("storage.gcp.upbound.io", "Bucket"),
        crd("new.gcp.upbound.io", "Pool"),
        crd("new.gcp.m.upbound.io", "Pool"),
        crd("s3.aws.upbound.io", "Bucket"),
    ]
    (tmp_path / "crds.yaml").write_text("\n---\n".join(crds))
    printed = subprocess.check_output([sys.executable, TOOL, tmp_path], text=True)
    assert [line.split("\t")[:4] for line in printed.splitlines()] == [
        ["new", "Pool", "spec.forProvider.disk[*].labels", "child"],
        ["new", "Pool", "spec.forProvider.labelExtractors", "not-gcp"],
        ["new", "Pool", "spec.forProvider.labels", "own"],
        ["storage", "Bucket", "spec.forProvider.disk[*].labels", "child"],
        ["storage", "Bucket", "spec.forProvider.labelExtractors", "not-gcp"],
    ]
