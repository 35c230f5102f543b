//! Every resource of a call, observed or desired, and what the phases have decided about it.

use std::ops::Range;

use crate::{
    common::pattern::Pattern,
    fault::{Fault, quote},
    input::{Dialect, Form, Input, Selector},
    kube::recognize::{is_generated_usage, native_rollout_kind},
    limits::{Budget, Exhausted},
    wire::{Document, Request, Resource, Text, proto::Ready},
};

pub struct Slot<'a> {
    pub key: Text,
    /// The live object.
    pub observed: Option<&'a Document>,
    /// What the pipeline wants. A live resource that has this is never left out of the response.
    pub desired: Option<Resource>,
    pub body: Body,
    pub hold: Option<Hold>,
    /// Why the live object was not judged ready.
    pub unready: Option<&'static str>,
    /// It is outdated or in flight in a paced rollout.
    pub rolling: bool,
    pub origin: Option<Box<Origin<'a>>>,
    /// A Usage that this function, or function-sequencer, makes or once made.
    pub is_own_usage: bool,
}

/// Whether the desired body may be sent.
pub enum Body {
    Whole,
    /// An expression failed. If `undecided`, it was one that says whether the resource exists.
    Failed {
        fault: Box<Fault>,
        undecided: bool,
    },
    /// It needs something that Crossplane has not fetched yet.
    Unfetched,
    /// It is replaced by the resource with this key, and stays until that is ready.
    Retiring(Text),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    /// Left out of the response. Only for a resource that is not live.
    Withheld,
    /// Sent as it was last applied.
    Resent,
}

/// The entry of the input that a resource comes from.
#[derive(Default)]
pub struct Origin<'a> {
    pub place: &'a str,
    /// The replicated group that it is a member of, or is leaving.
    pub group: Option<usize>,
    pub rollout_kind: Option<RolloutKindOrigin<'a>>,
    /// It only keeps track of a live resource, and gives way to any other claim on the key.
    pub yields: bool,
}

pub struct RolloutKindOrigin<'a> {
    /// The entry's name, which selectors match as well as the key.
    pub name: &'a Text,
    pub labels_path: &'static str,
    /// Applying the desired body makes the provider delete the cloud resource first.
    pub destroys_live: bool,
}

impl<'a> Slot<'a> {
    pub fn new(key: Text, desired: Option<Resource>) -> Self {
        Self {
            key,
            observed: None,
            desired,
            body: Body::Whole,
            hold: None,
            unready: None,
            rolling: false,
            origin: None,
            is_own_usage: false,
        }
    }

    pub fn is_desired(&self) -> bool {
        self.desired.is_some()
    }

    pub fn is_ready(&self) -> bool {
        self.desired.as_ref().is_some_and(|desired| desired.ready() == Ready::True)
    }

    /// Whether the response has it.
    pub fn is_sent(&self) -> bool {
        self.is_desired() && self.hold != Some(Hold::Withheld)
    }

    pub fn desired_body(&self) -> Option<&Document> {
        self.desired.as_ref().map(Resource::body)
    }

    /// The desired body, if it is fit to be changed and sent.
    pub fn whole_body(&mut self) -> Option<&mut Document> {
        self.desired.as_mut().filter(|_| matches!(self.body, Body::Whole)).map(Resource::body_mut)
    }

    pub fn rollout_kind(&self) -> Option<&RolloutKindOrigin<'a>> {
        self.origin.as_ref()?.rollout_kind.as_ref()
    }

    pub fn fault(&self, message: impl std::fmt::Display) -> Fault {
        Fault::resource(&self.key, message)
    }

    /// Notes a failed expression. Sequencing decides later whether that is Fatal.
    pub fn fail(&mut self, fault: Fault, undecided: bool, budget: &Budget) -> Result<(), Fault> {
        if budget.is_exhausted() {
            return Err(fault);
        }
        budget.spend_on_bytes(fault.place.len() + fault.message.len())?;
        if !matches!(self.body, Body::Failed { .. }) {
            self.body = Body::Failed { fault: Box::new(fault), undecided };
        }
        Ok(())
    }

    fn yields(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.yields)
    }
}

pub struct Roster<'a> {
    /// Sorted by key.
    pub slots: Vec<Slot<'a>>,
    /// The slots of each of the input's groups, those that are leaving included.
    pub groups: Vec<Vec<usize>>,
    /// The slots that a second name selects.
    aliases: Vec<(Text, usize)>,
}

