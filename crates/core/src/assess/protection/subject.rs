//! One resource, with what the input and the labels say of its protection.

use rollout_wire::{Text, short_hash};

use super::{Harm, Loss, Need, harm};
use crate::{
    assess::Facts,
    call::Call,
    common::id::ResourceId,
    kube::{
        data_kinds::{holds_data, outlives_deletion},
        guard::{DIGITS, Guard, Level},
        names,
        recognize::says,
        xr_protection,
    },
    render::{Body, Composed},
};

#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct Subject<'s> {
    call: &'s Call<'s>,
    resource: &'s Composed<'s>,
    pipeline: &'s str,
    is_prevented: bool,
    is_allowed: bool,
    /// The body is one that an earlier step of ours holds.
    is_kept: bool,
    live: Option<Guard>,
    live_holds_data: bool,
    /// What an earlier step of ours has written in this reconcile.
    earlier: Option<Guard>,
}

impl<'s> Subject<'s> {
    pub fn new(
        call: &'s Call<'s>,
        resource: &'s Composed<'s>,
        pipeline: &'s str,
        is_prevented: bool,
        is_allowed: bool,
    ) -> Self {
        let is_kept =
            matches!(resource.body, Body::KeptByEarlierStep(_) | Body::WaitsInEarlierStep);
        let is_passed_on =
            is_kept || call.position() > 0 && !call.handover.has_only_kept(&resource.key);
        let sent = is_passed_on.then(|| call.request.desired.get(&resource.key)).flatten();
        let (live, earlier) =
            (resource.live.and_then(Guard::read), sent.and_then(|it| Guard::read(it.body())));
        let live_holds_data = resource.live.is_some_and(holds_data);
        Self {
            call,
            resource,
            pipeline,
            is_prevented,
            is_allowed,
            is_kept,
            live,
            live_holds_data,
            earlier,
        }
    }

    /// The label of a resource that is wanted.
    pub fn guard(&self) -> Option<Guard> {
        let (resource, wanted) = (self.resource, self.resource.wanted_body()?);
        let is_lifted = || resource.live.is_some_and(|live| says(live, names::ALLOW_DELETION));
        let has = |guard: &Option<Guard>, level| guard.as_ref().is_some_and(|it| it.level == level);
        let level = if self.is_prevented
            || has(&self.earlier, Level::Prevented)
            || (has(&self.live, Level::Prevented) || self.inherited() == Some(Level::Prevented))
                && !is_lifted()
        {
            Level::Prevented
        } else if !self.live_holds_data && !holds_data(wanted) && self.inherited().is_none() {
            // The label tells that a protected XR is leaving, and not a later step's.
            resource.live.is_some_and(xr_protection::is_protected).then_some(Level::Allowed)?
        } else if self.is_allowed || has(&self.earlier, Level::Allowed) {
            Level::Allowed
        } else {
            Level::Data
        };
        let mut guard = Guard { level, ..self.earlier.clone().unwrap_or_else(|| self.own()) };
        let is_whole = matches!(resource.body, Body::Whole);
        if let Some(identity) =
            is_whole.then(|| harm::identity(wanted)).or_else(|| self.last_identity().cloned())
        {
            guard.set_identity(self.call.position(), identity);
        }
        Some(guard)
    }

