"""The programs that tests share. Each starts when the first test asks for it."""

import itertools
from collections.abc import Iterator

import pytest
from harness import crossplane as crossplane_core
from harness import kubernetes
from harness.api import Api
from harness.crossplane import Crossplane
from harness.functions import Rollout
from harness.manifests import FIXTURES, Object, read
from harness.needs import ISOLATION, Needs, folder
from harness.scenario import Scenario

API_SERVER = ["etcd", "kube-apiserver", "openssl"]
CORE = ["kube-controller-manager", "crossplane-core", "CROSSPLANE_SOURCE", ISOLATION]

_scenario_numbers = itertools.count(1)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--available", action="store_true", help="skip tests that lack a program")


@pytest.fixture(scope="session")
def needs(request: pytest.FixtureRequest) -> Needs:
    return Needs(skips=request.config.getoption("--available"))


@pytest.fixture(scope="session")
def api(needs: Needs, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Api]:
    needs(*API_SERVER)
    with kubernetes.api_server(tmp_path_factory.mktemp("kubernetes")) as api:
        yield api


def _define_crds(variable: str, needs: Needs, request: pytest.FixtureRequest) -> list[Object]:
    needs(*API_SERVER, variable)
    crds = read(*sorted(folder(variable).glob("*.yaml")))
    request.getfixturevalue("api").define(*crds)
    return crds


@pytest.fixture(scope="session")
def provider_crds(needs: Needs, request: pytest.FixtureRequest) -> list[Object]:
    return _define_crds("PROVIDER_CRDS", needs, request)


@pytest.fixture(scope="session")
def tag_crds(needs: Needs, request: pytest.FixtureRequest) -> list[Object]:
    return _define_crds("TAG_CRDS", needs, request)


@pytest.fixture(scope="session")
def crossplane(
    needs: Needs, request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Crossplane]:
    # Before anything starts, so that one message names all that is missing.
    needs(*API_SERVER, *CORE)
    api: Api = request.getfixturevalue("api")
    with crossplane_core.core(api, tmp_path_factory.mktemp("crossplane")) as core:
        api.define(*read(FIXTURES / "widget-crd.yaml", FIXTURES / "scenario-xrd.yaml"))
        # Last, because it looks for new kinds only twice a minute.
        with kubernetes.garbage_collector(api):
            yield core


@pytest.fixture
def scenario(crossplane: Crossplane) -> Iterator[Scenario]:
    function = Rollout(crossplane.server_certificates)
    with function:
        scenario = Scenario(crossplane, f"scenario-{next(_scenario_numbers)}", function)
        yield scenario
        scenario.pause()
