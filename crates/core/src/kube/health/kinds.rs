//! The table of kinds that have a rule. Each rule was read from the source of the kind's controller.

mod crossplane;
mod delivery;
mod kubernetes;
mod networking;
mod operators;

use rollout_wire::Document;

use super::rule::{Rule, kinds};

/// Stands for every group, or for every kind of a group.
pub const ANY: &str = "*";

const FAILED: &str = "has failed";
const INVALID: &str = "has an invalid spec";
const ROLLING: &str = "has not finished rolling out";

/// The rules of each API group. Most objects match no group, and so meet none of the rules.
pub const RULES: &[(&str, &[Rule])] = &[
    ("", kubernetes::CORE),
    ("apps", kubernetes::APPS),
    ("batch", kubernetes::BATCH),
    ("autoscaling", kubernetes::AUTOSCALING),
    ("policy", kubernetes::POLICY),
    ("networking.k8s.io", kubernetes::NETWORKING),
    ("discovery.k8s.io", &[kinds(&["EndpointSlice"])]),
    ("storage.k8s.io", &[kinds(&["CSIDriver", "StorageClass", "VolumeAttributesClass"])]),
    ("snapshot.storage.k8s.io", kubernetes::SNAPSHOTS),
    ("scheduling.k8s.io", &[kinds(&["PriorityClass"])]),
    ("node.k8s.io", &[kinds(&["RuntimeClass"])]),
    ("rbac.authorization.k8s.io", &[kinds(&[ANY])]),
    // The only status here is a policy's type check, and the policy is enforced without it.
    ("admissionregistration.k8s.io", &[kinds(&[ANY])]),
    ("apiextensions.k8s.io", kubernetes::EXTENSIONS),
    ("apiregistration.k8s.io", kubernetes::REGISTRATION),
    ("pkg.crossplane.io", crossplane::PACKAGES),
    ("apiextensions.crossplane.io", crossplane::EXTENSIONS),
    ("helm.crossplane.io", crossplane::HELM),
    ("helm.m.crossplane.io", crossplane::HELM),
    ("kustomize.toolkit.fluxcd.io", &[delivery::flux(&["Kustomization"])]),
    ("helm.toolkit.fluxcd.io", &[delivery::flux(&["HelmRelease"])]),
    ("source.toolkit.fluxcd.io", delivery::FLUX_SOURCES),
    ("image.toolkit.fluxcd.io", delivery::FLUX_IMAGES),
    ("notification.toolkit.fluxcd.io", delivery::FLUX_NOTIFICATIONS),
    ("argoproj.io", delivery::ARGO),
    ("flagger.app", delivery::FLAGGER),
    ("gateway.networking.k8s.io", networking::GATEWAY_API),
    ("route.openshift.io", networking::OPENSHIFT),
    ("projectcontour.io", networking::CONTOUR),
    ("networking.gke.io", networking::GKE),
    ("monitoring.coreos.com", operators::PROMETHEUS),
    ("grafana.integreatly.org", operators::GRAFANA),
    ("opentelemetry.io", operators::OPEN_TELEMETRY),
    ("cluster.x-k8s.io", operators::CLUSTER_API),
    ("operators.coreos.com", operators::OLM),
    ("bitnami.com", operators::SEALED_SECRETS),
    ("rabbitmq.com", operators::RABBITMQ),
    ("elasticsearch.k8s.elastic.co", operators::ELASTIC),
    ("acid.zalan.do", operators::ZALANDO),
    (ANY, &[kinds(&["ClusterProviderConfig", "ProviderConfig"])]),
];

pub fn rule_of(live: &Document) -> Option<&'static Rule> {
    const EXISTS: &Rule = &kinds(&[]);
    let (group, kind) = live.group_and_kind();
    let covers = |pattern: &str, name: &str| pattern == name || pattern == ANY;
    let mut rules = RULES.iter().filter(|(it, _)| covers(it, group)).flat_map(|(_, rules)| *rules);
    let rule = rules.find(|rule| rule.kinds.iter().any(|it| covers(it, kind)))?;
    let is_exempt =
        rule.exemption.is_some_and(|it| it.find(live, &Document::default(), 0.0).is_some());
    Some(if is_exempt { EXISTS } else { rule })
}
