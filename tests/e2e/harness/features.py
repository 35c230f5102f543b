"""What only some versions of Crossplane have, and whether the one under test does."""

from enum import Enum
from functools import cache

from harness.needs import folder
from harness.processes import run


class Feature(Enum):
    NAMESPACED_XRS = "namespaced XRs"
    NAMESPACED_RESOURCES = "composed resources in namespaces"
    COMPOSED_CRDS = "composed CRDs"
    NAMESPACED_LOOKUPS = "look-ups by name in a namespace"
    STEP_REQUIREMENTS = "requirements in a pipeline step"
    CAPABILITIES = "package capabilities"
    OPERATIONS = "Operations"
    SCHEMAS = "schemas for functions"
    CIRCUIT_BREAKER = "a circuit breaker"
    RENDER = "an engine for `crossplane render`"
    INIT_PATHS = "a choice of where init reads its files"


def _source(*patterns: str) -> str:
    source = folder("CROSSPLANE_SOURCE")
    return "".join(path.read_text() for pattern in patterns for path in source.glob(pattern))


def _crd(plural: str) -> str:
    return _source(f"cluster/crds/*_{plural}.yaml")


def _protocol() -> str:
    return _source("proto/fn/v1/*.proto", "apis/apiextensions/fn/proto/v1/*.proto")


def _help(*command: str) -> str:
    """Empty if there is no such command."""
    try:
        return run("crossplane-core", *command, "--help")
    except ChildProcessError:
        return ""


@cache
def has(feature: Feature) -> bool:
    """A build of main has no version number, so this looks for each feature itself."""
    match feature:
        case Feature.NAMESPACED_XRS | Feature.NAMESPACED_RESOURCES:
            return "- Namespaced" in _crd("compositeresourcedefinitions")
        case Feature.COMPOSED_CRDS:
            # Otherwise a resource with a name gets a generateName too, which a CRD may not have.
            render = _source("internal/controller/apiextensions/composite/composition_render.go")
            return 'cd.GetName() == ""' in render
        case Feature.NAMESPACED_LOOKUPS:
            return "optional string namespace" in _protocol()
        case Feature.STEP_REQUIREMENTS:
            return "requiredResources:" in _crd("compositions")
        case Feature.CAPABILITIES:
            return "capabilities:" in _crd("functionrevisions")
        case Feature.OPERATIONS:
            return "--enable-operations" in _help("core", "start")
        case Feature.SCHEMAS:
            return "required_schemas" in _protocol()
        case Feature.CIRCUIT_BREAKER:
            return "--circuit-breaker-burst" in _help("core", "start")
        case Feature.RENDER:
            return "internal render" in _help("internal", "render")
        case Feature.INIT_PATHS:
            return "CRDS_PATH" in _help("core", "init")
