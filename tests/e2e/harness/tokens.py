"""The commands that a stopped rollout prints."""

import re
import shlex

from harness.api import Api
from harness.processes import run

# What a token has between its group and its hash.
APPROVAL = r"\d+"
ACCEPTANCE = "accept"
EMERGENCY = "all"
REMOVAL = "remove"
RETRY = "retry"
WAIVER = "skip"


def commands(message: str, kind: str) -> list[str]:
    """The arguments of each `kubectl` in the message that gives such a token."""
    printed = re.findall(r"kubectl (annotate .*? --overwrite)", message)
    return [each for each in printed if re.search(rf"approve=\S+-{kind}-[0-9a-f]+ ", each)]


def kubectl(api: Api, arguments: str) -> None:
    env = {"KUBECONFIG": str(api.kubeconfig), "HOME": str(api.kubeconfig.parent)}
    run("kubectl", *shlex.split(arguments), env=env)
