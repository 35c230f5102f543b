//! What `plan` shows about a call, beyond its response.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::Fault;
use rollout_wire::{Document, Text};

use super::{Batch, Outcome, batches, schedule, waiting};
use crate::{
    assess::{Closure, Orphaning, PacedGroup, protection::Need},
    call::Call,
    common::id::ResourceId,
    decide::{Action, Decision, Gate, Reason, Rollout, Seat},
    render::Body,
};

#[derive(Default)]
pub struct Insight {
    /// The keys of each two adjacent steps that order creation, the earlier first.
    pub links: Vec<(Vec<Text>, Vec<Text>)>,
    /// Why each withheld resource is withheld.
    pub withheld: BTreeMap<Text, String>,
    /// The wanted body of each resource that is withheld or held.
    pub unsent: BTreeMap<Text, Document>,
    /// The live resources whose update waits.
    pub outdated: Vec<Text>,
    /// Those whose removal waits.
    pub leaving: Vec<Text>,
    /// The live resources that are left out to be created again, and those that `orphan` lets go.
    pub replaced: Vec<Text>,
    pub orphaned: Vec<Text>,
    pub updates: Vec<Update>,
    pub batches: Vec<Batch>,
    pub pauses: Vec<Pause>,
    pub held_data: Option<HeldData>,
    pub postponement: Option<Postponement>,
    pub checks: Vec<RunningCheck>,

    /// The group that each member of a replicated group is in.
    pub groups: BTreeMap<Text, Text>,
    /// Why the first body that can't be computed, although its turn has come, can't.
    pub uncomputed: Option<Fault>,
    /// The place and source of each expression whose value was assumed.
    pub assumptions: BTreeSet<(String, String)>,
    /// The fingerprints of those that decide what is composed.
    pub guesses: BTreeMap<Guessed, Vec<Text>>,
    pub warnings: BTreeSet<String>,
}

/// What a preview has made up.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guessed {
    /// That this key's condition holds.
    Condition(Text),
    /// Which members this group has.
    Members(Text),
}

/// Live resources whose update goes out together.
#[derive(Default)]
pub struct Update {
    /// `None` for those that are ordered, but not paced.
    pub group: Option<Text>,
    /// From 1; `None` without stages, and for rollbacks.
    pub stage: Option<usize>,
    /// No stage covers them, so `stage` is one more than the group has.
    pub is_after_stages: bool,
    pub keys: Vec<Text>,
}

/// The resources that hold data, and that are lost only with this token.
pub struct HeldData {
    pub keys: Vec<Text>,
    pub token: String,
}

/// A wait for a window or for `suspendWhen`, and the token that ends it.
pub struct Postponement {
    pub closure: Closure,
    pub token: String,
}

pub struct RunningCheck {
    pub key: Text,
    pub name: Text,
    pub group: Text,
    /// From 1.
    pub stage: usize,
}

/// A soak or an approval that a group waits at.
pub struct Pause {
    pub group: Text,
    /// From 1.
    pub stage: usize,
    /// The soak's length in seconds, and its end.
    pub soak: Option<(i64, i64)>,
    /// The token that would approve it.
    pub token: Option<String>,
}

fn guesses(call: &Call) -> BTreeMap<Guessed, Vec<Text>> {
    let by_place = call.evaluator.take_guesses();
    let conditions = call.input.resources.iter().filter_map(|entry| {
        let fingerprint = by_place.get(entry.condition.as_ref()?.place())?;
        Some((Guessed::Condition(entry.name.clone()), vec![fingerprint.clone()]))
    });
    let members = call.input.groups.iter().map(|group| {
        let places = ["replicas", "forEach", "key"].map(|it| format!("{}.{it}", group.place));
        let fingerprints = places.iter().filter_map(|place| by_place.get(place).cloned());
        (Guessed::Members(group.name.clone()), fingerprints.collect::<Vec<_>>())
    });
    conditions.chain(members).filter(|(_, fingerprints)| !fingerprints.is_empty()).collect()
}

