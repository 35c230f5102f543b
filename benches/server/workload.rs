//! The request of each scenario.

use std::fmt;

use bytes::Bytes;
use clap::ValueEnum;
use rollout_testkit::encode_request;
use serde_json::{Value as Json, json};

use crate::{
    changes, composing,
    objects::{as_live, instance, usage, xr},
    support::API_VERSION,
};

const TIERS: [&str; 4] = ["network", "db", "cache", "app"];

/// Whose input a server takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Rollout,
    Sequencer,
    GoTemplating,
    Kro,
}

impl Program {
    pub fn by_name(name: &str) -> Self {
        match name {
            "function-go-templating" => Self::GoTemplating,
            "function-kro" => Self::Kro,
            _ => Self::Sequencer,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Scenario {
    /// Four patterns in the sequencer dialect. Half of the resources are observed.
    Sequencing,
    /// The same in the native dialect, with a template, default labels and readiness on each.
    Full,
    /// The same when all is at rest, which is the call that Crossplane makes every minute.
    Settled,
    /// One rule of literal names.
    Chain,
    /// Every resource uses the first, and all are observed, with their Usages.
    Usages,
    /// A paced group whose members are all outdated, so nearly all are sent as last applied.
    Paced,
    /// A loop over a list of the XR makes every resource. All are observed.
    Composing,
    /// Every resource changes, and three of four tiers are held.
    Updates,
    /// Three of four tiers leave, and two of them are held.
    Removal,
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().unwrap().get_name())
    }
}

impl Scenario {
    pub fn sizes(self) -> &'static [usize] {
        match self {
            Self::Chain => &[100],
            _ => &[10, 100, 1_000],
        }
    }

    /// One request in several map orders. `None` if the program can't run the scenario.
    pub fn requests(self, program: Program, size: usize) -> Option<Vec<Bytes>> {
        let mut request = match program {
            _ if self == Self::Composing => composing::request(program, size)?,
            Program::Rollout => self.ordering(size),
            Program::Sequencer if !self.is_native() => self.ordering(size),
            _ => return None,
        };
        match self {
            Self::Updates | Self::Paced => changes::update_all(&mut request),
            Self::Settled => changes::bring_to_rest(&mut request),
            Self::Full => changes::create_only(&mut request, &TIERS[..2]),
            Self::Removal => changes::remove_all_but(&mut request, TIERS[0]),
            _ => {}
        }
        request["tag"] = "0".repeat(64).into();
        let orders = if size > 1_000 { 3 } else { 8 };
        Some((0..orders).map(|seed| encode_request(&request, seed)).collect())
    }

    fn is_native(self) -> bool {
        !matches!(self, Self::Sequencing | Self::Chain | Self::Usages)
    }

    /// A request whose resources an earlier step has composed.
    fn ordering(self, size: usize) -> Json {
        let live = match self {
            Self::Sequencing | Self::Chain => size / 2,
            Self::Full | Self::Settled => 0,
            _ => size,
        };
        let keys: Vec<String> =
            (0..size).map(|n| format!("{}-{n}", TIERS[n * TIERS.len() / size])).collect();
        let (mut desired, mut observed) = (json!({}), json!({}));
        for (n, key) in keys.iter().enumerate() {
            let is_marked = n < live && !self.is_native();
            desired[key] = json!({"resource": instance(key), "ready": is_marked.then_some(true)});
            if n < live {
                observed[key] = json!({"resource": as_live(instance(key), key)});
            }
            if self == Self::Usages && n > 0 {
                observed[format!("{key}-{}-usage", keys[0])] =
                    json!({"resource": usage(key, &keys[0])});
            }
        }
        json!({
            "input": self.input(&keys),
            "observed": {"composite": {"resource": xr(&json!({"team": "Retail"}))}, "resources": observed},
            "desired": {"composite": {"resource": {}}, "resources": desired},
        })
    }

    fn input(self, keys: &[String]) -> Json {
        let tiers = json!([{"sequence": TIERS.map(|tier| format!("{tier}-.*"))}]);
        let mut input = match self {
            Self::Sequencing | Self::Composing | Self::Updates | Self::Removal => {
                json!({"rules": tiers})
            }
            Self::Chain => json!({"rules": [{"sequence": keys}]}),
            Self::Usages => {
                json!({"enableDeletionSequencing": true, "rules": [{"sequence": [keys[0], ".*-[1-9][0-9]*"]}]})
            }
            Self::Paced => {
                json!({"groups": [{"name": "all", "members": [".*"], "pacing": {"maxConcurrentPercent": 1}}]})
            }
            Self::Full | Self::Settled => json!({
                "rules": tiers,
                "labels": {"defaults": {"Team": "${xr.spec.team}", "env": "prod"}},
                "templates": {
                    "apply": [{"match": [".*"], "names": ["baseline"]}],
                    "inline": {"baseline": {"spec": {
                        "providerConfigRef": {"name": "gcp"},
                        "forProvider": {"deletionProtection": true, "shieldedInstanceConfig": {"enableSecureBoot": true}},
                    }}},
                },
            }),
        };
        input["apiVersion"] =
            if self.is_native() { API_VERSION } else { "sequencer.fn.crossplane.io/v1beta1" }
                .into();
        input["kind"] = "Input".into();
        input
    }
}
