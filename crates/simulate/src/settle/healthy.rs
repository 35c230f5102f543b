//! What each kind's controller reports when all is well.

use rollout_wire::{Document, Value};
use serde_json::{Value as Json, json};

use crate::object::{ApplyError, Object};

const GATEWAY_API: &str = "gateway.networking.k8s.io";

impl Object {
    /// Writes the status that a healthy object has, if its kind does not report `Ready`.
    pub(crate) fn become_healthy(&mut self, now: i64) -> Result<(), ApplyError> {
        self.show_needs(now)?;
        self.pass_test(now)
    }

    /// Writes what the rule of its kind asks for in code, and not as signs.
    fn pass_test(&mut self, now: i64) -> Result<(), ApplyError> {
        let generation = self.generation();
        let count = |path: &[&str]| self.live.number(path).unwrap_or(1.0);
        // An address is there, but only a real controller could say which.
        let has_address = json!({"loadBalancer": {"ingress": [{}]}});
        let lacks_address = || self.live.list(&["status", "loadBalancer", "ingress"]).len() == 0;
        let is_balanced = self.live.text(&["spec", "type"]).is_some_and(|it| it == "LoadBalancer");
        let kind = self.identity.kind.clone();
        let (status, conditions): (Json, &[&str]) = match (&*kind.group, &*kind.kind) {
            ("apps", "DaemonSet") => {
                let nodes = count(&["status", "desiredNumberScheduled"]);
                let status = json!({
                    "observedGeneration": generation, "desiredNumberScheduled": nodes,
                    "updatedNumberScheduled": nodes, "numberAvailable": nodes,
                });
                (status, &[])
            }
            ("apps", "Deployment" | "ReplicaSet" | "StatefulSet") => {
                let pods = count(&["spec", "replicas"]);
                let status = json!({
                    "observedGeneration": generation, "replicas": pods, "updatedReplicas": pods,
                    "readyReplicas": pods, "availableReplicas": pods,
                });
                (
                    status,
                    if kind.kind == "Deployment" { &["Available", "Progressing"] } else { &[] },
                )
            }
            ("", "Pod") => (json!({"phase": "Running"}), &["Ready"]),
            ("", "Service") if is_balanced && lacks_address() => (has_address, &[]),
            ("networking.k8s.io", "Ingress") if lacks_address() => (has_address, &[]),
            ("autoscaling", "HorizontalPodAutoscaler") => {
                (json!({}), &["AbleToScale", "ScalingActive"])
            }
            ("policy", "PodDisruptionBudget") => {
                (json!({"observedGeneration": generation}), &["DisruptionAllowed"])
            }
            ("", "PersistentVolume") => {
                let is_claimed = self.live.at(&["spec", "claimRef"]).is_some();
                (json!({"phase": if is_claimed { "Bound" } else { "Available" }}), &[])
            }
            (GATEWAY_API, route) if route.ends_with("Route") => (self.accepted_route()?, &[]),
            ("opentelemetry.io", "OpenTelemetryCollector") => {
                let pods = count(&["spec", "replicas"]);
                (json!({"scale": {"statusReplicas": format!("{pods}/{pods}")}}), &[])
            }
            ("apiextensions.crossplane.io", "CompositeResourceDefinition") => {
                let has_claim = self.live.at(&["spec", "claimNames"]).is_some();
                (json!({}), if has_claim { &["Established", "Offered"] } else { &["Established"] })
            }
            _ => return Ok(()),
        };
        for (field, value) in Document::from(&status).entries()?.iter() {
            self.live.set(&["status", field], value.clone())?;
        }
        if let Some(revision) = self.live.at(&["status", "updateRevision"]) {
            self.live.set(&["status", "currentRevision"], revision)?;
        }
        let kept = self.live.conditions().filter(|it| it.field("type") != "ReplicaFailure");
        let kept: Vec<Value> = kept.map(|condition| condition.0.into()).collect();
        self.live.set(&["status", "conditions"], kept)?;
        for kind in conditions {
            self.report(json!({"type": kind, "status": "True"}), now)?;
        }
        Ok(())
    }

    /// The status of a route that all its parents accept. One that names none is taken as delegated to.
    fn accepted_route(&self) -> Result<Json, ApplyError> {
        let named = self.live.list(&["spec", "parentRefs"]).maps().map(|parent| parent.to_json());
        let mut parents = named.collect::<Result<Vec<Json>, _>>()?;
        if parents.is_empty() {
            parents.push(json!({}));
        }
        let conditions =
            ["Accepted", "ResolvedRefs"].map(|kind| json!({"type": kind, "status": "True"}));
        let entry = |parent| json!({"parentRef": parent, "conditions": conditions});
        Ok(json!({"parents": parents.iter().map(entry).collect::<Vec<_>>()}))
    }
}
