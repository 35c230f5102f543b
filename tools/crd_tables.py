"""Reads CRDs, and the tables that are made from them."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]

CORE = Path(__file__).resolve().parent.parent / "crates/core/src"
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_crds(folder: Path) -> Iterator[Schema]:
    for path in sorted(folder.rglob("*.y*ml")):
        try:
            documents = list(yaml.load_all(path.read_bytes(), LOADER))
        except yaml.YAMLError as error:
            sys.exit(f"{path}: {error}")
        for document in documents:
            if isinstance(document, dict) and document.get("kind") == "CustomResourceDefinition":
                yield document


def read_table(table: Path) -> tuple[list[str], list[list[str]]]:
    """Its comments, and the columns of its rows."""
    lines = table.read_text().splitlines()
    comments = [line for line in lines if line.startswith("#")]
    return comments, [line.split("\t") for line in lines[len(comments) :]]
