#!/usr/bin/env python3
"""Proposes rows for the label tables from a folder of a provider's CRDs.

It reads provider-upjet-gcp, -aws and -azure, and prints what their tables lack: the maps with
"label" (GCP) or "tags" (AWS, Azure) in their name, and the kinds that have none. The role and the
immutable column are guesses, from the schema's shape and the field's description, for a person to
check.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from crd_tables import CORE, Schema, read_crds, read_table

TABLES = CORE / "render/labels"
GROUP = re.compile(r"(?:([a-z0-9]+)\.)?(gcp|aws|azure)(?:\.m)?\.upbound\.io")
GCP_LABEL_FIELDS = {"labels", "userLabels", "resourceLabels"}
# Paths of maps that select by tags, repeat them, or are something else of that name.
NOT_TAGS = re.compile(
    r"filter|scope|exclu|overrideProvider|tagsAll|(target|variable|principal|ip|allocation\w*)Tags",
    re.IGNORECASE,
)
REPLACES = re.compile(r"immutable|forces a new", re.IGNORECASE)


class Row(NamedTuple):
    """One without a path says that the kind has no labels."""

    service: str
    kind: str
    path: str = ""
    role: str = ""
    immutable: str = ""

    def identity(self) -> tuple[str, str, str]:
        # Older versions wrap blocks in lists, and a path reaches through a list in any case.
        return (self.service, self.kind, self.path.replace("[*]", ""))

    def line(self) -> str:
        return "\t".join(filter(None, self))


class StringMap(NamedTuple):
    path: str
    name: str
    description: str
    # The fields beside its twin under status.atProvider.
    observed_beside: Schema


def label_role(found: StringMap) -> str | None:
    # matchLabels is Crossplane's own, in the selector of a reference.
    if "label" not in found.name.lower() or found.name == "matchLabels":
        return None
    # Terraform reports terraformLabels beside a resource's own labels.
    if found.name in GCP_LABEL_FIELDS and "terraformLabels" in found.observed_beside:
        return "own"
    if found.name not in GCP_LABEL_FIELDS or "kubernetes" in found.description.lower():
        return "not-gcp"
    return "child" if found.name == "labels" else "own"


def tag_role(found: StringMap) -> str | None:
    if not re.search(r"^tags|Tags", found.name):
        return None
    if found.path == "tags":
        return "own"
    return "not-tags" if NOT_TAGS.search(found.path) else "child"


def string_maps(block: Schema, observed: Schema, parent: str = "") -> Iterator[StringMap]:
    if "items" in block:
        yield from string_maps(block["items"], observed.get("items", {}), f"{parent}[*]")
    twins = observed.get("properties", {})
    for name, field in block.get("properties", {}).items():
        path = f"{parent}.{name}" if parent else name
        values = field.get("additionalProperties")
        if isinstance(values, dict) and values.get("type") == "string":
            yield StringMap(path, name, field.get("description", ""), twins)
        else:
            yield from string_maps(field, twins.get(name, {}), path)


def rows_of(crd: Schema, cloud: str, service: str) -> Iterator[Row]:
    kind = crd["spec"]["names"]["kind"]
    guess_role = label_role if cloud == "gcp" else tag_role
    for version in reversed(crd["spec"]["versions"]):
        top = version["schema"]["openAPIV3Schema"]["properties"]
        wanted = top.get("spec", {}).get("properties", {}).get("forProvider")
        observed = top.get("status", {}).get("properties", {}).get("atProvider", {})
        if wanted is None:
            continue
        yield Row(service, kind)
        for found in string_maps(wanted, observed):
            if role := guess_role(found):
                immutable = "yes" if REPLACES.search(found.description) else "no"
                yield Row(service, kind, found.path, role, immutable)


def merged(rows: list[Row]) -> list[Row]:
    """In a table's order, with the first row for each path, and a bare one only if there is none."""
    first = {row.identity(): row for row in reversed(rows)}
    has_path = {row[:2] for row in rows if row.path}
    kept = (row for row in dict.fromkeys(rows) if first[row.identity()] == row)
    return sorted((row for row in kept if row.path or row[:2] not in has_path), key=lambda r: r[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the CRDs are")
    parser.add_argument("--tables", type=Path, default=TABLES, help="where the tables are")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--all", action="store_true", help="also print what the tables have")
    mode.add_argument("--add", action="store_true", help="also put the rows into the tables")
    arguments = parser.parse_args()

    found: dict[str, list[Row]] = {}
    for crd in read_crds(arguments.folder):
        if group := GROUP.fullmatch(crd["spec"]["group"]):
            service, cloud = group.groups()
            found.setdefault(cloud, []).extend(rows_of(crd, cloud, service or cloud))
    if not found:
        sys.exit(f"{arguments.folder} holds no CRD of provider-upjet-gcp, -aws or -azure")
    for cloud, rows in sorted(found.items()):
        table = arguments.tables / f"{cloud}-paths.tsv"
        comments, columns = read_table(table)
        listed = [Row(*row) for row in columns]
        known = set() if arguments.all else set(listed)
        whole = merged(rows if arguments.all else listed + rows)
        proposed = [row.line() for row in whole if row not in known]
        print(f"# {table.name}: {len(proposed)} rows", *proposed, sep="\n")
        if arguments.add:
            table.write_text("".join(f"{line}\n" for line in [*comments, *map(Row.line, whole)]))


if __name__ == "__main__":
    main()
