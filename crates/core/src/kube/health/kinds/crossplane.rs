//! The kinds of Crossplane and provider-helm.

use rollout_wire::Document;

use super::FAILED;
use crate::kube::health::{
    Sign::{self, All, Any, Field, Not},
    Verdict,
    conditions::reports,
    rule::{Clause, Rule, kinds},
    sign::{is_false, is_true},
};

const HEALTHY: Clause = (is_true("Healthy"), "is not healthy");

/// Crossplane 1 gave a revision one condition, which an upgrade may leave beside the newer two.
const HEALTHY_IN_V1: Sign = All(&[is_true("Healthy"), Not(&is_true("RevisionHealthy"))]);
const REVISION: Clause = (Any(&[is_true("RevisionHealthy"), HEALTHY_IN_V1]), "is not healthy");
/// `RuntimeHealthy` is False while a pod starts, so that is no failure.
const REVISION_FAILURES: &[Clause] = &[(is_false("RevisionHealthy"), FAILED)];

pub const PACKAGES: &[Rule] = &[
    kinds(&["Configuration", "Function", "Provider"])
        .need(&[(is_true("Installed"), "is not installed"), HEALTHY]),
    kinds(&["ConfigurationRevision"]).need(&[REVISION]).fail_on(REVISION_FAILURES),
    kinds(&["FunctionRevision", "ProviderRevision"])
        .need(&[REVISION, (Any(&[is_true("RuntimeHealthy"), HEALTHY_IN_V1]), "is not running")])
        .fail_on(REVISION_FAILURES),
    kinds(&["DeploymentRuntimeConfig", "ImageConfig"]),
];

pub const EXTENSIONS: &[Rule] = &[
    kinds(&["CompositeResourceDefinition"]).pass(composite_definition),
    kinds(&["ManagedResourceActivationPolicy"]).need(&[HEALTHY]),
    kinds(&["Composition", "EnvironmentConfig"]),
];

/// A failed upgrade comes to rest at `Synced=True`, since the release then matches the spec.
pub const HELM: &[Rule] = &[kinds(&["Release"])
    .keep_default_readiness()
    .fail_on(&[(Field(&["atProvider", "state"], &["failed"]), FAILED)])
    .name_attempts_by(&[&["atProvider", "revision"]])];

fn composite_definition(live: &Document) -> Verdict {
    reports(live, "Established", "is not established")?;
    match live.map(&["spec", "claimNames"]) {
        Some(_) => reports(live, "Offered", "does not offer its claim yet"),
        None => Ok(()),
    }
}
