//! The expressions whose results anyone who reads the XR can see, and which so must hold no secret.

use rollout_base::{fault::Fault, limits::Exhausted};
use rollout_expr::{Evaluator, Exposure, Interpolated, Numbers, Objects, Tracer, Variable};
use rollout_wire::{Document, Request, Resource, State, Text};

use super::{Input, Members, Setting, WindowEntry, compiler::Compiler};
use crate::kube::{recognize::wrapped_manifest, reports::MANIFEST};

impl Compiler {
    /// Refuses the secrets that the input itself shows. Each call checks the rest.
    pub(super) fn exposures(&mut self, input: &Input) -> Vec<Exposure> {
        let mut tracer = Tracer::new(&input.variables, &self.budget);
        self.faults.note(trace(input, &mut tracer).map_err(Fault::from));
        let exposures = tracer.into_exposures();
        if exposures.is_empty() {
            return exposures;
        }
        let state = sketch_of_state(input);
        let request = Request { observed: state.clone(), desired: state, ..Request::default() };
        let mut evaluator = Evaluator::new(&request, Numbers::WholeAreInts, &self.budget);
        for (of, name, objects) in sketches_of_named(input) {
            self.faults.note(evaluator.provide(of, name, objects));
        }
        let mut faults: Vec<Fault> =
            exposures.iter().filter_map(|it| it.check(&evaluator).err()).collect();
        faults.dedup_by(|a, b| a.place == b.place);
        for fault in faults {
            self.faults.push(fault);
        }
        exposures
    }
}

fn trace(input: &Input, tracer: &mut Tracer) -> Result<(), Exhausted> {
    let composite = &input.composite;
    let mut values: Vec<&Interpolated> = composite.status.iter().map(|it| &it.value).collect();
    for condition in &composite.conditions {
        condition.when.iter().try_for_each(|when| tracer.publish(when))?;
        values.extend([&condition.reason, &condition.message]);
    }
    if let Some(schedule) = &input.schedule {
        schedule.suspend_when.iter().try_for_each(|when| tracer.publish(when))?;
        values.extend(schedule.windows.iter().flat_map(WindowEntry::computed));
    }
    // Conditions and events name keys.
    for replicated in input.groups.iter().filter_map(|group| group.replicated()) {
        match &replicated.members {
            Members::ForEach(each) => tracer.publish_keys(&each.collection, each.key.as_ref())?,
            counted @ Members::Counted(_) => values.extend(counted.values()),
        }
    }
    values.extend(input.moved.0.computed());
    if input.status_field.is_some() {
        let applied = input.templates.iter().flat_map(|templates| &templates.apply);
        values.extend(applied.flat_map(|apply| &apply.names).filter_map(Setting::computed));
        values.extend(input.rollout_kinds.iter().flat_map(|entry| entry.reported_values()));
    }
    values.into_iter().flat_map(Interpolated::expressions).try_for_each(|it| tracer.publish(it))
}

fn sketch(body: &Interpolated) -> Document {
    let mut sketch = body.sketch().as_map().cloned().unwrap_or_default();
    if let Some(manifest) = wrapped_manifest(&sketch) {
        // A body with a status that is no map is refused when it is sent.
        let _ = sketch.set(&MANIFEST, manifest);
    }
    sketch
}

/// What the input composes, with the first member of each group.
fn sketch_of_state(input: &Input) -> State {
    let entries = input.resources.iter().map(|entry| (entry.name.clone(), &entry.body));
    let members = input.groups.iter().filter_map(|group| {
        let replicated = group.replicated()?;
        let shape = replicated.members.shape();
        let key = match &replicated.members {
            Members::Counted(counted) => counted.name_pattern.fixed()?.key(1),
            Members::ForEach(_) => shape.stand_in(&group.name).into(),
        };
        Some((key, &replicated.template))
    });
    let resources = entries.chain(members).map(|(key, body)| (key, Resource::new(sketch(body))));
    let mut state = State::default().with_resources(resources.collect());
    state.sort();
    state
}

fn sketches_of_named(input: &Input) -> impl Iterator<Item = (Variable, &Text, Objects)> {
    let lookups = input.lookups.iter().map(|lookup| {
        let object = Document::of([
            ("apiVersion", lookup.api_version.clone().into()),
            ("kind", lookup.kind.clone().into()),
        ]);
        let objects = match lookup.match_name {
            Some(_) => Objects::One(object),
            None => Objects::List(vec![object]),
        };
        (Variable::Lookups, &lookup.name, objects)
    });
    let groups = input.groups.iter().filter_map(|group| {
        let member = sketch(&group.replicated()?.template);
        Some((Variable::Groups, &group.name, Objects::List(vec![member])))
    });
    lookups.chain(groups)
}
