from functools import partial

import pytest
from fake_crds import STRINGS, block, crd, run

propose = partial(run, "propose_label_paths.py")

LABELLED = block(
    disk={"items": block(labels=STRINGS)},
    diskSelector=block(matchLabels=STRINGS),
    labelExtractors=STRINGS,
    labels=STRINGS,
)


def test_it_proposes_once_what_the_table_lacks(tmp_path):
    crds = [
        crd("storage.gcp.upbound.io", "Bucket", LABELLED),
        crd("new.gcp.upbound.io", "Pool", LABELLED),
        crd("new.gcp.m.upbound.io", "Pool", LABELLED),
        crd("s3.aws.upbound.io", "Bucket", LABELLED),
    ]
    assert propose(tmp_path, crds) == [
        "new Pool disk[*].labels child no",
        "new Pool labelExtractors not-gcp no",
        "new Pool labels own no",
        "storage Bucket disk[*].labels child no",
        "storage Bucket labelExtractors not-gcp no",
    ]


@pytest.mark.parametrize(
    ("group", "wanted", "row"),
    [
        ("new.aws.m.upbound.io", block(tags=STRINGS), "new Pool tags own no"),
        ("new.aws.upbound.io", block(volumeTags=STRINGS), "new Pool volumeTags child no"),
        (
            "new.aws.upbound.io",
            block(filter=block(tags=STRINGS)),
            "new Pool filter.tags not-tags no",
        ),
        ("new.aws.upbound.io", block(stages=STRINGS), "new Pool"),
        ("new.azure.upbound.io", block(tags={"items": {"type": "string"}}), "new Pool"),
        (
            "azure.m.upbound.io",
            block(tags=STRINGS | {"description": "Changing this forces a new one."}),
            "azure Pool tags own yes",
        ),
    ],
)
def test_it_guesses_what_tags_are_for(tmp_path, group, wanted, row):
    assert propose(tmp_path, [crd(group, "Pool", wanted)]) == [row]


def test_it_adds_rows_in_order_and_keeps_a_corrected_role(tmp_path):
    table = tmp_path / "aws-paths.tsv"
    table.write_text("# Comment\nb\tBare\nc\tKnown\ttags\tnot-tags\tno\n")
    kinds = [("c", "Known"), ("b", "Bare"), ("a", "New")]
    crds = [crd(f"{service}.aws.upbound.io", kind, block(tags=STRINGS)) for service, kind in kinds]
    propose(tmp_path, crds, "--tables", tmp_path, "--add")
    assert table.read_text().replace("\t", " ").splitlines() == [
        "# Comment",
        "a New tags own no",
        "b Bare tags own no",
        "c Known tags not-tags no",
    ]