impl Insight {
    pub fn new(call: &Call, outcome: &Outcome) -> Self {
        let Outcome { roster, assessment, decisions, .. } = outcome;
        let chains = &assessment.order.chains;
        let keys = |resources: &[ResourceId]| {
            resources.iter().map(|at| roster[*at].key.clone()).collect::<Vec<_>>()
        };
        let mut insight = Self {
            assumptions: call.evaluator.take_assumptions(),
            guesses: guesses(call),
            batches: batches::all(outcome),
            warnings: call.warnings.clone(),
            ..Self::default()
        };
        let losses = assessment.protection.losses.iter().filter(|loss| loss.need == Need::Token);
        insight.held_data =
            decisions.consent.as_ref().filter(|it| !it.is_given).map(|consent| HeldData {
                keys: losses.map(|loss| roster[loss.id].key.clone()).collect(),
                token: consent.token.clone(),
            });
        insight.postponement =
            (schedule::closure(outcome).zip(decisions.waiver.as_ref())).map(|(closure, it)| {
                Postponement { closure: closure.clone(), token: it.token.clone() }
            });
        for chain in chains.chains.iter().filter(|chain| chain.orders_creation) {
            let steps = || chains.steps(chain).map(|set| keys(&chains.sets[set].members));
            insight.links.extend(steps().zip(steps().skip(1)));
        }
        for (id, resource) in roster.iter() {
            if let (Some(Reason::Uncomputed), Body::Failed { fault, .. }) =
                (decisions.resources[id].reason(), &resource.body)
            {
                insight.uncomputed.get_or_insert_with(|| Fault::clone(fault));
            }
            match decisions.resources[id] {
                // The step that holds it back knows why.
                _ if matches!(resource.body, Body::WaitsInEarlierStep) => {}
                Decision::Wait(Action::Create, reason) => {
                    let why = waiting::explain(id, reason, call, outcome);
                    insight.withheld.insert(resource.key.clone(), why);
                }
                Decision::Wait(Action::Update | Action::Replace | Action::Move, _) => {
                    insight.outdated.push(resource.key.clone());
                }
                Decision::Wait(Action::Remove | Action::Orphan, _) => {
                    insight.leaving.push(resource.key.clone());
                }
                Decision::Go(Action::Replace) => insight.replaced.push(resource.key.clone()),
                Decision::InSync | Decision::Go(_) => {}
            }
            let unsent =
                resource.wanted_body().filter(|_| decisions.resources[id].reason().is_some());
            insight.unsent.extend(unsent.map(|body| (resource.key.clone(), body.clone())));
            let is_let_go = matches!(
                assessment.resources[id].orphaning,
                Some(Orphaning::Due | Orphaning::Done)
            );
            insight.orphaned.extend(is_let_go.then(|| resource.key.clone()));
        }
        let is_updated = |id: &ResourceId| decisions.resources[*id].is_change();
        let unpaced: Vec<ResourceId> =
            assessment.unpaced().map(|(id, _)| id).filter(is_updated).collect();
        insight.updates.push(Update { keys: keys(&unpaced), ..Update::default() });
        for (group, rollout) in assessment.groups.iter().zip(&decisions.rollouts) {
            insight.add_rollout(group, rollout, &decisions.resources);
        }
        insight.updates.retain(|update| !update.keys.is_empty());
        for resource in roster.resources.iter().filter(|resource| resource.is_wanted()) {
            if let Some(group) = resource.origin.as_ref().and_then(|origin| origin.group) {
                insight.groups.insert(resource.key.clone(), call.input.groups[group].name.clone());
            }
        }
        insight
    }

    fn add_rollout(&mut self, group: &PacedGroup, rollout: &Rollout, decisions: &[Decision]) {
        let stages = group.allowance.as_ref().map_or(&[][..], |allowance| &allowance.stages);
        let mut by_stage: BTreeMap<Option<usize>, Vec<Text>> = BTreeMap::new();
        let started: BTreeSet<&ResourceId> = rollout.started.iter().collect();
        // A replacement goes some reconciles after its admission.
        let is_sent = |seat: &&Seat| match decisions[seat.member.id] {
            Decision::Go(Action::Update) => started.contains(&seat.member.id),
            decision => decision == Decision::Go(Action::Replace),
        };
        for seat in rollout.seats.iter().filter(is_sent) {
            let stage =
                (seat.entry.is_forward() && !stages.is_empty()).then_some(rollout.stage + 1);
            by_stage.entry(stage).or_default().push(seat.member.key.clone());
        }
        let update = |(stage, keys)| {
            let is_after_stages = stage > Some(stages.len());
            Update { group: Some(group.name.clone()), stage, is_after_stages, keys }
        };
        self.updates.extend(by_stage.into_iter().map(update));
        self.checks.extend(rollout.open_checks().into_iter().map(|check| RunningCheck {
            key: check.key,
            name: check.name,
            group: group.name.clone(),
            stage: rollout.stage + 1,
        }));
        let (soak, token) =
            match (&rollout.gate, rollout.change.as_ref().and_then(|it| it.steady_since)) {
                (Gate::Soaking(until), Some(since)) => (Some((until - since - 1, *until)), None),
                (Gate::AwaitingApproval(token), _) => (None, Some(token.clone())),
                _ => return,
            };
        self.pauses.push(Pause {
            group: group.name.clone(),
            stage: rollout.stage + 1,
            soak,
            token,
        });
    }
}
