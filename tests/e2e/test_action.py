"""The GitHub Action's own steps, with the real gh. The test plays the runner and the checkout."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from harness.github import BOT, serve
from harness.needs import ROOT, program

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
FILE = "function-rollout-Linux-X64"
SHOP = "'my shop/xr.yaml'\n  'my shop/composition.yaml'"
MARKER = "<!-- function-rollout: plan -->"


@pytest.fixture
def github(needs, tmp_path_factory):
    needs("gh", "openssl")
    with serve(tmp_path_factory.mktemp("gh")) as github:
        script = f'#!/bin/sh\nexec {program("function-rollout")} "$@"\n'.encode()
        sums = f"{hashlib.sha256(script).hexdigest()}  {FILE}\n".encode()
        github.assets = {FILE: script, "SHA256SUMS": sums}
        yield github


def run_action(github, folder: Path, edit: tuple[str, str], *, fork=False, **inputs) -> int:
    """For a pull request that makes this edit to the XR of examples/shop."""
    shutil.rmtree(folder)
    workspace, xr = folder / "workspace", folder / "workspace/my shop/xr.yaml"
    shutil.copytree(ROOT / "examples/shop", xr.parent)
    xr.write_text(xr.read_text().replace(*edit))
    files = {
        name: folder / name for name in ["GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"]
    }
    for each in files.values():
        each.touch()
    given = {"command": "", "name": "plan", "release": "v1", "repository": "o/fn", "token": "t"}
    values = {
        f"inputs.{name}": value for name, value in (given | {"arguments": SHOP} | inputs).items()
    }
    values["github.event.pull_request.number"] = "7"
    conditions = {
        "inputs.command == ''": not values["inputs.command"],
        "github.event.pull_request.head.repo.full_name == github.repository": not fork,
    }
    runner = {"RUNNER_OS": "Linux", "RUNNER_ARCH": "X64", "RUNNER_TEMP": folder, "HOME": folder}
    runner |= {"GITHUB_ACTION_PATH": ROOT, "GITHUB_REPOSITORY": "o/platform"} | files

    for step in ACTION["runs"]["steps"]:
        if "if" in step and not conditions[step["if"]]:
            continue
        if "uses" in step:
            shutil.copytree(ROOT / "examples/shop", workspace / step["with"]["path"] / "my shop")
            continue
        outputs = (line.partition("=") for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        values |= {f"steps.plan.outputs.{name}": value for name, _, value in outputs}
        own = {
            name: values[re.fullmatch(r"\$\{\{ (.*) \}\}", it)[1]]
            for name, it in step["env"].items()
        }
        path = [*files["GITHUB_PATH"].read_text().splitlines(), os.environ["PATH"]]
        env = github.environment | runner | own | {"PATH": os.pathsep.join(path)}
        if code := subprocess.call(["bash", "-ec", step["run"]], cwd=workspace, env=env):
            return code
    return 0


def test_it_keeps_one_comment_up_to_date(github, tmp_path):
    for body in ["Looks good", f"{MARKER} quoted", "Thanks"]:
        github.add_comment({"login": "reviewer", "type": "User"}, body)
    assert run_action(github, tmp_path, ("e2-small", "e2-medium")) == 0
    assert "3 to change" in github.comments[3]["body"]

    flags = f"{SHOP} --fail-on remove"
    assert run_action(github, tmp_path, ("servers: 3", "servers: 2"), arguments=flags) == 3
    (ours,) = (each["body"] for each in github.comments if each["user"] == BOT)
    assert ("1 to remove" in ours, "exited with 3" in ours, "e2-medium" in ours) == (
        True,
        True,
        False,
    )
    assert github.comments[1]["body"] == f"{MARKER} quoted"

    assert run_action(github, tmp_path, ("", ""), name="other") == 0
    assert "no changes" in github.comments[4]["body"]


def test_a_plan_that_fails_replaces_the_last_good_one(github, tmp_path):
    run_action(github, tmp_path, ("", ""))
    assert run_action(github, tmp_path, ("spec:", "spec: [")) == 1
    (ours,) = (each["body"] for each in github.comments)
    assert ("no changes" in ours, "\n    error: my shop/xr.yaml:" in ours) == (False, True)


def test_a_fork_gets_only_the_summary(github, tmp_path):
    command = program("function-rollout")
    github.assets.clear()
    assert run_action(github, tmp_path, ("e2-small", "e2-medium"), fork=True, command=command) == 0
    assert "3 to change" in (tmp_path / "GITHUB_STEP_SUMMARY").read_text()
    assert github.comments == []


def test_a_missing_release_or_a_wrong_checksum_runs_nothing(github, tmp_path):
    assert run_action(github, tmp_path, ("", ""), release="main") == 1
    github.assets[FILE] += b"\n"
    assert run_action(github, tmp_path, ("", "")) == 1
    assert (tmp_path / "GITHUB_PATH").read_text() == ""
