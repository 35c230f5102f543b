//! Tells one of our steps from the others of its pipeline, although a request doesn't name it.

use rollout_wire::{Document, Request, Text, short_hash};

use crate::{
    call::Call,
    input::Input,
    kube::{guard, handover::PastStep, order_marks, recognize::machinery},
};

/// The name in the step's labels. It is a stored format (docs/formats.md).
///
/// It follows from the `conditionPrefix`. But if nothing has marks under that name, the step keeps
/// the name that its position had, so that it still finds what it has marked.
pub fn id(input: &Input, xr: &Document, request: &Request, earlier: &[PastStep]) -> Text {
    let (kind, namespace, name) =
        (xr.group_kind().to_string(), xr.meta("namespace"), xr.meta("name"));
    let is_free = |id: &Text| earlier.iter().all(|step| step.id != *id);
    let derive = |prefix: String| short_hash(&[&kind, &namespace, &name, &prefix], 16).into();
    let own = numbered(&input.condition_prefix).map(derive).find(is_free).unwrap_or_default();

    let live = || request.observed.resources.iter().map(|(_, resource)| resource.body());
    let (label, _) = order_marks::selector(&own);
    if live().any(|object| object.label(&label).is_some()) {
        return own;
    }
    let label = order_marks::position_label(earlier.len());
    live().filter_map(|object| object.label(&label)).find(is_free).unwrap_or(own)
}

/// A hash that changes with the Composition, as far as a step can tell.
pub fn pipeline(call: &Call) -> String {
    let revision =
        machinery(&call.xr).text(&["compositionRevisionRef", "name"]).unwrap_or_default();
    let first_input = call.handover.steps.first().map_or(&call.input.digest, |step| &step.digest);
    short_hash(&[&revision, first_input], guard::DIGITS)
}

/// What the ledger calls a group of the step.
pub fn page(input: &Input, group: &str, earlier: &[PastStep]) -> Text {
    let name = match input.condition_prefix.as_str() {
        "" => group.to_owned(),
        prefix => format!("{prefix}/{group}"),
    };
    let is_free = |page: &Text| earlier.iter().all(|step| !step.pages.contains(page));
    numbered(&name).map(Text::from).find(is_free).unwrap_or_default()
}

/// The step's group that would have this page, whether or not the input has it.
pub fn group_of<'p>(input: &Input, name: &'p str, earlier: &[PastStep]) -> Option<&'p str> {
    let group = name.rsplit('/').next()?.split('#').next()?;
    (page(input, group, earlier) == *name).then_some(group)
}

/// `name`, `name#2`, `name#3` and so on.
fn numbered(name: &str) -> impl Iterator<Item = String> {
    std::iter::once(name.to_owned()).chain((2_usize..).map(move |n| format!("{name}#{n}")))
}
