//! Merges templates, from the input and from the cluster, under the resources that use them.

mod choice;
mod former;
mod library;
mod merge;
mod pins;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use rollout_base::fault::Fault;
use rollout_wire::{Document, GroupKind, Text, Value};

pub use self::choice::MERGE;
use self::{
    choice::Choice,
    library::{Cause, Library, Stack, Unusable},
    merge::Merger,
};
use crate::{
    call::Call,
    input::{Setting, Strategies, Templates},
    kube::names,
    render::{Body, Composed, Roster},
};

const PINS: [&str; 3] = ["metadata", "annotations", names::PINS];

/// Returns each resource's templates, for the XR's status.
pub fn run(call: &mut Call, roster: &mut Roster) -> Result<Vec<(Text, Value)>, Fault> {
    let Some(settings) = &call.input.templates else { return Ok(Vec::new()) };
    let mut entries_of = vec![Vec::new(); roster.resources.len()];
    for (position, apply) in settings.apply.iter().enumerate() {
        for at in roster.select(&apply.select, call.budget)? {
            entries_of[at].push(position);
        }
    }
    let mut layering = Layering {
        settings,
        by_entry: settings
            .apply
            .iter()
            .map(|apply| choice::of_entry(apply, call))
            .collect::<Result<_, _>>()?,
        library: Library::new(settings),
        stacks: BTreeMap::new(),
        missing: Vec::new(),
    };
    let mut status = Vec::new();
    for (resource, entries) in roster.resources.iter_mut().zip(entries_of) {
        match layering.apply(call, resource, entries) {
            Ok(used) => status.extend(used.map(|used| (resource.key.clone(), used))),
            Err(fault) => resource.refuse(fault, call.budget)?,
        }
        let (key, live) = (resource.key.clone(), resource.live);
        if let Some(Err(error)) = resource.whole_body().map(|it| former::keep(call, &key, live, it))
        {
            resource.refuse(resource.fault(error), call.budget)?;
        }
    }
    if !layering.missing.is_empty() {
        // A Fatal result would keep the pipeline from ever applying a template of its own.
        let composed = composed_templates(roster, settings);
        for (key, _) in layering.missing.iter().filter(|(_, name)| composed.contains(name)) {
            if let Some(Body::Failed { fault, .. }) =
                roster.find(key).map(|id| &mut roster.resources[id].body)
            {
                fault.is_from_live_state = true;
            }
        }
    }
    Ok(status)
}

/// The names of the objects that the pipeline composes, and that could be templates.
fn composed_templates(roster: &Roster, settings: &Templates) -> BTreeSet<Text> {
    let source = &settings.source;
    let kind = GroupKind::new(&source.api_version.as_str().into(), source.kind.as_str().into());
    let bodies = roster.resources.iter().filter_map(Composed::wanted_body);
    bodies.filter(|body| body.group_kind() == kind).map(|body| body.meta("name")).collect()
}

/// A resource's `apply` entries, its own choices, and its live and former pins.
type StackKey = (Vec<usize>, Vec<Choice>, Vec<Text>);

struct Layering<'a> {
    settings: &'a Templates,
    /// What each `apply` entry chooses, or the expression of it that failed.
    by_entry: Vec<Result<Vec<Choice>, Fault>>,
    library: Library<'a>,
    /// Most resources share their templates and pins with many others.
    stacks: BTreeMap<StackKey, Rc<Result<Stack, Unusable>>>,
    /// Each resource that lacks an enforced template, and that template's name.
    missing: Vec<(Text, Text)>,
}

impl Layering<'_> {
    fn apply(
        &mut self,
        call: &mut Call,
        resource: &mut Composed,
        entries: Vec<usize>,
    ) -> Result<Option<Value>, Fault> {
        let (key, live) = (resource.key.clone(), resource.live);
        let fault = |message: String| Fault::resource(&key, message);
        let Some(body) = resource.whole_body() else { return Ok(None) };
        let own =
            choice::of_annotations(body, Strategies::default(), call.budget).map_err(fault)?;
        call.budget.spend(
            entries.iter().map(|at| self.by_entry[*at].as_ref().map_or(1, Vec::len)).sum(),
        )?;
        if entries.is_empty() && own.is_empty() {
            return Ok(None);
        }
        if let Some(failed) = entries.iter().find_map(|at| self.by_entry[*at].as_ref().err()) {
            return resource.fail(failed.clone(), false, call.budget).map(|()| None);
        }
        let is_inline = |choice: &Choice| self.settings.inline.contains_key(&choice.name);
        let mut chosen = entries.iter().filter_map(|at| self.by_entry[*at].as_ref().ok()).flatten();
        let needs_pins = !chosen.all(is_inline) || !own.iter().all(is_inline);
        let pins = |live: &Document| [live.annotation(names::PINS), former::read(call, &key, live)];
        let live_pins = live.filter(|_| needs_pins).into_iter().flat_map(pins).flatten().collect();
        let mut names = entries.iter().flat_map(|at| &self.settings.apply[*at].names);
        let is_chosen_live = names.any(Setting::reads_live_state);
        let stack_key = (entries, own, live_pins);
        let stack = if let Some(stack) = self.stacks.get(&stack_key) {
            Rc::clone(stack)
        } else {
            let (entries, own, pins) = &stack_key;
            let chosen = entries.iter().filter_map(|at| self.by_entry[*at].as_ref().ok()).flatten();
            let choices: Vec<&Choice> = chosen.chain(own).collect();
            let stack = Rc::new(self.library.stack(&choices, pins, call));
            self.stacks.insert(stack_key, Rc::clone(&stack));
            stack
        };
        let merged = match &*stack {
            Err(Unusable { message, cause }) => {
                let fault = fault(message.clone())
                    .live_if(is_chosen_live || matches!(cause, Cause::LiveState));
                let Cause::Enforced(name) = cause else { return Err(fault) };
                self.missing.push((key, name.clone()));
                return resource.fail(fault, false, call.budget).map(|()| None);
            }
            Ok(Stack::Empty) => {
                return body.remove(&PINS).map(|()| None).map_err(|error| fault(error.to_string()));
            }
            Ok(Stack::Unfetched) => {
                resource.body = Body::Unfetched;
                return Ok(None);
            }
            Ok(Stack::Merged(merged)) => merged,
        };
        if merged.pins_a_body && body.group_kind().is("", "Secret") {
            return Err(fault(
                "a template can't be pinned on a Secret, because annotations are not secret; use \
                 updateStrategy: always"
                    .to_owned(),
            ));
        }
        call.budget.emit(merged.bytes)?;
        *body = Merger::new(&self.settings.lists, call.budget)
            .maps(&merged.base, body)
            .map_err(|error| fault(error.to_string()).live_if(needs_pins || is_chosen_live))?;

        match &merged.pins {
            Some(pins) => body.set(&PINS, pins),
            None => body.remove(&PINS).map_err(Into::into),
        }
        .map_err(|error| fault(error.to_string()))?;
        call.bound_memory(body);
        Ok(Some(merged.status.clone()))
    }
}
