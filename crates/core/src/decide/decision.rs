//! What happens to one resource, and why.

use crate::{
    assess::{Facts, Obstacle},
    common::id::{GroupId, ResourceId, SetId},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Update,
    Remove,
    /// The live object under another key gets this one.
    Move,
    /// It is left out, so that its object is deleted. Once that is gone, it is created.
    Replace,
    /// It is leaving, and gets a policy that keeps its external resource.
    Orphan,
}

impl Action {
    /// The action that brings a wanted resource to its body.
    pub fn toward_wanted(facts: &Facts) -> Self {
        match (facts.is_live, &facts.replacement) {
            (false, _) => Self::Create,
            (true, None) => Self::Update,
            (true, Some(_)) => Self::Replace,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// It is sent as wanted. Either it is at its revision, or nothing tracks its updates.
    InSync,
    Go(Action),
    Wait(Action, Reason),
}

impl Decision {
    /// Makes it wait, if it was to go.
    pub fn hold(&mut self, reason: Reason) {
        if let Self::Go(action) = *self {
            *self = Self::Wait(action, reason);
        }
    }

    pub fn reason(self) -> Option<Reason> {
        if let Self::Wait(_, reason) = self { Some(reason) } else { None }
    }

    pub fn is_withheld(self) -> bool {
        matches!(self, Self::Wait(Action::Create, _))
    }

    /// Whether it is a replacement that waits for nothing but the deletion of our Usages.
    pub fn has_turn_to_replace(self) -> bool {
        matches!(
            self,
            Self::Go(Action::Replace)
                | Self::Wait(Action::Replace, Reason::Obstructed(Obstacle::Usages))
        )
    }

    /// Whether the response has the resource.
    pub fn is_sent(self) -> bool {
        !self.is_withheld() && !matches!(self, Self::Go(Action::Remove | Action::Replace))
    }

    /// Whether a live resource is about to get its revision.
    pub fn is_change(self) -> bool {
        matches!(self, Self::Go(Action::Update | Action::Replace))
    }

    /// What it would do, if nothing made it wait. One without a revision would be updated.
    pub fn action(self) -> Action {
        match self {
            Self::Go(action) | Self::Wait(action, _) => action,
            Self::InSync => Action::Update,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    After(Blocker),
    /// It is leaving, and this node of the order of removal, which follows it, is not done with it.
    UsedBy(usize),
    /// An old object under its key, this node, still terminates.
    OldObject(usize),
    /// Crossplane has yet to say what is still terminating.
    Unanswered,
    /// The order marks, on it or on other resources, are not up to date yet.
    Unnoted,
    /// Sending what is wanted would lose it, and nobody has agreed to that.
    Protected,
    /// It would leave, or be created as the same kind, while another is [`Self::Protected`].
    BesideProtected,
    /// It would leave while an object that `replace` matches is missing, or new and not ready.
    BesideReplacement,
    /// Its paced group is no longer in the input, so its members leave one at a time.
    LostGroup,
    /// Its body can't be computed from the live state as it is.
    Uncomputed,
    /// An earlier step of ours withholds or holds it.
    EarlierStep,
    /// It can't be deleted safely yet.
    Obstructed(Obstacle),
    /// Crossplane has yet to fetch a template or a schema.
    Unfetched,
    /// The resource that replaces it is not ready.
    Replacement,
    /// The paced group has no free slot.
    Capacity(GroupId),
    /// The paced group is over its error budget.
    Paused(GroupId),
    /// It belongs to a later stage of the paced group.
    Stage(GroupId),
    /// The paced group is at work in another location.
    Location(GroupId),
    /// The ledger is missing or unfit, or has yet to account for its group.
    Unrecorded,
    Suspended,
    /// It is outside all windows, or `suspendWhen` holds it.
    Postponed,
    /// Its own controller is paused.
    ReconcilePaused,
    /// Crossplane has yet to own the fields that its update drops.
    Unowned,
    /// Some object is on its way to another key.
    Moving,
    /// It has a part in a move that can't be made.
    Unmoved,
    /// This live resource has the name that it asks for.
    NameTaken(ResourceId),
    /// It is a Job whose last run has not finished.
    Running,
    /// `orphan` matches it, and it can't leave without being deleted.
    Unorphanable,
}

/// What is at the root of a wait for one's turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blocker {
    /// A step that matches nothing.
    EmptySet(SetId),
    /// A step with a look-up whose objects are missing, or not ready.
    Lookup(SetId),
    /// A resource that is not complete, and does not wait for its turn itself.
    Resource(ResourceId),
    /// A paced group that has yet to pass a gate, or is paused.
    Group(GroupId),
}
