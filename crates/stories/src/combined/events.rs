//! What can befall an XR.

use rollout_core::kube::check;
use rollout_simulate::{Act, Cluster, Interruption};
use rollout_wire::{Text, Value};
use serde_json::{Value as Json, json};

use super::{
    commands::{allow_deletion, asked_deletions, asked_tokens},
    composition::{Kind, StepNumber},
    oracle::{BAD_VERSION, Oracle, settings_path},
    schedule,
    spelling::{self, Spelling},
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
    /// Gives a component other keys, or its first ones again. `preventRemoval` is renamed too.
    SetReplaced(String, bool),
    /// Moves its objects to other keys, or reverts that.
    SetMoved(String, bool),
    /// Takes every component back to its first keys, count and version.
    Revert,
    /// Lists a component under `preventRemoval`, or takes it out.
    SetProtected(String, bool),
    /// The same for this step's `allowRemoval`.
    SetAllowed(String, Option<StepNumber>),
    SetPrefix(StepNumber, &'static str),
    SetTeam(u8),
    /// Replaces the RolloutKind.
    SetUnitKind(u8),
    /// Seconds pass.
    Wait(i64),
    Suspend(bool),
    /// Shuts the windows, or makes `suspendWhen` true.
    Shut(bool),
    BefallChecks(Act),
    DeleteChecks,
    /// Adds the approvals that the XR asks for to those that it has. It accepts no failure.
    Approve,
    /// Notes those approvals.
    CopyTokens,
    /// Gives what was noted, whatever the XR asks for by now.
    GiveCopiedTokens,
    /// Runs the XR's commands for objects that `preventRemoval` has protected.
    AllowDeletions,
    /// The next reconcile stops halfway through its applies.
    Interrupt(u64),
    /// Deletes the rule at this position from the Composition, or puts it back.
    SetRule(usize, bool),
    AnswerLookUps(bool),
    /// Edits the Composition.
    SetUsages(bool),
    UsageControllerIsDown(bool),
    /// `None` deletes the template.
    SetTemplate(Option<u8>),
    /// The same for the object that look-ups read.
    SetSite(Option<u8>),
    /// Collected objects finish terminating.
    FinishDeletions,
    /// The one that had this key does.
    FinishDeletion(String),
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
    /// It will be slow to go, whatever its kind.
    GainFinalizer,
    ResolveReferences,
    LoseManagedFields,
    Restore,
    RefuseUpdates,
    AcceptUpdates,
    CacheLags,
    /// Someone takes `Delete` out of its management policies.
    Orphan,
}

impl Event {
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
            Self::SetReplaced(name, is_replaced) => {
                if let Some(at) = position(name.as_str()) {
                    oracle.is_replaced[at] = *is_replaced;
                }
            }
            Self::SetMoved(name, is_moved) => {
                if let Some(at) = position(name.as_str()) {
                    oracle.spellings[at] = if *is_moved {
                        Spelling::Moved
                    } else {
                        Spelling::reverted(cluster, &oracle.keys_of(at))
                    };
                }
            }
            Self::Revert => {
                let Oracle { counts, versions, is_replaced, .. } = Oracle::new(oracle.composition);
                (oracle.counts, oracle.versions, oracle.is_replaced) =
                    (counts, versions, is_replaced);
            }
            Self::SetProtected(name, is_protected) => {
                if let Some(at) = position(name.as_str()) {
                    oracle.is_protected[at] = *is_protected;
                }
            }
            Self::SetAllowed(name, step) => {
                if let Some(at) = position(name.as_str()) {
                    oracle.allowed_in[at] = step.map(|it| it.min(oracle.composition.last_step));
                }
            }
            Self::SetPrefix(step, prefix) => set_prefix(oracle, cluster, *step, prefix),
            Self::Interrupt(seed) => cluster.interruption = Some(Interruption::AtRandom(*seed)),
            Self::Wait(seconds) => cluster.now += seconds,
            Self::Suspend(is_suspended) => oracle.is_suspended = *is_suspended,
            Self::Shut(is_shut) => oracle.is_shut = *is_shut,
            Self::BefallChecks(act) => {
                for key in checks(cluster) {
                    cluster.act(&key, *act);
                }
            }
            Self::DeleteChecks => checks(cluster).iter().for_each(|it| cluster.remove(it)),
            Self::Approve => oracle.approvals.extend(asked_approvals(cluster)),
            Self::CopyTokens => oracle.copied = asked_approvals(cluster),
            Self::GiveCopiedTokens => oracle.approvals.extend(oracle.copied.clone()),
            Self::AllowDeletions => {
                for key in asked_deletions(&cluster.xr, None) {
                    allow_deletion(cluster, &key);
                }
            }
            Self::SetRule(at, true) => _ = oracle.deleted_rules.remove(at),
            Self::SetRule(at, false) => _ = oracle.deleted_rules.insert(*at),
            Self::AnswerLookUps(has_answers) => oracle.has_answers = *has_answers,
            Self::FinishDeletion(key) => {
                for prefix in ["", spelling::PREFIX] {
                    cluster.finish_deletion(&format!("{prefix}{key}"));
                }
            }
            Self::SetUsages(has_usages) => oracle.has_usages = *has_usages,
            Self::UsageControllerIsDown(is_down) => oracle.is_usage_controller_down = *is_down,
            Self::SetUnitKind(unit_kind) => oracle.unit_kind = *unit_kind,
            Self::SetTeam(team) => oracle.team = *team,
            Self::SetTemplate(content) => oracle.fetched = *content,
            Self::SetSite(content) => oracle.site = *content,
            Self::FinishDeletions => _ = cluster.finish_deletions(),
            Self::BefallAll(mishap) => {
                for key in cluster.keys().cloned().collect::<Vec<Text>>() {
                    Self::Befall(spelling::plain(&key), *mishap).happen(oracle, cluster);
                }
            }
            Self::CacheCatchesUp => cluster.catch_up(),
            // Whoever deletes a Usage with replay, or what a terminating one protects, asks for
            // what follows.
            Self::Befall(key, Mishap::Delete)
                if key.ends_with("-usage") || oracle.is_usage_controller_down => {}
            Self::Befall(
                key,
                Mishap::DriftValue | Mishap::DriftRemovesField | Mishap::GainFinalizer,
            ) if oracle.component(key).is_none() => {}
            Self::Befall(key, Mishap::Provider(Act::Finish)) => _ = work(oracle, cluster, key),
            Self::Befall(key, mishap) => {
                if matches!(mishap, Mishap::LoseManagedFields | Mishap::Restore) {
                    oracle.unowned.insert(key.clone());
                }
                let kind = oracle.component(key).map_or(Kind::ConfigMap, |(_, it)| it.kind);
                mishap.happen(&spelling::live(cluster, key), kind, cluster);
            }
        }
    }
}

