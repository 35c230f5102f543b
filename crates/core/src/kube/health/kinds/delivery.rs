//! The kinds of Flux, Argo and Flagger.

use super::{FAILED, INVALID, ROLLING};
use crate::kube::health::{
    Reasons::Except,
    Sign::{All, Any, Condition, Echo, Field, Not, Present, Spec},
    UNSEEN,
    rule::{Clause, Rule, kinds},
    sign::{is_false, is_true, phase},
};

/// The reasons for `Ready=False` that need no fix. `ArtifactFailed` is also what a Kustomization
/// says until its source has been fetched.
const FLUX_WAITS: &[&str] = &[
    "ArtifactFailed",
    "DependencyNotReady",
    "HealthCheckCanceled",
    "NoSourceArtifact",
    "Progressing",
    "SourceNotReady",
    "SourceUnavailable",
    "Suspended",
];
const FLUX_NEEDS: &[Clause] = &[
    (is_true("Ready"), "is not ready"),
    (Not(&is_true("Stalled")), "has stalled"),
    (Not(&is_true("Reconciling")), "is still reconciling"),
];
const FLUX_FAILURES: &[Clause] = &[(Condition("Ready", "False", Except(FLUX_WAITS)), FAILED)];

pub const fn flux(names: &'static [&'static str]) -> Rule {
    kinds(names).need(FLUX_NEEDS).fail_on(FLUX_FAILURES)
}

pub const FLUX_SOURCES: &[Rule] = &[
    flux(&["Bucket", "GitRepository", "HelmChart", "OCIRepository"]),
    flux(&["HelmRepository"]).unless(Spec("type", "oci")),
];

pub const FLUX_IMAGES: &[Rule] =
    &[flux(&["ImagePolicy", "ImageRepository", "ImageUpdateAutomation"])];

pub const FLUX_NOTIFICATIONS: &[Rule] = &[flux(&["Receiver"]), kinds(&["Alert", "Provider"])];

const COMPARED_SOURCES: &[&str] = &["sync", "comparedTo", "sources"];
const OPERATION: &[&str] = &["operationState", "phase"];

pub const ARGO: &[Rule] = &[
    // It reports no generation, but keeps a copy of what it last compared.
    kinds(&["Application"])
        .need(&[
            (Field(&["sync", "status"], &["Synced"]), "is not synced"),
            (Field(&["health", "status"], &["Healthy"]), "is not healthy"),
            (Not(&Field(OPERATION, &["Running", "Terminating"])), "is still syncing"),
            (Echo("destination", &["sync", "comparedTo", "destination"]), UNSEEN),
            (Echo("sources", COMPARED_SOURCES), UNSEEN),
            // `source` is ignored beside `sources`.
            (
                Any(&[
                    Echo("source", &["sync", "comparedTo", "source"]),
                    Present(COMPARED_SOURCES),
                ]),
                UNSEEN,
            ),
        ])
        .fail_on(&[
            (Field(&["health", "status"], &["Degraded"]), "is degraded"),
            // A failed operation stays in the status after a revert, which needs no sync.
            (
                All(&[
                    Present(&["operationState"]),
                    Field(OPERATION, &["Failed", "Error"]),
                    Field(&["sync", "status"], &["OutOfSync"]),
                    Echo("source", &["operationState", "syncResult", "source"]),
                    Echo("sources", &["operationState", "syncResult", "sources"]),
                ]),
                "has failed to sync",
            ),
            // Its conditions have no status.
            (Condition("InvalidSpecError", "", Except(&[])), INVALID),
            (Condition("ComparisonError", "", Except(&[])), "can't be compared with its source"),
        ])
        .name_attempts_by(&[&["health", "lastTransitionTime"]]),
    kinds(&["ApplicationSet"])
        .need(&[
            (is_true("ResourcesUpToDate"), "has not updated its applications"),
            (Not(&is_true("RolloutProgressing")), ROLLING),
        ])
        .fail_on(&[(is_true("ErrorOccurred"), FAILED)]),
    kinds(&["Rollout"])
        .need(&[(phase(&["Healthy"]), ROLLING)])
        .fail_on(&[(is_true("InvalidSpec"), INVALID), (phase(&["Degraded"]), "is degraded")])
        .name_attempts_by(&[&["currentPodHash"], &["abortedAt"]]),
    kinds(&["AnalysisRun", "Experiment"])
        .need(&[(phase(&["Successful"]), "has not succeeded")])
        .fail_on(&[(phase(&["Failed", "Error", "Inconclusive"]), FAILED)]),
    kinds(&["Workflow"])
        .need(&[(phase(&["Succeeded"]), "has not succeeded")])
        .fail_on(&[(phase(&["Failed", "Error"]), FAILED)]),
    // `SubmissionError` is left out, since it outlasts its fix until the next run.
    kinds(&["CronWorkflow"]).fail_on(&[(is_true("SpecError"), INVALID)]),
    kinds(&["AnalysisTemplate", "AppProject", "ClusterAnalysisTemplate"]),
    kinds(&["ClusterWorkflowTemplate", "WorkflowTemplate"]),
];

pub const FLAGGER: &[Rule] = &[kinds(&["Canary"])
    .need(&[(is_true("Promoted"), "is not promoted")])
    .fail_on(&[(is_false("Promoted"), "has failed its analysis")])];
