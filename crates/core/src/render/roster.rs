//! Every resource of a call, live or wanted, and the selectors over them.

use std::ops::{Index, Range};

use rollout_base::{
    fault::{Fault, quote},
    limits::{Budget, Exhausted},
    pattern::Pattern,
};
use rollout_wire::{Request, Resource, Text, proto::Ready};

use super::{Body, Composed, Origin, Replaceable};
use crate::{
    call::Call,
    common::{id::ResourceId, key_shape::KeyShape},
    input::{Form, Selector, Step},
    kube::{
        names,
        recognize::{is_generated_usage, native_rollout_kind},
    },
};

pub struct Roster<'a> {
    /// Sorted by key.
    pub resources: Vec<Composed<'a>>,
    /// The resources of each of the input's groups, those that are leaving included.
    pub groups: Vec<Vec<ResourceId>>,
    /// The resources that a second name selects.
    aliases: Vec<(Text, ResourceId)>,
    /// Each that stands for a group's unknown members, under keys that those may have.
    stand_ins: Vec<(String, ResourceId)>,
}

impl<'a> Index<ResourceId> for Roster<'a> {
    type Output = Composed<'a>;

    fn index(&self, id: ResourceId) -> &Composed<'a> {
        &self.resources[id]
    }
}

impl<'a> Roster<'a> {
    pub fn new(call: &Call<'a>, composed: Vec<Composed<'a>>) -> Result<Self, Fault> {
        let Call { input, request, budget, .. } = *call;
        let groups = &input.groups;
        let mut resources = join_observed(claims(call, composed)?, request);
        for resource in &mut resources {
            resource.is_own_usage = resource.key == names::PROTECTION
                || resource.key.ends_with("-usage")
                    && resource.wanted_body().or(resource.live).is_some_and(is_generated_usage);
        }
        let mut roster = Self {
            resources,
            groups: vec![Vec::new(); groups.len()],
            aliases: Vec::new(),
            stand_ins: Vec::new(),
        };
        for (at, resource) in ResourceId::each(&roster.resources) {
            let entry = match (resource.rollout_kind(), resource.live) {
                (Some(entry), _) => Some(entry.name.clone()),
                // `preventRemoval` must find a RolloutKind by its entry's name after that entry has gone.
                (None, Some(live)) if call.is_native() && !resource.is_wanted() => {
                    native_rollout_kind(&resource.key, live)
                        .map(|name| resource.key.slice_ref(name))
                }
                _ => None,
            };
            roster.aliases.extend(entry.map(|entry| (entry, at)));
            if resource.defers()
                && resource.live.is_none()
                && let Some(shape) = KeyShape::of_stand_in(&resource.key)
            {
                roster.stand_ins.extend(shape.samples().map(|key| (key, at)));
            }
            if let Some(group) = resource.origin.as_ref().and_then(|origin| origin.group) {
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

    /// Resources that are sorted by key, and are all members of the input's only group.
    pub fn of_one_group(resources: Vec<Composed<'a>>) -> Self {
        let members = ResourceId::each(&resources).map(|(id, _)| id).collect();
        Self { resources, groups: vec![members], aliases: Vec::new(), stand_ins: Vec::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (ResourceId, &Composed<'a>)> + Clone {
        ResourceId::each(&self.resources)
    }

    pub fn find(&self, key: &str) -> Option<ResourceId> {
        self.resources.binary_search_by(|resource| (*resource.key).cmp(key)).ok().map(ResourceId)
    }

    /// The resources that any of the selectors match, in key order.
    pub fn select(
        &self,
        selectors: &[Selector],
        budget: &Budget,
    ) -> Result<Vec<ResourceId>, Exhausted> {
        let mut found = Vec::new();
        for selector in selectors {
            match selector {
                Selector::Pattern(pattern) => self.select_pattern(pattern, budget, &mut found)?,
                Selector::Group(index) => {
                    budget.spend(1 + self.groups[*index].len())?;
                    found.extend(&self.groups[*index]);
                }
                Selector::Lookup(_) => {}
            }
        }
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }

    /// The resources that a rule's step matches, less its exceptions.
    pub fn select_step(&self, step: &Step, budget: &Budget) -> Result<Vec<ResourceId>, Exhausted> {
        let mut found = self.select(&step.select, budget)?;
        let excepted = self.select(&step.except, budget)?;
        found.retain(|id| excepted.binary_search(id).is_err());
        Ok(found)
    }

    fn select_pattern(
        &self,
        pattern: &Pattern,
        budget: &Budget,
        found: &mut Vec<ResourceId>,
    ) -> Result<(), Exhausted> {
        for at in self.candidates(pattern).map(ResourceId) {
            if pattern.matches(&self.resources[at].key, budget)? && !self.resources[at].is_own_usage
            {
                found.push(at);
            }
        }
        let stand_ins = self.stand_ins.iter().filter(|_| pattern.literal().is_none());
        let aliases = self.aliases.iter().map(|(key, at)| (&**key, at));
        for (alias, at) in aliases.chain(stand_ins.map(|(key, at)| (&**key, at))) {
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
            return self.find(prefix).map_or(0..0, |ResourceId(at)| at..at + 1);
        }
        let start = self.resources.partition_point(|resource| *resource.key < *prefix);
        start
            ..start
                + self.resources[start..]
                    .partition_point(|resource| resource.key.starts_with(prefix))
    }
}

/// The resources that earlier steps want, or still send.
fn of_earlier_steps<'a>(call: &Call) -> Vec<Composed<'a>> {
    let (request, told) = (call.request, &call.handover);
    let has = |keys: &[Text], key| keys.binary_search(key).is_ok();
    let deferring = || Some(Box::new(Origin { defers: true, ..Origin::default() }));
    let due =
        |is_used| Some(Box::new(Replaceable { is_due: true, is_used, ..Replaceable::default() }));
    let mut resources = Vec::with_capacity(request.desired.resources.len() + told.withheld.len());
    for (key, sent) in &request.desired.resources {
        let mut resource = Composed::new(key.clone(), Some(sent.clone()));
        resource.destroys_live = has(&told.replaced, key);
        if told.is_leaving(key, sent.body()) {
            resource.body = Body::KeptByEarlierStep(Box::new(sent.clone()));
            (resource.wanted, resource.origin) = (None, deferring());
        } else if let Some(body) = told.successor(key).filter(|_| has(&told.held, key)) {
            resource.wanted.iter_mut().for_each(|wanted| wanted.body = Some(body.clone()));
            resource.replaceable = due(true);
        } else if has(&told.held, key) && request.observed.get(key).is_some() {
            resource.body = Body::WaitsInEarlierStep;
            resource.origin = has(&told.unclaimed, key).then(deferring).flatten();
        }
        resources.push(resource);
    }
    for key in told.withheld.iter().filter(|key| request.desired.get(key).is_none()) {
        resources.push(Composed {
            body: Body::WaitsInEarlierStep,
            wave: told.wave(key),
            origin: deferring(),
            ..Composed::new(key.clone(), Some(Resource::default()))
        });
    }
    for (key, body) in told.replacing.iter().filter(|(key, _)| request.desired.get(key).is_none()) {
        resources.push(Composed {
            replaceable: due(false),
            ..Composed::new(key.clone(), body.as_map().cloned().map(Resource::new))
        });
    }
    for (key, body) in told.usages.iter().filter(|(key, _)| request.desired.get(key).is_none()) {
        let mut usage = Resource::new(body.as_map().cloned().unwrap_or_default());
        usage.set_ready(Ready::True);
        resources.push(Composed::new(key.clone(), Some(usage)));
    }
    if resources.len() > request.desired.resources.len() {
        resources.sort_by(|a, b| a.key.cmp(&b.key));
    }
    resources
}

/// The resources of earlier steps and of this one, one for each key.
fn claims<'a>(call: &Call, composed: Vec<Composed<'a>>) -> Result<Vec<Composed<'a>>, Fault> {
    let mut resources = of_earlier_steps(call);
    if composed.is_empty() {
        return Ok(resources);
    }
    resources.extend(composed);
    // Of the claims that defer, one that keeps a live resource beats one that lets it go.
    let rank =
        |resource: &Composed| (resource.defers(), !resource.is_wanted(), resource.is_guessed());
    resources.sort_by(|a, b| a.key.cmp(&b.key).then_with(|| rank(a).cmp(&rank(b))));
    for pair in resources.windows(2) {
        if let [first, Composed { key, origin: Some(second), .. }] = pair
            && first.key == *key
            && !second.defers
        {
            let owner = first.origin.as_ref().map_or("an earlier step", |origin| origin.place);
            let message = format!(
                "the key {} is already composed by {owner}; give each resource its own, with {{0}} in a \
                 group's namePattern, or a prefix in its key",
                quote(key)
            );
            return Err(Fault::new(second.place, message));
        }
    }
    resources.dedup_by(|later, earlier| later.key == earlier.key);
    Ok(resources)
}

fn join_observed<'a>(mut resources: Vec<Composed<'a>>, request: &'a Request) -> Vec<Composed<'a>> {
    let (claimed, mut at) = (resources.len(), 0);
    for (key, observed) in &request.observed.resources {
        while at < claimed && resources[at].key < *key {
            at += 1;
        }
        if at < claimed && resources[at].key == *key {
            resources[at].live = Some(observed.body());
        } else {
            resources
                .push(Composed { live: Some(observed.body()), ..Composed::new(key.clone(), None) });
        }
    }
    if resources.len() > claimed {
        resources.sort_by(|a, b| a.key.cmp(&b.key));
    }
    resources
}
