//! Which live objects are protected, and which of those the pipeline would lose.
//!
//! A step can't tell a resource that is leaving from one that a later step composes. So it labels
//! what it sees wanted, and protects by that label.

mod harm;

use rollout_base::fault::Fault;
use rollout_wire::{Document, GroupKind, Text};

pub use self::harm::Harm;
use super::removal::Removal;
use crate::{
    call::Call,
    common::id::ResourceId,
    kube::{
        data_kinds::{self, holds_data},
        guard::{Guard, Level},
        names,
        recognize::wrapped_manifest,
    },
    render::{Body, Composed, Roster},
};

#[derive(Default)]
pub struct Protection {
    /// The label of each wanted resource that has one.
    pub guards: Vec<(ResourceId, Guard)>,
    pub losses: Vec<Loss>,
    /// The missing resources that could be taken for an empty copy of one that must stay.
    pub copies: Vec<ResourceId>,
    /// The unwanted resources that a hold can still save, and that nobody has told to go.
    pub bystanders: Vec<ResourceId>,
}

/// A protected object that sending what is wanted would lose.
pub struct Loss {
    pub id: ResourceId,
    pub harm: Harm,
    pub need: Need,
    /// `allowRemoval` matches it now, in this step or an earlier one.
    pub is_allowed: bool,
    /// Its label while it is held.
    pub guard: Guard,
    /// Tells this hold of this object from any other.
    pub occasion: String,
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
    /// `allow-deletion` on the object, because `preventRemoval` has matched it.
    Annotation,
    /// The same, and `preventRemoval` matches it now, so the mistake is certain.
    Undoing,
}

/// One resource, with what the input and the labels say of it.
struct Subject<'s> {
    call: &'s Call<'s>,
    resource: &'s Composed<'s>,
    is_prevented: bool,
    is_allowed: bool,
    live: Option<Guard>,
    /// What an earlier step of ours has written in this reconcile.
    earlier: Option<Guard>,
}

pub fn assess(call: &Call, roster: &Roster, removal: &Removal) -> Result<Protection, Fault> {
    let prevented = roster.select(&call.input.prevent_removal, call.budget)?;
    let allowed = roster.select(&call.input.allow_removal, call.budget)?;
    let mut protection = Protection::default();
    for (id, resource) in roster.iter() {
        let subject = Subject {
            call,
            resource,
            is_prevented: prevented.binary_search(&id).is_ok(),
            is_allowed: allowed.binary_search(&id).is_ok()
                || call.handover.allowed.binary_search(&resource.key).is_ok(),
            live: resource.live.and_then(Guard::read),
            earlier: earlier_guard(call, resource),
        };
        protection.guards.extend(subject.guard().map(|guard| (id, guard)));
        protection.losses.extend(subject.loss(id, removal.nodes[id].role.leaves()));
    }

    let staying = protection.losses.iter().filter(|loss| loss.need != Need::Nothing);
    let mut kinds: Vec<GroupKind> = staying.filter_map(|it| roster[it.id].live).map(kind).collect();
    kinds.sort();
    kinds.dedup();
    for (id, resource) in roster.iter().filter(|_| !kinds.is_empty()) {
        match (resource.live, resource.wanted_body()) {
            (None, Some(wanted)) if kinds.contains(&kind(wanted)) => protection.copies.push(id),
            (Some(live), None) if !live.is_being_deleted() && !says(live, names::REMOVE_NOW) => {
                protection.bystanders.push(id);
            }
            _ => {}
        }
    }
    Ok(protection)
}

fn earlier_guard(call: &Call, resource: &Composed) -> Option<Guard> {
    let is_passed_on = match resource.body {
        Body::KeptByEarlierStep(_) | Body::WaitsInEarlierStep => true,
        _ => call.position() > 0 && !call.handover.has_only_kept(&resource.key),
    };
    Guard::read(call.request.desired.get(&resource.key).filter(|_| is_passed_on)?.body())
}

