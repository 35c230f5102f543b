//! Which live objects are protected, and which of those the pipeline would lose.
//!
//! A step can't tell a resource that is leaving from one that a later step composes. So it labels
//! what it sees wanted, and protects by that label.

mod harm;
mod subject;

use std::collections::BTreeSet;

use rollout_base::fault::Fault;
use rollout_wire::{Document, GroupKind};

pub use self::harm::Harm;
use self::subject::Subject;
use super::{Facts, Orphaning, moves::Moves, removal::Removal};
use crate::{
    call::Call,
    common::id::ResourceId,
    kube::{
        data_kinds,
        guard::{Guard, Level},
        names,
        recognize::{says, wrapped_manifest},
    },
    render::Roster,
    step,
};

#[derive(Default)]
pub struct Protection {
    /// The label of each wanted resource that has one.
    pub guards: Vec<(ResourceId, Guard)>,
    pub losses: Vec<Loss>,
    /// The new resources that could be taken for an empty copy of one that must stay.
    pub copies: Vec<ResourceId>,
    /// The unwanted resources that a hold can still save, and that nobody has told to go.
    pub bystanders: Vec<ResourceId>,
}

/// A protected object that sending what is wanted would lose.
pub struct Loss {
    pub id: ResourceId,
    pub harm: Harm,
    pub need: Need,
    /// Its label while it is held.
    pub guard: Guard,
    /// A hash of the harm, with the object and what would take its place.
    pub name: String,
}

/// What a loss takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// One reconcile, which shows whether a later step still composes it.
    Confirmation,
    /// Whatever the earlier step that holds it asks for.
    EarlierStep,
    Token,
    /// The end of its own `protectComposite`. Until then Crossplane could not delete it, and would
    /// apply nothing.
    Unprotecting,
    /// `allow-deletion` on the object, because `preventRemoval` has matched it.
    Annotation,
    /// The same, and `preventRemoval` matches it now, so the mistake is certain.
    Undoing,
}

impl Protection {
    /// The strongest protection that any resource has, for a parent XR to inherit.
    pub fn strongest(&self) -> Option<Level> {
        let kept = self.losses.iter().filter(|it| it.need != Need::Nothing).map(|it| &it.guard);
        let guards = || self.guards.iter().map(|(_, guard)| guard).chain(kept.clone());
        [Level::Prevented, Level::Data]
            .into_iter()
            .find(|it| guards().any(|guard| guard.level == *it))
    }
}

pub fn assess(
    call: &Call,
    roster: &Roster,
    facts: &[Facts],
    removal: &Removal,
    moves: &Moves,
) -> Result<Protection, Fault> {
    let prevented = roster.select(&call.input.prevent_removal, call.budget)?;
    let allowed = roster.select(&call.input.allow_removal, call.budget)?;
    let (mut protection, pipeline) = (Protection::default(), step::pipeline(call));
    let unmoved: BTreeSet<ResourceId> = moves.kept().collect();
    let subject = |id: ResourceId| {
        let selected = |ids: &[ResourceId]| ids.binary_search(&id).is_ok();
        Subject::new(call, &roster[id], &pipeline, selected(&prevented), selected(&allowed))
    };
    let (live, missing): (Vec<_>, Vec<_>) = roster.iter().partition(|(_, it)| it.live.is_some());
    protection.guards =
        missing.into_iter().filter_map(|(id, _)| Some((id, subject(id).guard()?))).collect();
    let guarded = protection.guards.iter().filter(|(_, guard)| guard.level != Level::Allowed);
    let arriving: BTreeSet<GroupKind> =
        guarded.filter_map(|(id, _)| roster[*id].wanted_body().map(kind)).collect();
    for (id, resource) in live {
        let subject = subject(id);
        protection.guards.extend(subject.guard().map(|guard| (id, guard)));
        if unmoved.contains(&id) {
            continue;
        }
        let has_guarded_successor = !arriving.is_empty()
            && !resource.is_wanted()
            && resource.live.is_some_and(|live| arriving.contains(&kind(live)));
        let is_ordered = removal.nodes[id].is_marked();
        protection.losses.extend(subject.loss(id, &facts[id], is_ordered, has_guarded_successor));
    }

    let staying = protection.losses.iter().filter(|loss| loss.need != Need::Nothing);
    let staying = staying.map(|loss| loss.id).chain(unmoved);
    let mut kinds: Vec<GroupKind> = staying.filter_map(|id| roster[id].live).map(kind).collect();
    kinds.sort();
    kinds.dedup();
    for (id, resource) in roster.iter().filter(|_| !kinds.is_empty()) {
        match (resource.live, resource.wanted_body()) {
            (live, Some(wanted))
                if kinds.contains(&kind(wanted))
                    && (live.map(kind) != Some(kind(wanted))
                        || facts[id].replacement.is_some()) =>
            {
                protection.copies.push(id);
            }
            (Some(live), None)
                if !facts[id].is_wanted()
                    && facts[id].orphaning != Some(Orphaning::Due)
                    && resource.key != names::PROTECTION
                    && !live.is_being_deleted()
                    && !says(live, names::REMOVE_NOW) =>
            {
                protection.bystanders.push(id);
            }
            _ => {}
        }
    }
    Ok(protection)
}

/// The kind of the object, or of the one that it wraps.
fn kind(object: &Document) -> GroupKind {
    data_kinds::held_by(object)
        .unwrap_or_else(|| wrapped_manifest(object).as_ref().unwrap_or(object).group_kind())
}
