//! The kinds of operators that run monitoring, databases, clusters and other operators.

use rollout_wire::Document;

use super::{FAILED, INVALID, ROLLING};
use crate::kube::health::{
    Reasons::Only,
    Sign::{Any, Condition, Entry, Field, Not, Present, Replicas, Spec},
    UNSEEN, Verdict,
    conditions::is_stale,
    require,
    rule::{Rule, kinds},
    sign::{is_false, is_true, phase},
};

pub const PROMETHEUS: &[Rule] = &[
    kinds(&["Alertmanager", "Prometheus", "PrometheusAgent", "ThanosRuler"]).need(&[
        (is_true("Reconciled"), "is not reconciled"),
        (is_true("Available"), "is not available"),
    ]),
    // These have no status unless a server selects them, and the operator is set to write one.
    kinds(&[
        "AlertmanagerConfig",
        "PodMonitor",
        "Probe",
        "PrometheusRule",
        "ScrapeConfig",
        "ServiceMonitor",
    ])
    .need(&[(
        Not(&Entry("bindings", &is_false("Accepted"))),
        "is rejected by a server that selects it",
    )]),
];

pub const GRAFANA: &[Rule] = &[
    kinds(&["Grafana"])
        .pass(grafana)
        .need(&[
            (Field(&["stage"], &["complete"]), ROLLING),
            (Field(&["stageStatus"], &["success"]), ROLLING),
        ])
        .fail_on(&[(Field(&["stageStatus"], &["failed"]), FAILED)])
        .name_attempts_by(&[&["stage"]]),
    kinds(&[
        "GrafanaAlertRuleGroup",
        "GrafanaContactPoint",
        "GrafanaDashboard",
        "GrafanaDatasource",
        "GrafanaFolder",
        "GrafanaLibraryPanel",
        "GrafanaManifest",
        "GrafanaMuteTiming",
        "GrafanaNotificationPolicy",
        "GrafanaNotificationTemplate",
        "GrafanaServiceAccount",
    ])
    .need(&[(is_true("*Synchronized"), "is not applied to a Grafana")])
    .fail_on(&[(is_false("*Synchronized"), FAILED), (is_true("InvalidSpec"), INVALID)]),
    kinds(&["GrafanaNotificationPolicyRoute"]),
];

pub const OPEN_TELEMETRY: &[Rule] = &[kinds(&["OpenTelemetryCollector"])
    .unless(Spec("mode", "sidecar"))
    .pass(collector)
    .fail_on(&[(Condition("Ready", "False", Only(&["ReconcileError"])), FAILED)])];

/// Where there are two names, the first is of v1beta2 and the second of v1beta1.
pub const CLUSTER_API: &[Rule] = &[
    // `Available` would wait for the workers, which need a network plugin that may come later.
    kinds(&["Cluster"])
        .need(&[
            (phase(&["Provisioned"]), "is not provisioned"),
            (
                Any(&[is_true("ControlPlaneAvailable"), is_true("Ready")]),
                "has no control plane yet",
            ),
            (Not(&is_true("RollingOut")), ROLLING),
        ])
        .fail_on(&[
            (phase(&["Failed"]), FAILED),
            (
                Condition(
                    "TopologyReconciled",
                    "False",
                    Only(&["ReconcileFailed", "TopologyReconcileFailed"]),
                ),
                "can't apply its topology",
            ),
        ]),
    kinds(&["MachineDeployment"])
        .need(&[
            (phase(&["Running"]), ROLLING),
            (Any(&[Replicas("upToDateReplicas"), Replicas("updatedReplicas")]), ROLLING),
            (Replicas("replicas"), ROLLING),
            (Replicas("availableReplicas"), ROLLING),
        ])
        .fail_on(&[(phase(&["Failed"]), FAILED)]),
];

pub const OLM: &[Rule] = &[
    kinds(&["Subscription"])
        .need(&[
            (Present(&["installedCSV"]), "has not installed its operator"),
            // An upgrade that needs an approval may be left pending on purpose.
            (
                Any(&[
                    Field(&["state"], &["AtLatestKnown"]),
                    Spec("installPlanApproval", "Manual"),
                ]),
                "is still upgrading",
            ),
        ])
        .fail_on(&[
            (is_true("InstallPlanFailed"), FAILED),
            (is_true("BundleUnpackFailed"), FAILED),
            (is_true("ResolutionFailed"), "can't resolve its operator"),
            (Field(&["state"], &["UpgradeFailed"]), FAILED),
        ])
        .name_attempts_by(&[&["currentCSV"]]),
    kinds(&["OperatorGroup"]),
];

/// `Synced=False` is a failure of every kind, so it is not listed here.
pub const SEALED_SECRETS: &[Rule] =
    &[kinds(&["SealedSecret"]).need(&[(is_true("Synced"), "is not unsealed")])];

pub const RABBITMQ: &[Rule] = &[kinds(&["RabbitmqCluster"])
    .need(&[
        (is_true("ReconcileSuccess"), "is not reconciled"),
        (is_true("AllReplicasReady"), ROLLING),
    ])
    .fail_on(&[(is_false("ReconcileSuccess"), FAILED)])
    .stamp_only_success()];

/// A cluster of one node stays yellow, and a new one is red for a moment.
pub const ELASTIC: &[Rule] = &[kinds(&["Elasticsearch"])
    .need(&[
        (phase(&["Ready"]), ROLLING),
        (Field(&["health"], &["green", "yellow"]), "is not healthy"),
    ])
    .fail_on(&[(phase(&["Invalid"]), INVALID), (phase(&["Stalled"]), "has stalled")])
    .name_attempts_by(&[&["observedGeneration"]])];

const POSTGRES: &[&str] = &["PostgresClusterStatus"];

pub const ZALANDO: &[Rule] = &[kinds(&["postgresql"])
    .need(&[(Field(POSTGRES, &["Running"]), "is not running")])
    .fail_on(&[
        (Field(POSTGRES, &["CreateFailed", "UpdateFailed", "SyncFailed"]), FAILED),
        (Field(POSTGRES, &["Invalid"]), INVALID),
    ])];

/// Only newer operators write this condition, and nothing else names a generation.
fn grafana(live: &Document) -> Verdict {
    let ready = live.condition("GrafanaReady");
    require(ready.is_none_or(|it| !is_stale(&it.0, live.generation())), UNSEEN)
}

/// Its `Ready` says only that the workload was applied. The count is `0/0` until that has pods.
fn collector(live: &Document) -> Verdict {
    let count = live.str(&["status", "scale", "statusReplicas"]);
    let (ready, all) = count.split_once('/').ok_or(ROLLING)?;
    let is_off = live.number(&["spec", "replicas"]) == Some(0.0);
    require(ready == all && (all != "0" || is_off), ROLLING)
}
