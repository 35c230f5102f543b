"""The programs that tests share. Each starts when the first test asks for it."""

import itertools
from collections import Counter
from collections.abc import Iterator

import pytest
from harness import cluster_scoped, kubernetes, legacy
from harness import crossplane as crossplane_core
from harness.api import Api
from harness.crossplane import Crossplane
from harness.features import Feature, has
from harness.fleet import Fleet
from harness.functions import Rollout
from harness.manifests import FIXTURES, Object, read
from harness.needs import ISOLATION, Needs, are_met, folder
from harness.scenario import Scenario

API_SERVER = ["etcd", "kube-apiserver", "openssl"]
CORE = ["kube-controller-manager", "crossplane-core", "CROSSPLANE_SOURCE", ISOLATION]

_scenario_numbers = itertools.count(1)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--available", action="store_true", help="skip tests that lack a program")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    for item in items:
        if "crossplane" in item.fixturenames:
            item.add_marker("core")


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config: pytest.Config) -> None:
    """A run that lacks programs is green, so its last lines say what it has not shown."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if not isinstance(terminal, pytest.TerminalReporter):
        return
    ran = sum(len(terminal.stats.get(outcome, [])) for outcome in ["passed", "failed"])
    reasons = [
        each.longrepr[2].removeprefix("Skipped: ") for each in terminal.stats.get("skipped", [])
    ]
    terminal.write_line(f"End-to-end tests: {ran} ran, and {len(reasons)} were skipped.")
    for reason, count in Counter(
        part for each in reasons for part in each.split("; ")
    ).most_common():
        terminal.write_line(f"  {count} skipped, since {reason}")


def pytest_runtest_setup(item: pytest.Item) -> None:
    # Without a Crossplane, the test's fixtures say what is missing.
    if not are_met("crossplane-core", "CROSSPLANE_SOURCE"):
        return
    for mark in item.iter_markers("crossplane_has"):
        if not has(mark.args[0]):
            pytest.skip(f"this Crossplane lacks {mark.args[0].value}")
    for mark in item.iter_markers("crossplane_lacks"):
        if has(mark.args[0]):
            pytest.skip(f"it tests a Crossplane without {mark.args[0].value}")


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
        definitions = read(FIXTURES / "widget-crd.yaml", FIXTURES / "scenario-xrd.yaml")
        definitions.append(cluster_scoped.definition())
        api.define(*definitions if has(Feature.NAMESPACED_XRS) else legacy.definitions())
        # Last, because the garbage collector looks for new kinds only twice a minute.
        with kubernetes.controllers(api):
            yield core


def _scenario_type(request: pytest.FixtureRequest) -> type[Scenario]:
    if has(Feature.NAMESPACED_XRS):
        chosen: type[Scenario] = getattr(request, "param", Scenario)
        return chosen
    is_claimed = request.node.get_closest_marker("claimed_if_legacy")
    return legacy.ClaimedScenario if is_claimed else legacy.LegacyScenario


@pytest.fixture
def scenario(crossplane: Crossplane, request: pytest.FixtureRequest) -> Iterator[Scenario]:
    function = Rollout(crossplane.server_certificates)
    with function:
        scenario = _scenario_type(request)(
            crossplane, f"scenario-{next(_scenario_numbers)}", function
        )
        yield scenario
        scenario.pause()


@pytest.fixture
def kubectl(needs: Needs) -> None:
    needs("kubectl")


@pytest.fixture
def fleet(kubectl: None, scenario: Scenario) -> Iterator[Fleet]:
    """Three XRs on v1, which are not enrolled yet."""
    scenario.api.define(*read(FIXTURES / "tenant-xrd.yaml"))
    fleet = Fleet(scenario, "Tenant")
    fleet.publish("v1")
    fleet.add_tenants("t1", "t2", "t3")
    yield fleet
    fleet.stop()
