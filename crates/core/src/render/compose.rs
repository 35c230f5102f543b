//! Composes the input's resources, replica groups and RolloutKinds.

mod groups;
mod rollout_kind;

use std::collections::BTreeMap;

use rollout_base::{fault::Fault, limits};
use rollout_expr::{Absent, Bindings, Interpolated};
pub use rollout_kind::encode_payloads;
use rollout_wire::{Document, Resource, Text, Value};

use crate::{
    call::Call,
    common::id::GroupId,
    input::{ResourceEntry, RolloutKind},
    kube::names,
    render::{
        Body, CheckBodies, Composed, Origin, XrValues, lookups::Confinement, prepare::Membership,
    },
};

/// What rendering has to report in the XR's status.
#[derive(Default)]
pub struct Summary<'a> {
    /// The count that each replicated group was asked for.
    pub replicas: BTreeMap<GroupId, usize>,
    /// Each RolloutKind's status, by its entry's name.
    pub rollout_kinds: Vec<(Text, Value)>,
    /// Each resource's templates, by key.
    pub templates: Vec<(Text, Value)>,
    pub xr: XrValues<'a>,
    pub checks: CheckBodies,
}

pub fn run<'a>(
    call: &mut Call<'a>,
    memberships: &[Option<Membership>],
) -> Result<(Vec<Composed<'a>>, Summary<'a>), Fault> {
    let input = call.input;
    let mut composer = Composer {
        call,
        resources: Vec::new(),
        composed: 0,
        rollout_kinds: BTreeMap::new(),
        report: Summary::default(),
    };
    for entry in &input.resources {
        composer.resource(entry)?;
    }
    composer.groups(memberships)?;
    for entry in &input.rollout_kinds {
        composer.rollout_kind(entry)?;
    }
    Ok((composer.resources, composer.report))
}

/// Whether the entry's condition holds. A hidden object may be why a live resource exists.
pub fn is_wanted(call: &Call, entry: &ResourceEntry) -> Result<bool, Fault> {
    let Some(condition) = &entry.condition else { return Ok(true) };
    let holds = condition.test(&call.evaluator, Bindings::NONE)?;
    let leaving = call.request.observed.get(&entry.name).filter(|_| !holds);
    let doubt = leaving
        .and_then(|it| Confinement::of(call, || condition.paths()).doubt(it.body()).cloned());
    doubt.map_or(Ok(holds), Err)
}

struct Composer<'c, 'a> {
    call: &'c mut Call<'a>,
    resources: Vec<Composed<'a>>,
    composed: usize,
    /// The entry that has each RolloutKind, by its name in GCP.
    rollout_kinds: BTreeMap<String, &'a RolloutKind>,
    report: Summary<'a>,
}

impl<'a> Composer<'_, 'a> {
    fn resource(&mut self, entry: &'a ResourceEntry) -> Result<(), Fault> {
        let reads_live_state = entry.body.reads_live_state();
        let origin = Origin { place: &entry.place, reads_live_state, ..Origin::default() };
        let wanted = is_wanted(self.call, entry);
        if wanted == Ok(false) {
            return Ok(());
        }
        let (mut body, fault) = self.render(&entry.body, Bindings::NONE, &entry.place);
        if let Some(condition) = entry.condition.as_ref().filter(|_| wanted.is_ok()) {
            Confinement::of(self.call, || condition.paths()).mark(&mut body);
        }
        let undecided = wanted.is_err();
        self.add(entry.name.clone(), body, origin, wanted.err().or(fault), undecided)
    }

    /// With a fault, the body has what did evaluate. That is never sent, but its wave counts.
    fn render(
        &self,
        body: &Interpolated,
        bindings: &Bindings,
        place: &str,
    ) -> (Document, Option<Fault>) {
        let (value, fault) = body.render_partly(&self.call.evaluator, bindings, Absent::LeaveOut);
        let rendered = value.as_ref().and_then(Value::as_map).cloned().unwrap_or_default();
        let untyped = rendered.strs(["apiVersion", "kind"]).contains(&"").then(|| {
            Fault::new(place, "the resource must come out as a map with apiVersion and kind")
                .live_if(body.reads_live_state())
        });
        (rendered, fault.or(untyped))
    }

    fn add(
        &mut self,
        key: Text,
        mut body: Document,
        origin: Origin<'a>,
        fault: Option<Fault>,
        undecided: bool,
    ) -> Result<(), Fault> {
        self.composed += 1;
        limits::check_composed(self.composed)
            .map_err(|message| Fault::new(origin.place, message))?;
        // Only this function writes these. An XR's spec could supply them, and be trusted.
        for annotation in [names::PINS, names::FORMER_PINS, names::REVISION, names::MOVED] {
            body.remove(&["metadata", "annotations", annotation])
                .map_err(|error| Fault::resource(&key, error))?;
        }
        self.call
            .budget
            .emit(body.wire_len())
            .map_err(|exhausted| Fault::new(origin.place, exhausted))?;
        self.call.bound_memory(&mut body);
        let mut resource = Composed::new(key, Some(Resource::new(body)));
        resource.origin = Some(Box::new(origin));
        if let Some(fault) = fault {
            resource.fail(fault, undecided, self.call.budget)?;
        }
        self.resources.push(resource);
        Ok(())
    }

    /// Keeps track of a live resource that the entry doesn't compose in this call. It is held if
    /// `kept` says why, and gives what is known of its body.
    fn track(&mut self, key: &Text, origin: Origin<'a>, kept: Option<(Body, Document)>) {
        let (body, known) = kept.unzip();
        let mut resource = Composed::new(key.clone(), known.map(Resource::new));
        resource.origin = Some(Box::new(Origin { defers: true, ..origin }));
        resource.body = body.unwrap_or(Body::Whole);
        self.resources.push(resource);
    }
}
