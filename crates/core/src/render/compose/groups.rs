//! Stamps out the members of groups that have a template.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rollout_base::fault::Fault;
use rollout_expr::Needs;
use rollout_wire::{Document, Resource, Text};

use super::Composer;
use crate::{
    common::id::GroupId,
    input::{ForEach, Group, NamePattern, Replicated},
    kube::{names, recognize::is_generated_usage},
    render::{
        Body, Origin,
        lookups::Confinement,
        prepare::{Membership, Replica},
    },
};

/// The keys of the live resources, by the input's group that their label names.
type LiveKeys<'a> = BTreeMap<Option<Text>, Vec<&'a Text>>;

/// One group that is being stamped out.
struct Stamp<'s, 'a> {
    id: GroupId,
    group: &'a Group,
    replicated: &'a Replicated,
    reads_live_state: bool,
    /// Each member may read other resources than the rest, and those reads order it.
    may_compute_reads: bool,
    confinement: Confinement,
    live: &'s LiveKeys<'a>,
}

impl<'a> Stamp<'_, 'a> {
    fn origin(&self) -> Origin<'a> {
        let (place, reads_live_state) = (&self.group.place, self.reads_live_state);
        Origin { place, group: Some(self.id), reads_live_state, ..Origin::default() }
    }

    /// The live resources that have the group's label.
    fn labelled(&self) -> &[&'a Text] {
        self.live.get(&Some(self.group.name.clone())).map_or(&[], Vec::as_slice)
    }

    /// The live resources that have no group's label.
    fn unlabelled(&self) -> &[&'a Text] {
        self.live.get(&None).map_or(&[], Vec::as_slice)
    }
}

