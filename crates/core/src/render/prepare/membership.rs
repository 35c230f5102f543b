//! Which members a group with a template has.

use std::collections::BTreeSet;

use rollout_base::{
    fault::{Fault, FaultKind, quote},
    limits,
};
use rollout_expr::{Bindings, Interpolated, Item, UNKNOWN};
use rollout_wire::Text;

use crate::{
    call::Call,
    input::{Counted, ForEach, Group, Members, NamePattern, Setting},
    kube::names,
};

pub enum Membership {
    Known {
        members: Vec<Replica>,
        /// How many were asked for, whatever the capacity.
        replicas: usize,
        /// `None` for `forEach`.
        pattern: Option<NamePattern>,
    },
    /// The keys are known, but not how many.
    Uncounted(NamePattern, Fault),
    /// Live state has yet to tell the keys.
    Unnamed(Fault),
}

pub struct Replica {
    pub key: Text,
    /// From 1.
    pub index: usize,
    item: Option<Item>,
}

impl Replica {
    pub fn numbered(pattern: &NamePattern, index: usize) -> Self {
        Self { key: pattern.key(index), index, item: None }
    }

    pub fn bindings(&self) -> Bindings {
        Bindings::member(self.index, Some(self.key.clone()), self.item.as_ref())
    }
}

impl Membership {
    /// `composed` counts the members of all groups so far.
    pub fn new(
        call: &mut Call,
        group: &Group,
        members: &Members,
        others: &[Option<Self>],
        composed: &mut usize,
    ) -> Result<Self, Fault> {
        let membership = match members {
            Members::Counted(counted) => Self::counted(call, group, counted, *composed),
            Members::ForEach(each) => Self::for_each(call, group, each, others, *composed),
        };
        match membership {
            Err(fault) if fault.is_from_live_state && !call.budget.is_exhausted() => {
                Ok(Self::Unnamed(fault))
            }
            membership => membership.inspect(|it| *composed += it.members().len()),
        }
    }

    /// Empty unless they are known.
    pub fn members(&self) -> &[Replica] {
        if let Self::Known { members, .. } = self { members } else { &[] }
    }

    /// Why the members are not known.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Known { .. } => None,
            Self::Uncounted(_, fault) | Self::Unnamed(fault) => Some(fault),
        }
    }

    fn counted(
        call: &mut Call,
        group: &Group,
        counted: &Counted,
        composed: usize,
    ) -> Result<Self, Fault> {
        let evaluator = &call.evaluator;
        let pattern = counted.name_pattern.get(evaluator)?;
        let size = Setting::get_optional(counted.capacity.as_ref(), evaluator)
            .and_then(|capacity| Ok((counted.replicas.get(evaluator)?, capacity)));
        let (replicas, capacity) = match size {
            Ok(size) => size,
            Err(fault) => return Ok(Self::Uncounted(pattern, fault)),
        };
        let creatable = capacity.map_or(replicas, |capacity| capacity.min(replicas));
        limits::check_composed(composed + creatable)
            .map_err(|message| Fault::new(format!("{}.replicas", group.place), message))?;
        let mut indexes: Vec<usize> = (1..=creatable).collect();
        if creatable < replicas {
            let live = call.request.observed.with_prefix(pattern.prefix());
            call.budget.spend(10 * live.len())?;
            let live = live.iter().filter_map(|(key, _)| pattern.index_of(key));
            indexes.extend(live.filter(|index| (creatable + 1..=replicas).contains(index)));
        }
        if indexes.len() < replicas {
            call.warnings.insert(format!(
                "group {} wants {replicas} replicas but has a capacity of {creatable}, so no member \
                 above that is created",
                group.name
            ));
        }
        let members = indexes.into_iter().map(|index| Replica::numbered(&pattern, index)).collect();
        Ok(Self::Known { members, replicas, pattern: Some(pattern) })
    }

    fn for_each(
        call: &Call,
        group: &Group,
        each: &ForEach,
        others: &[Option<Self>],
        composed: usize,
    ) -> Result<Self, Fault> {
        let (place, key_place) =
            (format!("{}.forEach", group.place), format!("{}.key", group.place));
        let is_live = each.reads_live_state();
        let refuse = |place: &str, message: String| Fault::new(place, message).live_if(is_live);
        let items = each.collection.items(&call.evaluator, &place)?;
        // A preview goes on with one member for all, but must not take real ones for unwanted.
        if items.iter().any(Item::is_unknown) && has_real_members(call, group) {
            let why = "it reads a status that only a provider can give";
            return Err(refuse(&place, why.to_owned()).of_kind(FaultKind::Unreported));
        }
        let entries = call.input.resources.len() + call.input.rollout_kinds.len();
        limits::check_composed(entries + composed + items.len())
            .map_err(|message| refuse(&place, message))?;
        let mut members = Vec::with_capacity(items.len());
        for (index, item) in (1..).zip(items) {
            members.push(Replica {
                key: key(call, &group.name, each, index, &item, &key_place)?,
                index,
                item: Some(item),
            });
        }
        let mut keys = BTreeSet::new();
        if let Some(repeated) = members.iter().find(|member| !keys.insert(&member.key)) {
            let message = format!(
                "two items have the key {}; remove one, or put all that tells items apart in the key",
                quote(&repeated.key)
            );
            return Err(refuse(&key_place, message));
        }
        // The roster refuses any other key that is composed twice, but that is Fatal.
        if is_live && let Some(taken) = taken_key(call, &keys, others)? {
            let message = format!(
                "the key {} is already composed; start the group's keys with text of their own",
                quote(taken)
            );
            return Err(refuse(&key_place, message));
        }
        Ok(Self::Known { replicas: members.len(), members, pattern: None })
    }
}

