//! Where each XR is to go: to the target, or to its base while the Fleet has given the target up.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::{clip, some_of};
use rollout_wire::{Document, Text, short_hash};

use super::{
    fetch::Found,
    tenant::{Pin, Tenant},
};
use crate::{
    call::Call,
    decide::retreat,
    input::Fleet,
    kube::{
        ledger::{Entry, Retreat, RolloutState},
        names,
    },
    respond::{self, Outcome},
};

pub struct Course {
    /// The target's short name.
    pub target: Text,
    /// The name of each revision, by its short name.
    revisions: BTreeMap<Text, Text>,
    /// Set if the target has been given up. XRs go back only on a ledger that has been read back,
    /// so that no run with an older ledger can move them forward again.
    pub retreat: Option<Retreat>,
    /// The other revisions that have been given up, by their short names.
    given_up: BTreeMap<Text, Retreat>,
    /// The revisions that would delete what another has moved, since they have no step to move it back.
    unsafe_bases: BTreeSet<Text>,
}

impl Course {
    pub fn new(call: &Call, fleet: &Fleet, found: &Found) -> Self {
        let names = found.revisions.iter().map(|it| it.meta("name"));
        let (ledger, target) = (&call.memory.ledger, fleet.short_name(&found.target.meta("name")));
        let revisions: BTreeMap<_, _> = names.map(|name| (fleet.short_name(&name), name)).collect();
        let mut given_up = ledger.rolled_back.clone();
        // A revision's own report outlasts a ledger that is lost.
        if !ledger.groups.contains_key(&fleet.composition) {
            for revision in &found.revisions {
                let report = revision.annotation(names::FLEET).unwrap_or_default();
                let state = report.split_once(':').and_then(|(state, _)| state.parse().ok());
                if state == Some(RolloutState::RolledBack) {
                    let name = fleet.short_name(&revision.meta("name"));
                    let change = short_hash(&[&name, &revision.meta("resourceVersion")], 16);
                    given_up.entry(name).or_insert(Retreat { change, failed: Vec::new() });
                }
            }
        }
        given_up.retain(|revision, _| revisions.contains_key(revision));
        // An XR may have passed through any revision since its base.
        let mut inputs = found.revisions.iter().flat_map(|it| our_inputs(it));
        let has_moves = inputs.any(|input| input.get("moved").is_some());
        let lacking =
            found.revisions.iter().filter(|it| has_moves && our_inputs(it).next().is_none());
        let unsafe_bases = lacking.map(|it| fleet.short_name(&it.meta("name"))).collect();
        Self { revisions, retreat: given_up.remove(&target), given_up, target, unsafe_bases }
    }

    /// Whether going back to its base could lose what has moved.
    pub fn cannot_return(&self, entry: &Entry) -> bool {
        entry.base.as_ref().is_some_and(|base| self.unsafe_bases.contains(base))
    }

    /// The short name of the revision that the XR is to be on. Without a base, it stays where it is.
    pub fn goal(&self, fleet: &Fleet, tenant: &Tenant, entry: &Entry) -> Text {
        let base = entry.base.clone().filter(|_| !self.cannot_return(entry));
        let back = || base.or(tenant.revision().map(|name| fleet.short_name(&name)));
        self.retreat.as_ref().and_then(|_| back()).unwrap_or_else(|| self.target.clone())
    }

    /// The revision's whole name, if it still exists.
    pub fn name_of(&self, short_name: &Text) -> Option<&Text> {
        self.revisions.get(short_name)
    }

    /// Notes in the next ledger which revisions are given up. Returns the target's retreat, if any.
    pub fn record(
        &self,
        call: &Call,
        fleet: &Fleet,
        tenants: &[Tenant],
        outcome: &mut Outcome,
    ) -> Option<Retreat> {
        let (controls, decisions) = (&outcome.assessment.controls, &mut outcome.decisions);
        let is_way_back =
            |base: &Text| self.revisions.contains_key(base) && !self.unsafe_bases.contains(base);
        let retreat = match &self.retreat {
            Some(it) if controls.has(&retreat::retry_token(&fleet.composition, it)) => None,
            Some(it) => Some(it.clone()),
            None => (decisions.rollouts.first().filter(|_| fleet.rolls_back))
                .and_then(|rollout| retreat::begin(rollout, controls, is_way_back)),
        };
        let (read, next) = (&call.memory.ledger, &mut decisions.ledger);
        next.rolled_back.clone_from(&self.given_up);
        next.rolled_back.extend(retreat.clone().map(|it| (self.target.clone(), it)));

        // An XR that is paused or outside the filter is no member, and would lose the base that it is
        // to go back to.
        let is_stranded = |tenant: &&Tenant| {
            matches!(tenant.pin, Pin::Frozen(_) | Pin::Ours)
                && next.rolled_back.contains_key(&fleet.short_name(&tenant.mark.revision))
        };
        let stranded: Vec<&Tenant> = tenants.iter().filter(is_stranded).collect();
        let pages =
            read.groups.get(&fleet.composition).zip(next.groups.get_mut(&fleet.composition));
        if let Some((read, next)) = pages {
            for tenant in stranded {
                if let Some(base) = read.members.get(&tenant.key).and_then(|it| it.base.clone()) {
                    next.members.entry(tenant.key.clone()).or_insert(Entry::at_rest(base));
                }
            }
        }
        retreat
    }
}

fn our_inputs(revision: &Document) -> impl Iterator<Item = Document> {
    let inputs =
        revision.list(&["spec", "pipeline"]).maps().filter_map(|step| step.map(&["input"]));
    inputs.filter(|input| input.str(&["apiVersion"]).starts_with(names::PREFIX))
}

pub fn describe(call: &Call, retreat: &Retreat, token: &str) -> String {
    let failed = some_of(retreat.failed.iter().map(|key| clip(key, 120)), 3);
    format!(
        "this revision is given up, since {} failed on it, and its XRs go back to their bases; fix or \
         revert the Composition, or to try it again, run: {} ",
        if failed.is_empty() { "an XR" } else { &failed },
        respond::command(call, token)
    )
}