impl<'a> Composer<'_, 'a> {
    pub(super) fn groups(&mut self, memberships: &[Option<Membership>]) -> Result<(), Fault> {
        let mut live = None;
        for ((id, group), membership) in GroupId::each(&self.call.input.groups).zip(memberships) {
            let (Some(replicated), Some(membership)) = (group.replicated(), membership) else {
                continue;
            };
            let has_live_items = group.for_each().is_some_and(ForEach::reads_live_state);
            let reads_live_state = replicated.template.reads_live_state() || has_live_items;
            let live = live.get_or_insert_with(|| self.live_keys());
            let confinement = Confinement::of(self.call, || replicated.members.paths());
            let may_compute_reads = group.for_each().is_some()
                && self.call.input.is_ordered_by_reads()
                && replicated.template.reads_live_state();
            let stamp = Stamp {
                id,
                group,
                replicated,
                reads_live_state,
                may_compute_reads,
                confinement,
                live,
            };
            match membership {
                Membership::Known { members, replicas, pattern } => {
                    self.report.replicas.insert(id, *replicas);
                    self.stamp_out(&stamp, members, pattern.as_ref())?;
                }
                Membership::Uncounted(pattern, fault) => {
                    self.hold_uncounted(&stamp, pattern, fault)?;
                }
                Membership::Unnamed(fault) => self.hold_unnamed(&stamp, fault)?,
            }
        }
        Ok(())
    }

    fn live_keys(&self) -> LiveKeys<'a> {
        let names: BTreeSet<&Text> = self
            .call
            .input
            .groups
            .iter()
            .filter(|group| group.replicated().is_some())
            .map(|group| &group.name)
            .collect();
        let mut live = LiveKeys::new();
        for (key, resource) in &self.call.request.observed.resources {
            let group = resource.body().label(names::GROUP).filter(|name| names.contains(name));
            live.entry(group).or_default().push(key);
        }
        live
    }

    /// The live resources that the group would adopt by their keys, whatever their label.
    fn live_by_key(&self, pattern: &NamePattern) -> Result<Vec<&'a Text>, Fault> {
        let candidates = self.call.request.observed.with_prefix(pattern.prefix());
        self.call.budget.spend(10 * candidates.len())?;
        Ok(candidates
            .iter()
            .map(|(key, _)| key)
            .filter(|key| pattern.index_of(key).is_some())
            .collect())
    }

    /// The live resources of the template's kind whose keys have the group's shape, in key order.
    fn live_alike(&self, stamp: &Stamp<'_, 'a>) -> Result<Vec<&'a Text>, Fault> {
        let (template, shape) = (&stamp.replicated.template, stamp.replicated.members.shape());
        let kind = template.fixed_field("kind");
        let candidates = self.call.request.observed.with_prefix(shape.prefix);
        self.call.budget.spend(10 * candidates.len())?;
        let is_alike = |(key, live): &&(Text, Resource)| {
            shape.fits(key) && kind.as_ref().is_none_or(|kind| kind == live.body().str(&["kind"]))
        };
        Ok(candidates.iter().filter(is_alike).map(|(key, _)| key).collect())
    }

    fn stamp_out(
        &mut self,
        stamp: &Stamp<'_, 'a>,
        members: &[Replica],
        pattern: Option<&NamePattern>,
    ) -> Result<(), Fault> {
        // A leaving member is reported, and protected, under the group that its label names.
        let mut leaving = stamp.labelled().to_vec();
        let adopted = match pattern {
            _ if stamp.unlabelled().is_empty() => Vec::new(),
            Some(pattern) => self.live_by_key(pattern)?,
            None if stamp.replicated.members.shape().is_open() => Vec::new(),
            None => self.live_alike(stamp)?,
        };
        leaving.extend(
            adopted.into_iter().filter(|key| stamp.unlabelled().binary_search(key).is_ok()),
        );
        for member in members {
            self.member(stamp, member, None)?;
        }
        let staying: HashSet<&Text> = members.iter().map(|member| &member.key).collect();
        leaving.retain(|key| !staying.contains(key));
        leaving.sort_unstable();
        let observed = &self.call.request.observed;
        for key in leaving {
            match observed.get(key).and_then(|live| stamp.confinement.doubt(live.body())) {
                Some(fault) => self.hold(key, stamp.origin(), fault, Document::default())?,
                None => self.track(key, stamp.origin(), None),
            }
        }
        Ok(())
    }

    /// With `undecided`, it is not known whether the member should exist.
    fn member(
        &mut self,
        stamp: &Stamp<'_, 'a>,
        member: &Replica,
        undecided: Option<&Fault>,
    ) -> Result<(), Fault> {
        let (Stamp { group, replicated, .. }, key, bindings) =
            (stamp, &member.key, member.bindings());
        let (mut body, mut failed) = self.render(&replicated.template, &bindings, &group.place);
        let is_counted = group.for_each().is_none();
        let index = is_counted.then(|| (names::INDEX, member.index.to_string().into()));
        for (label, value) in [(names::GROUP, group.name.clone())].into_iter().chain(index) {
            if let Err(error) = body.set(&["metadata", "labels", label], value) {
                failed.get_or_insert(Fault::resource(key, error).live_if(stamp.reads_live_state));
            }
        }
        stamp.confinement.mark(&mut body);
        let mut origin = stamp.origin();
        if stamp.may_compute_reads {
            let mut needs = Needs::default();
            needs.add_computed(&replicated.template, &self.call.evaluator, &bindings);
            origin.computed_reads = needs.keys.into_iter().collect();
        }
        self.add(key.clone(), body, origin, undecided.cloned().or(failed), undecided.is_some())
    }

    fn hold_uncounted(
        &mut self,
        stamp: &Stamp<'_, 'a>,
        pattern: &NamePattern,
        fault: &Fault,
    ) -> Result<(), Fault> {
        // The first member stands for the group, so that rules can find it.
        let first = Replica::numbered(pattern, 1);
        self.member(stamp, &first, Some(fault))?;
        let mut live: BTreeSet<&Text> = stamp.labelled().iter().copied().collect();
        live.extend(self.live_by_key(pattern)?);
        for key in live.into_iter().filter(|key| **key != first.key) {
            // A hold goes by the wanted body too.
            let member =
                pattern.index_of(key).map(|index| Replica::numbered(pattern, index).bindings());
            let body =
                member.map(|it| self.render(&stamp.replicated.template, &it, &stamp.group.place).0);
            self.hold(key, stamp.origin(), fault, body.unwrap_or_default())?;
        }
        Ok(())
    }

    /// Without its keys, a group's members are known by their label. But it may have yet to adopt
    /// some, so whatever may be a member is held too.
    fn hold_unnamed(&mut self, stamp: &Stamp<'_, 'a>, fault: &Fault) -> Result<(), Fault> {
        let (observed, shape) = (&self.call.request.observed, stamp.replicated.members.shape());
        let alike = self.live_alike(stamp)?;
        self.call.budget.spend(10 * observed.resources.len())?;
        for (key, _) in observed.resources.iter().filter(|(_, it)| !is_generated_usage(it.body())) {
            let is_among = |keys: &[&Text]| keys.binary_search(&key).is_ok();
            let origin = if is_among(stamp.labelled()) || is_among(&alike) && !shape.is_open() {
                stamp.origin()
            } else if is_among(&alike)
                || stamp.labelled().is_empty() && is_among(stamp.unlabelled())
            {
                Origin { group: None, is_guessed: true, ..stamp.origin() }
            } else {
                continue;
            };
            self.hold(key, origin, fault, Document::default())?;
        }
        self.hold(
            &shape.stand_in(&stamp.group.name).into(),
            stamp.origin(),
            fault,
            Document::default(),
        )
    }

    fn hold(
        &mut self,
        key: &Text,
        origin: Origin<'a>,
        fault: &Fault,
        known: Document,
    ) -> Result<(), Fault> {
        self.call.budget.spend_on_bytes(fault.place.len() + fault.message.len())?;
        let failed = Body::Failed { fault: fault.clone().into(), undecided: true };
        self.track(key, origin, Some((failed, known)));
        Ok(())
    }
}