fn has_real_members(call: &Call, group: &Group) -> bool {
    let live = call.request.observed.resources.iter();
    let mut real = live.filter(|(key, _)| !call.evaluator.is_placeholder(key));
    real.any(|(_, it)| it.body().label(names::GROUP).as_ref() == Some(&group.name))
}

fn key(
    call: &Call,
    group: &str,
    each: &ForEach,
    index: usize,
    item: &Item,
    place: &str,
) -> Result<Text, Fault> {
    let key = match (&each.key, &item.label) {
        (key, _) if item.is_unknown() => {
            if let Some(key) = key {
                key.guess(&call.evaluator, place);
            }
            let suffix = key.as_ref().map_or("", Interpolated::suffix);
            // Without a prefix, the members of two groups would have one key.
            let prefix = if each.prefix.is_empty() { &format!("{group}-") } else { &each.prefix };
            return Ok(format!("{prefix}{UNKNOWN}{suffix}").into());
        }
        (Some(key), _) => {
            let bindings = Bindings::member(index, None, Some(item));
            key.scalar(&call.evaluator, &bindings, place)?
        }
        (None, Some(label)) => format!("{}{label}", each.prefix).into(),
        (None, None) => {
            let message = format!(
                "is required, since item {index} is neither a string nor a number; add one, such as \
                 {}${{item.name}}",
                each.prefix
            );
            return Err(Fault::new(place, message).live_if(each.reads_live_state()));
        }
    };
    if !(1..=limits::KEY_BYTES).contains(&key.len()) || key.contains(char::is_control) {
        let message = format!(
            "the key of item {index} must have 1 to {} bytes, and no control characters",
            limits::KEY_BYTES
        );
        return Err(Fault::new(place, message).live_if(each.reads_live_state()));
    }
    Ok(if call.evaluator.is_placeholder(&key) { format!("{key}-{index}").into() } else { key })
}

/// One of the keys that an earlier step, an entry or another group has.
fn taken_key<'k>(
    call: &Call,
    keys: &BTreeSet<&'k Text>,
    others: &[Option<Membership>],
) -> Result<Option<&'k Text>, Fault> {
    let input = call.input;
    let entries = input.resources.iter().map(|entry| &entry.name);
    let entries = entries.chain(input.rollout_kinds.iter().map(|entry| &entry.name));
    let members = others.iter().flatten().flat_map(Membership::members).map(|member| &member.key);
    for other in entries.chain(members) {
        call.budget.spend(2)?;
        if let Some(taken) = keys.get(other) {
            return Ok(Some(taken));
        }
    }
    Ok(keys.iter().copied().find(|key| call.is_composed_earlier(key)))
}