fn checks(cluster: &Cluster) -> Vec<Text> {
    cluster.keys().filter(|key| check::name_in(key).is_some()).cloned().collect()
}

fn asked_approvals(cluster: &Cluster) -> Vec<String> {
    asked_tokens(&cluster.xr).into_iter().filter(|token| !token.contains("-accept-")).collect()
}

/// Crossplane never removes a condition, so a person removes those that no step writes any more.
fn set_prefix(oracle: &mut Oracle, cluster: &mut Cluster, step: StepNumber, prefix: &'static str) {
    oracle.prefixes[step - 1] = prefix;
    let prefixes = &oracle.prefixes[..oracle.composition.last_step];
    let is_written = |kind: &str| {
        let prefix = kind.strip_suffix("Sequenced").or(kind.strip_suffix("Configured"));
        prefix.is_none_or(|it| prefixes.contains(&it))
    };
    let conditions = cluster.xr.list(&["status", "conditions"]);
    let kept = conditions.maps().filter(|it| is_written(&it.text(&["type"]).unwrap()));
    let kept: Vec<Value> = kept.map(Value::from).collect();
    cluster.xr.set(&["status", "conditions"], kept).unwrap();
}

/// The object's controller finishes its work, or fails at a bad version. Returns whether it had any.
pub fn work(oracle: &Oracle, cluster: &mut Cluster, key: &str) -> bool {
    let live_key = &spelling::live(cluster, key);
    let live = cluster.get(live_key).filter(|live| !live.is_being_deleted());
    let version = oracle.component(key).zip(live).and_then(|((_, component), live)| {
        live.text(&[settings_path(component.kind), &["version"]].concat())
    });
    let is_bad = version.is_some_and(|it| it == format!("v{BAD_VERSION}"))
        || live.is_some() && schedule::fails(oracle, key);
    cluster.act(live_key, if is_bad { Act::Fail } else { Act::Finish })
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
            Self::Orphan if kind.holds_data() => {
                let policies = json!(["Observe", "Create", "Update", "LateInitialize"]);
                cluster.update_as("kubectl", key, &["spec", "managementPolicies"], &policies);
            }
            Self::GainField | Self::Orphan => {}
            Self::GainFinalizer => {
                cluster.apply_as("backup", key, json!({"metadata": {"finalizers": ["backup"]}}));
            }
            Self::ResolveReferences => cluster.resolve_references(key),
            Self::LoseManagedFields => cluster.lose_managed_fields(key),
            Self::Restore => cluster.restore(key),
            Self::RefuseUpdates => _ = cluster.refusing.insert(key.into()),
            Self::AcceptUpdates => _ = cluster.refusing.remove(key),
            Self::CacheLags => cluster.lag(key),
        }
    }
}