    /// With `is_ordered`, this step's order marks show that it has seen the resource wanted.
    /// With `has_guarded_successor`, an allowance that only the label still has is taken as lapsed.
    pub fn loss(
        &self,
        id: ResourceId,
        facts: &Facts,
        is_ordered: bool,
        has_guarded_successor: bool,
    ) -> Option<Loss> {
        let (resource, live) = (self.resource, self.resource.live?);
        let level = match self.live.as_ref().map(|it| it.level) {
            _ if self.inherited() == Some(Level::Prevented) => Some(Level::Prevented),
            Some(Level::Allowed) if has_guarded_successor => Some(Level::Data),
            recorded => recorded,
        };
        let level = level
            .or(self.is_prevented.then_some(Level::Prevented))
            .or_else(|| self.inherited())
            .or(self.live_holds_data.then_some(Level::Data))
            .or_else(|| self.is_undeletable(facts).then_some(Level::Allowed))?;
        let is_held_earlier = self.is_kept && self.is_in(&self.call.handover.guarded);
        let harm = (facts.replacement.as_ref().map(|_| Harm::Replacement))
            .or_else(|| harm::of(resource, self.last_identity()))
            .or(is_held_earlier.then_some(Harm::Abandonment))?;
        let successor =
            resource.wanted_body().map(|it| format!("{} {}", it.group_kind(), harm::identity(it)));
        let mut name = format!("{harm:?} {successor:?}");
        name.extend(resource.revision.as_deref().filter(|_| facts.replacement.is_some()));
        let name = short_hash(&[&live.meta("uid"), &name], DIGITS);

        let is_undeletable = self.is_undeletable(facts);
        let need = match level {
            _ if says(live, names::ALLOW_DELETION) && !is_undeletable => return None,
            _ if self.is_prevented && !says(live, names::ALLOW_DELETION) => Need::Undoing,
            _ if is_held_earlier => Need::EarlierStep,
            _ if !self.is_known(is_ordered) || live.is_being_deleted() => return None,
            Level::Allowed if !is_undeletable => Need::Nothing,
            Level::Data if !is_undeletable && (facts.orphaning.is_some() || self.may_go(&name)) => {
                Need::Nothing
            }
            _ if self.later_pipeline().is_some() => Need::Confirmation,
            _ if is_undeletable => Need::Unprotecting,
            Level::Allowed => Need::Nothing,
            Level::Data => Need::Token,
            Level::Prevented => Need::Annotation,
        };
        Some(Loss { id, harm, need, guard: self.held_guard(level, need), name })
    }

    /// What it says of its own resources, if it is an XR.
    fn inherited(&self) -> Option<Level> {
        self.resource.reports()?.protection
    }

    /// Whether it would be deleted, and its own `protectComposite` would refuse that.
    fn is_undeletable(&self, facts: &Facts) -> bool {
        (!self.resource.stays() || facts.replacement.is_some())
            && self.resource.live.is_some_and(xr_protection::is_protected)
    }

    /// Whether a step has seen it wanted, and no later step is known to compose it.
    fn is_known(&self, is_ordered: bool) -> bool {
        match (&self.live, self.resource.live) {
            (Some(_), _) => self.later_pipeline() != Some(self.pipeline),
            (None, live) => {
                self.resource.is_wanted()
                    || is_ordered
                    || live.is_some_and(|it| it.label(names::GROUP).is_some())
            }
        }
    }

    /// The pipeline in which a later step has composed it, if this step doesn't want it.
    fn later_pipeline(&self) -> Option<&str> {
        let (steps, pipeline) = self.live.as_ref()?.composed_after.as_ref()?;
        (*steps > self.call.position() && !self.resource.is_wanted()).then_some(pipeline)
    }

    fn may_go(&self, loss: &String) -> bool {
        self.is_allowed
            || self.is_in(&self.call.handover.allowed)
            || self.live.as_ref().is_some_and(|it| it.consent.as_ref() == Some(loss))
            || self.resource.live.is_some_and(outlives_deletion)
    }

    /// It keeps what the live label says. One that no later step has claimed becomes this step's.
    fn held_guard(&self, level: Level, need: Need) -> Guard {
        let sent = self.earlier.as_ref().filter(|_| self.is_kept);
        let mut guard =
            sent.or(self.live.as_ref()).cloned().unwrap_or_else(|| Guard { level, ..self.own() });
        if need != Need::EarlierStep && guard.steps_before() >= self.call.position() {
            guard.composed_after = self.own().composed_after;
        }
        if need == Need::Token {
            (guard.held_since, guard.consent) = (guard.held_since.or(Some(self.call.now)), None);
        }
        if self.is_allowed && guard.level == Level::Data {
            guard.level = Level::Allowed;
        }
        guard
    }

    /// A label that makes it this step's to protect.
    fn own(&self) -> Guard {
        let steps = Some(self.call.position()).filter(|steps| *steps > 0);
        Guard {
            composed_after: steps.map(|steps| (steps, self.pipeline.to_owned())),
            ..Guard::default()
        }
    }

    fn last_identity(&self) -> Option<&String> {
        self.live.as_ref()?.identity(self.call.position())
    }

    fn is_in(&self, keys: &[Text]) -> bool {
        keys.binary_search(&self.resource.key).is_ok()
    }
}
