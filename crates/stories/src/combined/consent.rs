//! Which objects a person has let go, by docs/protection.md. It reads none of the function's labels.

use std::collections::{BTreeMap, BTreeSet};

use rollout_core::kube::names;
use serde_json::Value as Json;

use super::{checks::Round, commands::offers, oracle::Oracle, status::is_terminating};

#[derive(Default)]
pub struct Consents {
    /// By key. A restore keeps an object's entry.
    objects: BTreeMap<String, Consent>,
    /// The tokens so far. Each is for what its first message named, since it may be copied from that.
    offered: BTreeSet<String>,
}

#[derive(Clone, Default)]
struct Consent {
    /// A write has reached it while `preventRemoval` matched it.
    was_prevented: bool,
    /// A token or `allowRemoval` has covered it since it was last written as wanted.
    was_given: bool,
    /// Those whose messages have named it since then.
    tokens: BTreeSet<String>,
}

impl Consent {
    fn is_given(&self, oracle: &Oracle, at: usize) -> bool {
        self.was_given
            || oracle.allowed_in[at].is_some()
            || !self.tokens.is_disjoint(&oracle.approvals)
    }
}

impl Consents {
    /// Whether `preventRemoval` protects the object, now or by an earlier match.
    pub fn is_prevented(&self, oracle: &Oracle, key: &str, live: &Json) -> bool {
        let was_prevented = self.objects.get(key).is_some_and(|it| it.was_prevented);
        (was_prevented || oracle.prevents_removal(key)) && !is_given_up(live)
    }

    /// Whether it holds data that nobody has let go.
    pub fn is_withheld(&self, oracle: &Oracle, key: &str, live: &Json) -> bool {
        let consent = self.objects.get(key).cloned().unwrap_or_default();
        // The only policy that a story sets lacks `Delete`.
        let has_policy = !live["spec"]["managementPolicies"].is_null();
        oracle.component(key).is_some_and(|(at, component)| {
            component.kind.holds_data() && !consent.is_given(oracle, at)
        }) && !has_policy
            && !oracle.orphans(key)
            && !is_given_up(live)
    }

    pub fn must_stay(&self, oracle: &Oracle, key: &str, live: &Json) -> bool {
        self.is_prevented(oracle, key, live) || self.is_withheld(oracle, key, live)
    }

    /// The consents once a reconcile is over.
    pub fn after(round: &Round) -> Self {
        // A reconcile that stops early leaves the XR's conditions as they were.
        let has_reported = round.outcome.as_ref().is_ok_and(|done| !done.is_aborted());
        let (mut offers, mut offered) = (offers(&round.cluster.xr), round.consents.offered.clone());
        offers.retain(|offer| has_reported && offered.insert(offer.token.clone()));
        let oracle = round.oracle;
        let consent = |(key, live): (&String, &Json)| {
            let (at, component) = oracle.component(key)?;
            let old = round.consents.objects.get(key).filter(|_| round.before.contains_key(key));
            let mut consent = old.cloned().unwrap_or_default();
            let is_written_as_wanted = round.is_applied(key)
                && !would_lose(oracle, key, live)
                && oracle.is_decided(component, round.seen);
            // A lagging cache may go on showing what has been withdrawn.
            if is_written_as_wanted && !round.cluster.is_lagging() {
                consent.was_given = false;
                consent.tokens.clear();
            }
            consent.was_given = consent.is_given(oracle, at);
            consent.was_prevented = is_written_as_wanted && oracle.prevents_removal(key)
                || consent.was_prevented && !round.is_stale(key);
            let naming = offers.iter().filter(|offer| {
                offer.words.contains(key) || offer.has_more && would_lose(oracle, key, live)
            });
            consent.tokens.extend(naming.map(|offer| offer.token.clone()));
            Some((key.clone(), consent))
        };
        Self { objects: round.after.iter().filter_map(consent).collect(), offered }
    }
}

/// Whether sending what is wanted would delete the object, or abandon what it stands for.
pub fn would_lose(oracle: &Oracle, key: &str, live: &Json) -> bool {
    let is_moved = |(at, _)| oracle.settings(at)["store"] != *external_name(live);
    let imported = oracle.component(key).filter(|(_, it)| it.is_imported);
    !oracle.wants(key) || oracle.replaces(key, live) || imported.is_some_and(is_moved)
}

pub fn external_name(live: &Json) -> &Json {
    &live["metadata"]["annotations"][names::EXTERNAL_NAME]
}

/// Someone has deleted it, or has annotated it so that it may be.
fn is_given_up(live: &Json) -> bool {
    is_terminating(live) || live["metadata"]["annotations"][names::ALLOW_DELETION] == "true"
}
