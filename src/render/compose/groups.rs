//! Stamps out the members of replicated groups.

use std::collections::{BTreeMap, BTreeSet};

use super::Composer;
use crate::{
    common::id::GroupId,
    expr::Bindings,
    fault::Fault,
    input::{Form, Group, NamePattern, Replicated, Setting},
    kube::{names, recognize::is_generated_usage},
    render::{Body, Origin},
    wire::{Document, Text},
};

/// The keys of the live resources, by the input's group that their label names.
type LiveKeys<'a> = BTreeMap<Option<Text>, Vec<&'a Text>>;

impl<'a> Composer<'_, 'a> {
    pub(super) fn groups(&mut self) -> Result<(), Fault> {
        let mut live = None;
        for (position, group) in GroupId::each(&self.call.input.groups) {
            if let Form::Replicated(replicated) = &group.form {
                let live = live.get_or_insert_with(|| self.live_keys());
                self.group(position, group, replicated, live)?;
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
            .filter(|group| matches!(group.form, Form::Replicated(_)))
            .map(|group| &group.name)
            .collect();
        let mut live = LiveKeys::new();
        for (key, resource) in &self.call.request.observed.resources {
            let group = resource.body().label(names::GROUP).filter(|name| names.contains(name));
            live.entry(group).or_default().push(key);
        }
        live
    }

    /// Those with the group's label, and those that it would adopt by key, whatever their label.
    fn live_members(
        &self,
        group: &Group,
        pattern: &NamePattern,
        live: &LiveKeys<'a>,
    ) -> Result<BTreeSet<&'a Text>, Fault> {
        let observed = &self.call.request.observed.resources;
        let start = observed.partition_point(|(key, _)| **key < *pattern.prefix());
        let mut members: BTreeSet<_> =
            live.get(&Some(group.name.clone())).into_iter().flatten().copied().collect();
        for (key, _) in
            observed[start..].iter().take_while(|(key, _)| key.starts_with(pattern.prefix()))
        {
            self.call.budget.spend(10)?;
            members.extend(pattern.index_of(key).map(|_| key));
        }
        Ok(members)
    }

    fn group(
        &mut self,
        position: GroupId,
        group: &'a Group,
        replicated: &Replicated,
        live: &LiveKeys<'a>,
    ) -> Result<(), Fault> {
        let evaluator = &self.call.evaluator;
        let reads_live_state = replicated.template.reads_live_state();
        let origin = || Origin {
            place: &group.place,
            group: Some(position),
            reads_live_state,
            ..Origin::default()
        };
        let pattern = match replicated.name_pattern.get(evaluator) {
            Err(fault) if fault.is_from_live_state => {
                self.hold_unnamed(group, &fault, live, origin);
                return Ok(());
            }
            pattern => pattern?,
        };
        let size = Setting::get_optional(replicated.capacity.as_ref(), evaluator)
            .and_then(|capacity| Ok((replicated.replicas.get(evaluator)?, capacity)));
        let mut others = self.live_members(group, &pattern, live)?;

        // With no count, the first member stands for the group, so that rules can find it.
        let (indexes, fault) = match size {
            Ok((replicas, capacity)) => {
                self.report.replicas.insert(position, replicas);
                (self.indexes(group, replicas, capacity, &pattern, &others)?, None)
            }
            Err(fault) => (vec![1], Some(fault)),
        };
        for index in indexes {
            let key = pattern.key(index);
            others.remove(&key);
            let bindings = Bindings::member(index, key.clone());
            let (mut body, mut failed) = self.render(&replicated.template, &bindings, &group.place);
            let labels =
                [(names::GROUP, group.name.clone()), (names::INDEX, index.to_string().into())];
            for (label, value) in labels {
                if let Err(error) = body.set(&["metadata", "labels", label], value) {
                    failed.get_or_insert(Fault::resource(&key, error).live_if(reads_live_state));
                }
            }
            self.add(key, body, origin(), fault.clone().or(failed), fault.is_some())?;
        }
        // One that leaves is reported, and protected, under the group that its label names.
        let labels = [None, Some(group.name.clone())];
        let is_own = |key: &&Text| {
            labels
                .iter()
                .filter_map(|label| live.get(label))
                .any(|keys| keys.binary_search(key).is_ok())
        };
        for key in others.into_iter().filter(|key| fault.is_some() || is_own(key)) {
            let kept =
                fault.clone().map(|fault| Body::Failed { fault: fault.into(), undecided: true });
            // A hold goes by the wanted body too.
            let member = pattern
                .index_of(key)
                .filter(|_| kept.is_some())
                .map(|index| Bindings::member(index, key.clone()));
            let body =
                member.map(|member| self.render(&replicated.template, &member, &group.place).0);
            self.track(key, origin(), kept.map(|kept| (kept, body.unwrap_or_default())));
        }
        Ok(())
    }

    /// Without its pattern, a group's members are known by their label alone. If none has it yet,
    /// any live resource that nothing else accounts for may be one.
    fn hold_unnamed(
        &mut self,
        group: &Group,
        fault: &Fault,
        live: &LiveKeys<'a>,
        origin: impl Fn() -> Origin<'a>,
    ) {
        let members = live.get(&Some(group.name.clone())).or(live.get(&None));
        let observed = &self.call.request.observed;
        let is_usage =
            |key: &str| observed.get(key).is_some_and(|live| is_generated_usage(live.body()));
        let members = members.into_iter().flatten().filter(|key| !is_usage(key));
        // This stands for the group, so that rules wait for it.
        let placeholder = Text::from(format!("group/{}", group.name));
        for key in members.copied().chain([&placeholder]) {
            let failed = Body::Failed { fault: fault.clone().into(), undecided: true };
            self.track(key, origin(), Some((failed, Document::default())));
        }
    }

    fn indexes(
        &mut self,
        group: &Group,
        replicas: usize,
        capacity: Option<usize>,
        pattern: &NamePattern,
        live: &BTreeSet<&Text>,
    ) -> Result<Vec<usize>, Fault> {
        let creatable = capacity.map_or(replicas, |capacity| capacity.min(replicas));
        self.reserve(creatable, &format!("{}.replicas", group.place))?;
        let mut indexes: Vec<usize> = (1..=creatable).collect();
        if creatable < replicas {
            let live = live.iter().filter_map(|key| pattern.index_of(key));
            indexes.extend(live.filter(|index| (creatable + 1..=replicas).contains(index)));
        }
        if indexes.len() < replicas {
            self.call.warnings.insert(format!(
                "group {} wants {replicas} replicas but has a capacity of {creatable}, so no member \
                 above that is created",
                group.name
            ));
        }
        Ok(indexes)
    }
}
