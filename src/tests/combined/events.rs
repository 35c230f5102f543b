//! What can befall an XR.

use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::{
    composition::{Composition, Kind},
    oracle::{Oracle, TEMPLATE_KEY, settings_path},
};
use crate::{
    simulate::{Act, Cluster},
    wire::Text,
};

/// What a provider late-initializes.
pub const DISK_SIZE: [&str; 4] = ["spec", "forProvider", "disk", "size"];

#[derive(Clone, Debug)]
pub enum Event {
    Reconcile,
    /// Of a component. Going back to an earlier version is a rollback.
    SetVersion(String, u8),
    /// Zero switches a component off.
    SetCount(String, usize),
    SetTeam(u8),
    /// Edits the Composition.
    SetUsages(bool),
    UsageControllerIsDown(bool),
    /// `None` deletes the template.
    SetTemplate(Option<u8>),
    /// Collected objects finish terminating.
    FinishDeletions,
    CacheCatchesUp,
    /// To the object with this key.
    Befall(String, Mishap),
    BefallAll(Mishap),
}

#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    Provider(Act),
    /// A Usage may refuse it.
    Delete,
    /// Past its finalizers.
    Vanish,
    DriftValue,
    DriftRemovesField,
    /// Late initialization, or a sidecar.
    GainField,
    ResolveReferences,
    LoseManagedFields,
    Restore,
    RefuseUpdates,
    AcceptUpdates,
    CacheLags,
}

const MISHAPS: [Mishap; 20] = [
    Mishap::Provider(Act::Start),
    Mishap::Provider(Act::Finish),
    Mishap::Provider(Act::Fail),
    Mishap::Provider(Act::LoseStamp),
    Mishap::Provider(Act::Degrade),
    Mishap::Delete,
    Mishap::Delete,
    Mishap::Delete,
    Mishap::Vanish,
    Mishap::DriftValue,
    Mishap::DriftRemovesField,
    Mishap::GainField,
    Mishap::GainField,
    Mishap::ResolveReferences,
    Mishap::ResolveReferences,
    Mishap::LoseManagedFields,
    Mishap::Restore,
    Mishap::RefuseUpdates,
    Mishap::AcceptUpdates,
    Mishap::CacheLags,
];

impl Event {
    /// Some mishaps do harm only in company, so a story may have one that keeps coming back.
    pub fn generate_all(rng: &mut Rng, composition: &Composition) -> Vec<Self> {
        use Mishap::{Delete, GainField, LoseManagedFields, ResolveReferences, Restore};
        let habit = rng.choice([Delete, LoseManagedFields, ResolveReferences, Restore]).unwrap();
        let mut events = vec![Self::BefallAll(GainField)];
        for _ in 0..rng.usize(6..16) {
            if rng.u8(..4) == 0 {
                let keys = rng.choice(&composition.components).unwrap().keys(usize::MAX);
                events.extend(keys.into_iter().map(|key| Self::Befall(key, habit)));
            }
            events.extend(Self::generate(rng, composition));
        }
        events
    }

    /// One disturbance, often followed by a reconcile and by the providers' work.
    fn generate(rng: &mut Rng, composition: &Composition) -> Vec<Self> {
        let component = rng.choice(&composition.components).unwrap();
        let (name, keys) = (component.name.clone(), component.keys(usize::MAX));
        let mishap = rng.choice(MISHAPS).unwrap();
        let mut events = match rng.u8(..27) {
            0..5 => vec![Self::SetVersion(name, rng.u8(1..=3))],
            5..9 => vec![Self::SetCount(name, rng.usize(0..=component.max_count()))],
            9 => vec![Self::SetTeam(rng.u8(1..=2))],
            10 => vec![Self::SetTemplate(rng.choice([None, Some(1), Some(2), Some(2)]).unwrap())],
            11 => vec![Self::BefallAll(mishap)],
            12 => vec![Self::CacheCatchesUp],
            13 => vec![Self::Befall(TEMPLATE_KEY.to_owned(), Mishap::Delete)],
            24 => vec![Self::SetUsages(rng.bool())],
            25 | 26 => vec![Self::UsageControllerIsDown(rng.u8(..3) > 0)],
            14..19 => keys.into_iter().map(|key| Self::Befall(key, mishap)).collect(),
            _ => vec![Self::Befall(rng.choice(keys).unwrap(), mishap)],
        };
        for _ in 0..rng.choice([0, 0, 1, 1, 2]).unwrap() {
            events.push(Self::Reconcile);
            events.extend(match rng.u8(..8) {
                0..3 => Some(Self::BefallAll(Mishap::Provider(Act::Finish))),
                3 => Some(Self::BefallAll(Mishap::Provider(Act::Start))),
                4 => Some(Self::FinishDeletions),
                _ => None,
            });
        }
        events
    }