impl<'a> Roster<'a> {
    pub fn new(
        request: &'a Request,
        composed: Vec<Slot<'a>>,
        input: &Input,
        budget: &Budget,
    ) -> Result<Self, Fault> {
        let groups = &input.groups;
        let mut slots = join_observed(claims(request, composed)?, request);
        for slot in slots.iter_mut().filter(|slot| slot.key.ends_with("-usage")) {
            slot.is_own_usage =
                slot.desired_body().or(slot.observed).is_some_and(is_generated_usage);
        }
        let mut roster =
            Self { slots, groups: vec![Vec::new(); groups.len()], aliases: Vec::new() };
        for (at, slot) in roster.slots.iter().enumerate() {
            let Some(origin) = &slot.origin else {
                // Its entry is gone, which is just when `preventRemoval` must still find it.
                let orphan = slot
                    .observed
                    .filter(|_| input.dialect == Dialect::Native && !slot.is_desired());
                let entry = orphan.and_then(|live| native_rollout_kind(&slot.key, live));
                roster.aliases.extend(entry.map(|entry| (slot.key.slice_ref(entry), at)));
                continue;
            };
            roster
                .aliases
                .extend(origin.rollout_kind.as_ref().map(|entry| (entry.name.clone(), at)));
            if let Some(group) = origin.group {
                roster.groups[group].push(at);
            }
        }
        for (index, group) in groups.iter().enumerate() {
            if let Form::Members(selectors) = &group.form {
                roster.groups[index] = roster.select(selectors, budget)?;
            }
        }
        Ok(roster)
    }

    pub fn find(&self, key: &str) -> Option<usize> {
        self.slots.binary_search_by(|slot| (*slot.key).cmp(key)).ok()
    }

    /// The slots that any of the selectors match, in key order.
    pub fn select(&self, selectors: &[Selector], budget: &Budget) -> Result<Vec<usize>, Exhausted> {
        let mut found = Vec::new();
        for selector in selectors {
            match selector {
                Selector::Pattern(pattern) => self.select_pattern(pattern, budget, &mut found)?,
                Selector::Group(index) => {
                    budget.spend(1 + self.groups[*index].len())?;
                    found.extend(&self.groups[*index]);
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }

    fn select_pattern(
        &self,
        pattern: &Pattern,
        budget: &Budget,
        found: &mut Vec<usize>,
    ) -> Result<(), Exhausted> {
        for at in self.candidates(pattern) {
            if pattern.matches(&self.slots[at].key, budget)? && !self.slots[at].is_own_usage {
                found.push(at);
            }
        }
        for (alias, at) in &self.aliases {
            if pattern.matches(alias, budget)? {
                found.push(*at);
            }
        }
        Ok(())
    }

    /// A lookup for a plain name, and a range of the sorted keys for a pattern with a prefix.
    fn candidates(&self, pattern: &Pattern) -> Range<usize> {
        let prefix = pattern.prefix();
        if pattern.literal().is_some() {
            return self.find(prefix).map_or(0..0, |at| at..at + 1);
        }
        let start = self.slots.partition_point(|slot| *slot.key < *prefix);
        start..start + self.slots[start..].partition_point(|slot| slot.key.starts_with(prefix))
    }
}

/// The resources that earlier steps and this one want, one for each key.
fn claims<'a>(request: &'a Request, composed: Vec<Slot<'a>>) -> Result<Vec<Slot<'a>>, Fault> {
    let desired = request.desired.resources.iter();
    let mut slots: Vec<Slot> =
        desired.map(|(key, r)| Slot::new(key.clone(), Some(r.clone()))).collect();
    if composed.is_empty() {
        return Ok(slots);
    }
    slots.extend(composed);
    // Of the claims that yield, one that keeps a live resource beats one that lets it go.
    let rank = |slot: &Slot| (slot.yields(), !slot.is_desired());
    slots.sort_by(|a, b| a.key.cmp(&b.key).then_with(|| rank(a).cmp(&rank(b))));
    for pair in slots.windows(2) {
        if let [first, Slot { key, origin: Some(second), .. }] = pair
            && first.key == *key
            && !second.yields
        {
            let owner = first.origin.as_ref().map_or("an earlier step", |origin| origin.place);
            let message = format!(
                "the key {} is already composed by {owner}; give each resource its own name, with \
                 {{0}} in a group's namePattern",
                quote(key)
            );
            return Err(Fault::new(second.place, message));
        }
    }
    slots.dedup_by(|later, earlier| later.key == earlier.key);
    Ok(slots)
}

fn join_observed<'a>(mut slots: Vec<Slot<'a>>, request: &'a Request) -> Vec<Slot<'a>> {
    let (claimed, mut at) = (slots.len(), 0);
    for (key, resource) in &request.observed.resources {
        while at < claimed && slots[at].key < *key {
            at += 1;
        }
        if at < claimed && slots[at].key == *key {
            slots[at].observed = Some(resource.body());
        } else {
            slots.push(Slot { observed: Some(resource.body()), ..Slot::new(key.clone(), None) });
        }
    }
    if slots.len() > claimed {
        slots.sort_by(|a, b| a.key.cmp(&b.key));
    }
    slots
}
