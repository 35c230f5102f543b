import subprocess
from functools import partial

import pytest
from fake_crds import block, crd, run

propose = partial(run, "propose_data_kinds.py")

CRDS = [
    crd("storage.gcp.m.upbound.io", "Bucket", block()),
    crd("new.gcp.upbound.io", "Database", block()),
    crd("new.gcp.m.upbound.io", "Database", block()),
    crd("new.aws.upbound.io", "Pool", block(skipFinalSnapshot={})),
    crd("new.aws.upbound.io", "RouteTable", block()),
]


def test_it_proposes_once_each_store_that_the_table_lacks(tmp_path):
    assert propose(tmp_path, CRDS) == [
        "new.aws.upbound.io Pool # skipFinalSnapshot",
        "new.gcp.upbound.io Database # its name",
    ]


def test_it_can_list_the_kinds_without_evidence(tmp_path):
    assert "new.aws.upbound.io RouteTable # no evidence" in propose(tmp_path, CRDS, "--every")


def test_a_folder_without_crds_is_an_error(tmp_path):
    with pytest.raises(subprocess.CalledProcessError):
        propose(tmp_path, [])
