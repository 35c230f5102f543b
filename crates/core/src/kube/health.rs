//! Whether a live object is healthy: by the rule of its kind, or else by its `Ready` condition.

mod conditions;
mod ready;
mod routes;
mod workloads;

pub use ready::by_ready_condition;
use rollout_wire::Document;

use self::conditions::{none_rejects, reports};

/// Ready, or why not, in words that complete "which …".
pub type Verdict = Result<(), &'static str>;

pub fn require(holds: bool, otherwise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}

const UNSEEN: &str = "has a spec that its controller has not seen yet";

/// Stands for every group, or for every kind of a group.
pub const ANY: &str = "*";
const CROSSPLANE: &str = "apiextensions.crossplane.io";
const GATEWAY_API: &str = "gateway.networking.k8s.io";
const MONITORING: &str = "monitoring.coreos.com";

type Rule = fn(&Document) -> Verdict;

/// An API group, some of its kinds, and their rule.
pub const RULES: &[(&str, &[&str], Rule)] = &[
    ("apps", &["Deployment"], workloads::deployment),
    ("apps", &["StatefulSet"], workloads::stateful_set),
    ("apps", &["DaemonSet"], workloads::daemon_set),
    ("apps", &["ReplicaSet"], workloads::replica_set),
    ("batch", &["Job"], workloads::job),
    // A CronJob has no health of its own, and may not run for months.
    ("batch", &["CronJob"], exists),
    ("", &["Pod"], workloads::pod),
    ("autoscaling", &["HorizontalPodAutoscaler"], workloads::autoscaler),
    ("policy", &["PodDisruptionBudget"], workloads::disruption_budget),
    ("", &["Service"], service),
    ("", &["PersistentVolume"], volume),
    ("", &["PersistentVolumeClaim"], volume_claim),
    ("", &["ConfigMap", "Endpoints", "Secret", "ServiceAccount"], exists),
    ("", &["LimitRange", "Namespace", "ResourceQuota"], exists),
    ("networking.k8s.io", &["Ingress"], has_address),
    ("networking.k8s.io", &["IngressClass", "NetworkPolicy"], exists),
    ("discovery.k8s.io", &["EndpointSlice"], exists),
    ("storage.k8s.io", &["CSIDriver", "StorageClass", "VolumeAttributesClass"], exists),
    ("scheduling.k8s.io", &["PriorityClass"], exists),
    ("node.k8s.io", &["RuntimeClass"], exists),
    ("rbac.authorization.k8s.io", &[ANY], exists),
    // The only status here is a policy's type check, and the policy is enforced without it.
    ("admissionregistration.k8s.io", &[ANY], exists),
    ("apiextensions.k8s.io", &["CustomResourceDefinition"], established),
    ("apiregistration.k8s.io", &["APIService"], available),
    (GATEWAY_API, &["GatewayClass"], accepted),
    (GATEWAY_API, &["Gateway", "ListenerSet"], gateway),
    (GATEWAY_API, &["GRPCRoute", "HTTPRoute", "TCPRoute", "TLSRoute", "UDPRoute"], routes::route),
    (GATEWAY_API, &["BackendTLSPolicy"], gateway_policy),
    (GATEWAY_API, &["ReferenceGrant"], exists),
    (
        MONITORING,
        &["Alertmanager", "Prometheus", "PrometheusAgent", "ThanosRuler"],
        monitoring_server,
    ),
    (MONITORING, &["PodMonitor", "Probe", "ScrapeConfig", "ServiceMonitor"], monitoring_config),
    (MONITORING, &["AlertmanagerConfig", "PrometheusRule"], monitoring_config),
    ("pkg.crossplane.io", &["Configuration", "Function", "Provider"], package),
    ("pkg.crossplane.io", &["DeploymentRuntimeConfig", "ImageConfig"], exists),
    (CROSSPLANE, &["CompositeResourceDefinition"], composite_definition),
    (CROSSPLANE, &["ManagedResourceActivationPolicy"], healthy),
    (CROSSPLANE, &["Composition", "EnvironmentConfig"], exists),
    (ANY, &["ClusterProviderConfig", "ProviderConfig"], exists),
];

/// `None` for a kind without a rule of its own.
pub fn judge(live: &Document) -> Option<Verdict> {
    let (live_group, live_kind) = live.group_and_kind();
    let covers = |pattern: &str, name: &str| pattern == name || pattern == ANY;
    let (_, _, rule) = RULES.iter().find(|(group, kinds, _)| {
        covers(group, live_group) && kinds.iter().any(|kind| covers(kind, live_kind))
    })?;
    Some(rule(live))
}

#[expect(clippy::unnecessary_wraps, reason = "it is a rule like the others")]
fn exists(_: &Document) -> Verdict {
    Ok(())
}

fn service(live: &Document) -> Verdict {
    let is_balanced = live.text(&["spec", "type"]).is_some_and(|it| it == "LoadBalancer");
    if is_balanced { has_address(live) } else { Ok(()) }
}

fn has_address(live: &Document) -> Verdict {
    require(live.list(&["status", "loadBalancer", "ingress"]).len() > 0, "has no address yet")
}

/// It need not be bound, since its claim may come after it.
fn volume(live: &Document) -> Verdict {
    match live.text(&["status", "phase"]).as_deref() {
        Some("Available" | "Bound") => Ok(()),
        Some("Released") => Err("has lost its claim, and has not been reclaimed"),
        Some("Failed") => Err("has failed"),
        _ => Err("is not available"),
    }
}

fn volume_claim(live: &Document) -> Verdict {
    require(live.text(&["status", "phase"]).is_some_and(|it| it == "Bound"), "is not bound")
}

fn accepted(live: &Document) -> Verdict {
    reports(live, "Accepted", "is not accepted")
}

fn available(live: &Document) -> Verdict {
    reports(live, "Available", "is not available")
}

fn established(live: &Document) -> Verdict {
    reports(live, "Established", "is not established")
}

fn healthy(live: &Document) -> Verdict {
    reports(live, "Healthy", "is not healthy")
}

fn gateway(live: &Document) -> Verdict {
    accepted(live)?;
    reports(live, "Programmed", "is not programmed")
}

/// It has no status until a route uses its target.
fn gateway_policy(live: &Document) -> Verdict {
    none_rejects(live, "ancestors", "is rejected by a gateway")
}

fn monitoring_server(live: &Document) -> Verdict {
    reports(live, "Reconciled", "is not reconciled")?;
    available(live)
}

/// It has no status unless a server selects it, and the operator is set to write one.
fn monitoring_config(live: &Document) -> Verdict {
    none_rejects(live, "bindings", "is rejected by a server that selects it")
}

fn package(live: &Document) -> Verdict {
    reports(live, "Installed", "is not installed")?;
    healthy(live)
}

fn composite_definition(live: &Document) -> Verdict {
    established(live)?;
    match live.map(&["spec", "claimNames"]) {
        Some(_) => reports(live, "Offered", "does not offer its claim yet"),
        None => Ok(()),
    }
}