    /// Everything but a reconcile, which the run does and checks itself.
    pub fn happen(&self, oracle: &mut Oracle, cluster: &mut Cluster) {
        let position = |name| oracle.composition.components.iter().position(|it| it.name == name);
        match self {
            Self::Reconcile => {}
            Self::SetVersion(name, version) => {
                if let Some(at) = position(name.as_str()) {
                    oracle.versions[at] = *version;
                }
            }
            Self::SetCount(name, count) => {
                if let Some(at) = position(name.as_str()) {
                    oracle.counts[at] = *count;
                }
            }
            Self::SetUsages(has_usages) => oracle.has_usages = *has_usages,
            Self::UsageControllerIsDown(is_down) => oracle.is_usage_controller_down = *is_down,
            Self::SetTeam(team) => oracle.team = *team,
            Self::SetTemplate(content) => oracle.fetched = *content,
            Self::FinishDeletions => _ = cluster.finish_deletions(),
            Self::BefallAll(mishap) => {
                for key in cluster.keys().cloned().collect::<Vec<Text>>() {
                    Self::Befall(key.to_string(), *mishap).happen(oracle, cluster);
                }
            }
            Self::CacheCatchesUp => cluster.catch_up(),
            // Whoever deletes a Usage with replay, or what a terminating one protects, asks for
            // what follows.
            Self::Befall(key, Mishap::Delete)
                if key.ends_with("-usage") || oracle.is_usage_controller_down => {}
            Self::Befall(key, Mishap::DriftValue | Mishap::DriftRemovesField)
                if oracle.component(key).is_none() => {}
            Self::Befall(key, mishap) => {
                let kind = oracle.component(key).map_or(Kind::ConfigMap, |(_, it)| it.kind);
                mishap.happen(key, kind, cluster);
            }
        }
    }
}

impl Mishap {
    fn happen(self, key: &str, kind: Kind, cluster: &mut Cluster) {
        let version = [settings_path(kind), &["version"]].concat();
        match self {
            Self::Provider(act) => _ = cluster.act(key, act),
            Self::Delete => _ = cluster.delete(key).unwrap(),
            Self::Vanish => cluster.remove(key),
            Self::DriftValue => cluster.update_as("kubectl", key, &version, &json!("drifted")),
            Self::DriftRemovesField => cluster.update_as("kubectl", key, &version, &Json::Null),
            Self::GainField if kind.is_managed() => {
                cluster.late_initialize(key, &DISK_SIZE, &json!(10));
            }
            Self::GainField if kind == Kind::Deployment => {
                let pod = json!({"spec": {"containers": [{"name": "sidecar", "image": "mesh"}]}});
                cluster.apply_as("mesh", key, json!({"spec": {"template": pod}}));
            }
            Self::GainField => {}
            Self::ResolveReferences => cluster.resolve_references(key),
            Self::LoseManagedFields => cluster.lose_managed_fields(key),
            Self::Restore => cluster.restore(key),
            Self::RefuseUpdates => _ = cluster.refusing.insert(key.into()),
            Self::AcceptUpdates => _ = cluster.refusing.remove(key),
            Self::CacheLags => cluster.lag(key),
        }
    }
}
