//! The Composition under test: one paced group, whose members and their versions the XR lists.

use rollout_core::kube::names;
use serde_json::{Value as Json, json};

/// A member's place in the group's natural order, from zero.
pub type Index = usize;
/// Stands in for a revision.
pub type Version = u8;

/// Every controller fails at this version and those above it.
pub const FIRST_BAD: Version = 7;
/// Members are healthy at this version, and their check fails.
pub const SUBTLY_BAD: Version = 3;
/// In seconds, as all times here.
pub const SOAK: i64 = 600;
pub const DEADLINE: i64 = 3_600;

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Setup {
    pub kind: Kind,
    /// At the start.
    pub size: usize,
    pub cap: usize,
    /// Without one, no failure is allowed.
    pub budget: Option<usize>,
    pub stages: Vec<Stage>,
    /// Every stage has a check.
    pub has_checks: bool,
    /// Once the group has come up, this member fails at every version.
    pub broken: Option<Index>,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Kind {
    /// A managed resource with an asynchronous provider.
    Bucket,
    /// An XR with a rollout of its own.
    Nested,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Stage {
    pub size: Size,
    pub has_soak: bool,
    pub has_approval: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Size {
    Count(usize),
    Percent(usize),
}

impl Setup {
    pub fn input(&self) -> Json {
        let version = "${item.version}";
        let mut template = match self.kind {
            Kind::Bucket => json!({
                "apiVersion": "storage.gcp.m.upbound.io/v1beta1", "kind": "Bucket",
                "spec": {"forProvider": {"version": version}},
            }),
            Kind::Nested => json!({
                "apiVersion": "example.org/v1", "kind": "Cell",
                "spec": {"version": version, "crossplane": {"compositionRef": {"name": "cell"}}},
            }),
        };
        template["metadata"] = json!({"name": "${key}"});
        let stages: Vec<Json> = self.stages.iter().map(|it| it.input(self.has_checks)).collect();
        let mut group = json!({
            "name": "web", "forEach": "${xr.spec.members}", "key": "${item.key}", "template": template,
            "pacing": {"maxConcurrent": self.cap, "deadline": format!("{DEADLINE}s"), "stages": stages},
        });
        if let Some(count) = self.budget {
            group["errorBudget"] = json!({"allowedCount": count});
        }
        let spec = json!({"versions": "${members.map(it, it.spec.?forProvider.orValue(it.spec).version)}"});
        let check = json!({"name": "smoke", "resource": {"apiVersion": "batch/v1", "kind": "Job", "spec": spec}});
        json!({"apiVersion": names::API_VERSION, "groups": [group], "checks": [check], "allowRemoval": ["group/web"]})
    }
}

impl Stage {
    /// How many members it takes, with the stages before it, of a change to so many.
    pub fn takes(&self, members: usize) -> usize {
        match self.size {
            Size::Count(count) => count,
            Size::Percent(percent) => (members * percent).div_ceil(100).max(1),
        }
    }

    fn input(&self, has_check: bool) -> Json {
        let mut stage = match self.size {
            Size::Count(count) => json!({"count": count}),
            Size::Percent(percent) => json!({"percent": percent}),
        };
        if self.has_soak {
            stage["soak"] = format!("{SOAK}s").into();
        }
        if has_check {
            stage["checks"] = json!(["smoke"]);
        }
        stage["approval"] = self.has_approval.into();
        stage
    }
}

pub fn xr_spec(wanted: &[Version]) -> Json {
    let member = |(at, version)| json!({"key": key(at), "version": format!("v{version}")});
    json!({"members": wanted.iter().enumerate().map(member).collect::<Json>()})
}

pub fn key(at: Index) -> String {
    format!("web-{at}")
}

pub fn index(key: &str) -> Option<Index> {
    key.strip_prefix("web-")?.parse().ok()
}
