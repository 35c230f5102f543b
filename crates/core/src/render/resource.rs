//! One resource of a call: its live object, and what the pipeline wants it to be.

use std::cell::OnceCell;

use rollout_base::{fault::Fault, limits::Budget};
use rollout_wire::{Document, Resource, Text};

use super::Replaceable;
use crate::{common::id::GroupId, kube::reports::Reports};

#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct Composed<'a> {
    pub key: Text,
    pub live: Option<&'a Document>,
    /// A live resource that has this is never left out of the response.
    pub wanted: Option<Resource>,
    pub body: Body,
    pub tracker: Tracker,
    /// Its updates are paced or ordered, and not only tracked for the sake of removals.
    pub waits_its_turn: bool,
    /// The hash of a whole body, where its updates are tracked.
    pub revision: Option<Text>,
    /// The live object was applied from the wanted body, although its revision differs.
    pub is_as_applied: bool,
    pub wave: Option<i64>,
    /// Applying the wanted body makes the provider delete the cloud resource first.
    pub destroys_live: bool,
    pub replaceable: Option<Box<Replaceable>>,
    pub origin: Option<Box<Origin<'a>>>,
    /// A Usage that this function, or function-sequencer, makes or once made.
    pub is_own_usage: bool,
    /// Filled by [`Self::reports`].
    pub reports: OnceCell<Box<Reports>>,
}

/// Who keeps the marks by which a resource's updates are paced or ordered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tracker {
    Nobody,
    ThisStep,
    /// This step adds to the marks that an earlier one has written.
    EarlierStep,
    /// An earlier step has marked a body that has changed since, so this one replaces its marks.
    TakenOver,
}

/// Whether the wanted body may be sent.
pub enum Body {
    Whole,
    /// It could not be computed. If `undecided`, nor could whether the resource should exist.
    Failed {
        fault: Box<Fault>,
        undecided: bool,
    },
    /// It needs something that Crossplane has not fetched yet.
    Unfetched,
    /// It is replaced by the resource with this key, and stays until that is ready.
    Retiring(Text),
    /// An earlier step of ours withholds or holds it.
    WaitsInEarlierStep,
    /// It is not wanted, but an earlier step of ours still sends this.
    KeptByEarlierStep(Box<Resource>),
}

/// The entry of the input that a resource comes from.
#[derive(Default)]
pub struct Origin<'a> {
    pub place: &'a str,
    /// The replicated group that it is a member of, or is leaving.
    pub group: Option<GroupId>,
    pub rollout_kind: Option<RolloutKindOrigin<'a>>,
    /// It only keeps track of a live resource, so any other claim on the key wins.
    pub defers: bool,
    /// It is held only because it may be a member of a group whose keys are not known.
    pub is_guessed: bool,
    /// An expression in the body reads live state.
    pub reads_live_state: bool,
    /// The keys that a member of a `forEach` computes and must read. Known only where reads order.
    pub computed_reads: Vec<Text>,
}

pub struct RolloutKindOrigin<'a> {
    /// The entry's name, which selectors match as well as the key.
    pub name: &'a Text,
    pub labels_path: &'static str,
}

impl<'a> Composed<'a> {
    pub fn new(key: Text, wanted: Option<Resource>) -> Self {
        Self {
            key,
            live: None,
            wanted,
            body: Body::Whole,
            tracker: Tracker::Nobody,
            waits_its_turn: false,
            revision: None,
            is_as_applied: false,
            wave: None,
            destroys_live: false,
            replaceable: None,
            origin: None,
            is_own_usage: false,
            reports: OnceCell::new(),
        }
    }

    /// What the live object's controller says.
    pub fn reports(&self) -> Option<&Reports> {
        let live = self.live?;
        Some(self.reports.get_or_init(|| Box::new(Reports::read(live))))
    }

    pub fn is_wanted(&self) -> bool {
        self.wanted.is_some()
    }

    /// Wanted for good, and not only until its replacement is ready.
    pub fn stays(&self) -> bool {
        self.is_wanted() && !matches!(self.body, Body::Retiring(_))
    }

    pub fn wanted_body(&self) -> Option<&Document> {
        self.wanted.as_ref().map(Resource::body)
    }

    /// The wanted body, if it is fit to be changed and sent.
    pub fn whole_body(&mut self) -> Option<&mut Document> {
        self.wanted.as_mut().filter(|_| matches!(self.body, Body::Whole)).map(Resource::body_mut)
    }

    /// Whether its key gets another kind, which makes Crossplane abandon the live object.
    pub fn changes_kind(&self) -> bool {
        let Some((live, wanted)) = self.live.zip(self.wanted_body()) else { return false };
        let wanted = wanted.group_and_kind();
        matches!(self.body, Body::Whole) && !wanted.1.is_empty() && wanted != live.group_and_kind()
    }

    /// Whether this step's `replace` matches it.
    pub fn is_replaceable(&self) -> bool {
        self.replaceable.as_ref().is_some_and(|it| it.is_matched)
    }

    pub fn rollout_kind(&self) -> Option<&RolloutKindOrigin<'a>> {
        self.origin.as_ref()?.rollout_kind.as_ref()
    }

    pub fn fault(&self, message: impl std::fmt::Display) -> Fault {
        Fault::resource(&self.key, message)
    }

    /// Notes that the body could not be computed. Whether that is Fatal is decided later.
    pub fn fail(&mut self, fault: Fault, undecided: bool, budget: &Budget) -> Result<(), Fault> {
        if budget.is_exhausted() {
            return Err(fault);
        }
        budget.spend_on_bytes(fault.place.len() + fault.message.len())?;
        if matches!(self.body, Body::Whole | Body::Unfetched) {
            self.body = Body::Failed { fault: Box::new(fault), undecided };
        }
        Ok(())
    }

    /// Refuses a body that came out wrong. That is Fatal, unless live state may have made it so.
    pub fn refuse(&mut self, fault: Fault, budget: &Budget) -> Result<(), Fault> {
        let fault = fault.live_if(self.reads_live_state());
        if fault.is_from_live_state { self.fail(fault, false, budget) } else { Err(fault) }
    }

    pub fn reads_live_state(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.reads_live_state)
    }

    pub fn is_guessed(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.is_guessed)
    }

    pub fn defers(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.defers)
    }
}
