#!/usr/bin/env python3
"""Proposes rows for the table of kinds that hold data, from a folder of CRDs.

It prints the kinds that the table lacks and that look like stores, by their name or by a field that
guards against deletion, each with that evidence. These are guesses, which miss some stores, so
--every prints the kinds without evidence too.
"""

import argparse
import re
import sys
from pathlib import Path

from crd_tables import CORE, Schema, read_crds, read_table

TABLE = CORE / "kube/data-kinds.tsv"
STORE = re.compile(
    r"(Backup|Bucket|Cluster|Database|Data[sS]et|Disk|FileSystem|Key[sS]pace|Ledger|Queue|Registry"
    r"|Repository|Snapshot|Table|Vault|Volume)$"
)
# Names that end like a store's, and only route to one.
NOT_STORE = re.compile(r"Route|Backend")
GUARD = re.compile(
    r"deletionProtection|deletionWindow|forceDe(stroy|lete)|[fF]inal(Snapshot|Backup)|purgeProtection"
    r"|softDelete|recoveryWindow|backupRetention"
)


def evidence(crd: Schema) -> list[str]:
    kind = crd["spec"]["names"]["kind"]
    found = {"its name"} if STORE.search(kind) and not NOT_STORE.search(kind) else set()
    for version in crd["spec"]["versions"]:
        top = version.get("schema", {}).get("openAPIV3Schema", {}).get("properties", {})
        spec = top.get("spec", {}).get("properties", {})
        fields = spec["forProvider"].get("properties", {}) if "forProvider" in spec else spec
        found.update(filter(GUARD.search, fields))
    return sorted(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the CRDs are")
    parser.add_argument("--table", type=Path, default=TABLE, help="where the table is")
    parser.add_argument("--every", action="store_true", help="print every kind that it lacks")
    arguments = parser.parse_args()

    found: dict[tuple[str, str], list[str]] = {}
    for crd in read_crds(arguments.folder):
        # One row stands for both scopes.
        group = crd["spec"]["group"].replace(".m.", ".", 1)
        found.setdefault((group, crd["spec"]["names"]["kind"]), evidence(crd))
    if not found:
        sys.exit(f"{arguments.folder} holds no CRD")
    _, listed = read_table(arguments.table)
    proposed = [
        f"{group}\t{kind}\t# {', '.join(reasons) or 'no evidence'}"
        for (group, kind), reasons in sorted(found.items())
        if [group, kind] not in listed and (reasons or arguments.every)
    ]
    print(f"# {arguments.table.name}: {len(proposed)} rows", *proposed, sep="\n")


if __name__ == "__main__":
    main()
