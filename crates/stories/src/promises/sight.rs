//! What anyone with `kubectl` can see of a member, and of the XR.

use rollout_core::kube::names;
use rollout_simulate::Cluster;
use rollout_wire::{Document, Text};

use super::setup::Version;

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Sight {
    pub version: Version,
    pub health: Health,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Health {
    /// It runs the version that it was given.
    Well,
    /// Its controller has yet to finish.
    Busy,
    /// A nested XR that soaks.
    AtOwnGate,
    Down,
    Failing,
    /// Somebody has paused its reconciling.
    Paused,
}

impl Sight {
    pub fn of(live: &Document) -> Self {
        let is_false = |kind| live.condition(kind).is_some_and(|it| it.is_false());
        let own_rollout = reason(live);
        let running = read(live, &["status", "atProvider", "version"]);
        let version = version(live);
        let health = if live.annotation(names::PAUSED).is_some() {
            Health::Paused
        } else if is_false("Synced") || is_false("LastAsyncOperation") || own_rollout == "Paused" {
            Health::Failing
        } else if own_rollout == "Soaking" {
            Health::AtOwnGate
        } else if is_false("Ready") {
            Health::Down
        } else if running == Some(version) {
            Health::Well
        } else {
            Health::Busy
        };
        Self { version, health }
    }
}

pub fn version(member: &Document) -> Version {
    read(member, &["spec", "forProvider", "version"])
        .or_else(|| read(member, &["spec", "version"]))
        .unwrap()
}

fn read(object: &Document, path: &[&str]) -> Option<Version> {
    object.str(path).strip_prefix('v')?.parse().ok()
}

/// The keys of the checks' objects.
pub fn checks(cluster: &Cluster) -> Vec<Text> {
    let is_check =
        |key: &&Text| cluster.get(key).is_some_and(|it| it.label(names::CHECK).is_some());
    cluster.keys().filter(is_check).cloned().collect()
}

/// Of an XR's `Sequenced` condition.
pub fn reason(xr: &Document) -> String {
    xr.condition("Sequenced").map(|it| it.field("reason").to_owned()).unwrap_or_default()
}

pub fn message(xr: &Document) -> String {
    xr.condition("Sequenced").map(|it| it.field("message").to_owned()).unwrap_or_default()
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token {
    pub grant: Grant,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Grant {
    Approval,
    Acceptance,
    Emergency,
}

/// Those in the commands that the XR prints.
pub fn printed_tokens(xr: &Document) -> Vec<Token> {
    let assignment = format!("{}=", names::APPROVE);
    let token = |text: &str| {
        let grant = match text.split('-').nth(1) {
            Some("accept") => Grant::Acceptance,
            Some("all") => Grant::Emergency,
            _ => Grant::Approval,
        };
        Token { grant, text: text.to_owned() }
    };
    message(xr).split(' ').filter_map(|word| word.strip_prefix(&assignment)).map(token).collect()
}
