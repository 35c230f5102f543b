#!/usr/bin/env python3
"""Proposes rows for src/render/labels/gcp-paths.tsv from a folder of provider-upjet-gcp's CRDs.

It prints the maps with "label" in their name that the table lacks. The role and the immutable
column are guesses, from the schema's shape and the field's description, for a person to check.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

Schema = dict[str, Any]

TABLE = Path(__file__).resolve().parent.parent / "src/render/labels/gcp-paths.tsv"
GROUP = re.compile(r"([a-z0-9]+)\.gcp(\.m)?\.upbound\.io")
GCP_LABEL_FIELDS = {"labels", "userLabels", "resourceLabels"}


class Row(NamedTuple):
    service: str
    kind: str
    path: str
    role: str
    immutable: str

    def identity(self) -> tuple[str, str, str]:
        # Older versions wrap blocks in lists, and a path reaches through a list in any case.
        return (self.service, self.kind, self.path.replace("[*]", ""))


def guess_role(name: str, field: Schema, observed_block: Schema) -> str:
    # Terraform reports terraformLabels beside a resource's own labels.
    if name in GCP_LABEL_FIELDS and "terraformLabels" in observed_block.get("properties", {}):
        return "own"
    if name not in GCP_LABEL_FIELDS or "kubernetes" in field.get("description", "").lower():
        return "not-gcp"
    return "child" if name == "labels" else "own"


def label_maps(block: Schema, observed: Schema, path: str) -> Iterator[tuple[str, str, str]]:
    if "items" in block:
        yield from label_maps(block["items"], observed.get("items", {}), f"{path}[*]")
    for name, field in block.get("properties", {}).items():
        if name == "matchLabels":  # Crossplane's own, in the selector of a reference.
            continue
        values = field.get("additionalProperties")
        if "label" in name.lower() and isinstance(values, dict) and values.get("type") == "string":
            replaces = re.search(
                r"immutable|forces a new", field.get("description", ""), re.IGNORECASE
            )
            yield f"{path}.{name}", guess_role(name, field, observed), "yes" if replaces else "no"
        else:
            twin = observed.get("properties", {}).get(name, {})
            yield from label_maps(field, twin, f"{path}.{name}")


def rows_of(crd: Schema) -> Iterator[Row]:
    group = GROUP.fullmatch(crd["spec"]["group"])
    if not group:
        return
    for version in reversed(crd["spec"]["versions"]):
        top = version["schema"]["openAPIV3Schema"]["properties"]
        wanted = top.get("spec", {}).get("properties", {}).get("forProvider", {})
        observed = top.get("status", {}).get("properties", {}).get("atProvider", {})
        for found in label_maps(wanted, observed, "spec.forProvider"):
            yield Row(group[1], crd["spec"]["names"]["kind"], *found)


def read_crds(folder: Path) -> Iterator[Schema]:
    for path in sorted(folder.rglob("*.y*ml")):
        try:
            documents = list(yaml.safe_load_all(path.read_bytes()))
        except yaml.YAMLError as error:
            sys.exit(f"{path}: {error}")
        for document in documents:
            if isinstance(document, dict) and document.get("kind") == "CustomResourceDefinition":
                yield document


def read_table() -> list[Row]:
    lines = [line for line in TABLE.read_text().splitlines() if not line.startswith("#")]
    return [Row(*line.split("\t")) for line in lines[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the CRDs are")
    parser.add_argument("--all", action="store_true", help="also print what the table has")
    arguments = parser.parse_args()

    crds = list(read_crds(arguments.folder))
    if not crds:
        sys.exit(f"{arguments.folder} holds no CRD")
    seen = set() if arguments.all else {row.identity() for row in read_table()}
    proposed = []
    for row in (row for crd in crds for row in rows_of(crd)):
        if row.identity() not in seen:
            seen.add(row.identity())
            proposed.append(row)
    for row in sorted(proposed):
        print(*row, sep="\t")
    print(f"{len(proposed)} rows from {len(crds)} CRDs", file=sys.stderr)


if __name__ == "__main__":
    main()