impl Subject<'_> {
    /// The label of a resource that is wanted.
    fn guard(&self) -> Option<Guard> {
        let Self { call, resource, .. } = self;
        let wanted = resource.wanted_body()?;
        let is_lifted = || resource.live.is_some_and(|live| says(live, names::ALLOW_DELETION));
        let has = |guard: &Option<Guard>, level| guard.as_ref().is_some_and(|it| it.level == level);
        let level = if self.is_prevented
            || has(&self.earlier, Level::Prevented)
            || has(&self.live, Level::Prevented) && !is_lifted()
        {
            Level::Prevented
        } else if !holds_data(wanted) && !resource.live.is_some_and(holds_data) {
            return None;
        } else if self.is_allowed || has(&self.earlier, Level::Allowed) {
            Level::Allowed
        } else {
            Level::Data
        };
        let mut guard = Guard { level, ..self.earlier.clone().unwrap_or_else(|| self.own(level)) };
        let named_at = match resource.body {
            Body::Whole => harm::external_name(wanted).map(|_| call.position()),
            _ => self.live.as_ref().and_then(|live| live.named_at),
        };
        guard.named_at = guard.named_at.or(named_at);
        Some(guard)
    }

    /// A label that makes it this step's to protect.
    fn own(&self, level: Level) -> Guard {
        Guard::after(level, self.call.handover.steps.iter().map(|step| &*step.digest))
    }

    /// With `is_ordered`, this step's order marks show that it has seen the resource wanted.
    fn loss(&self, id: ResourceId, is_ordered: bool) -> Option<Loss> {
        let (call, live) = (self.call, self.resource.live?);
        let named_at = self.live.as_ref().and_then(|guard| guard.named_at);
        let is_held_earlier = call.handover.guarded.binary_search(&self.resource.key).is_ok();
        let harm = harm::of(self.resource, named_at.is_some_and(|at| at <= call.position()));
        let is_still_held =
            is_held_earlier && matches!(self.resource.body, Body::WaitsInEarlierStep);
        let harm = harm.or(is_still_held.then_some(Harm::Replacement))?;
        let is_known = match &self.live {
            _ if self.resource.is_wanted() || self.is_prevented => true,
            Some(guard) => !guard.is_passed_by(&call.input.digest),
            None => is_ordered || live.label(names::GROUP).is_some(),
        };
        let level =
            self.live.as_ref().map(|it| it.level).or(holds_data(live).then_some(Level::Data));
        let is_doubtful = !self.resource.is_wanted()
            && self.live.as_ref().is_some_and(|it| it.was_composed_after(call.position()));

        let need = match level {
            _ if says(live, names::ALLOW_DELETION) => return None,
            _ if self.is_prevented => Need::Undoing,
            _ if is_held_earlier => Need::EarlierStep,
            _ if !is_known || live.is_being_deleted() => return None,
            Some(Level::Data) if self.is_allowed || data_kinds::outlives_deletion(live) => {
                Need::Nothing
            }
            Some(Level::Allowed) => Need::Nothing,
            Some(_) if is_doubtful => Need::Confirmation,
            Some(Level::Data) => Need::Token,
            Some(Level::Prevented) => Need::Annotation,
            None => return None,
        };
        let mut guard =
            self.earlier.clone().filter(|_| need == Need::EarlierStep).unwrap_or_else(|| {
                let since = self.live.as_ref().and_then(|it| it.held_since);
                let own = self.own(level.unwrap_or_default());
                Guard {
                    named_at,
                    held_since: since.or((need == Need::Token).then_some(call.now)),
                    ..own
                }
            });
        if self.is_allowed && guard.level == Level::Data {
            guard.level = Level::Allowed;
        }
        let occasion =
            format!("{} {:?} {}", live.meta("uid"), guard.held_since, harm::target(self.resource));
        Some(Loss { id, harm, need, is_allowed: self.is_allowed, guard, occasion })
    }
}

fn says(object: &Document, annotation: &str) -> bool {
    object.annotation(annotation).is_some_and(|value: Text| value == "true")
}

/// The kind of the object, or of the one that it wraps.
fn kind(object: &Document) -> GroupKind {
    data_kinds::held_by(object)
        .unwrap_or_else(|| wrapped_manifest(object).as_ref().unwrap_or(object).group_kind())
}
