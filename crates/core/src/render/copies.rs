//! Takes out of each body the labels and annotations of ours that it has copied from the XR.
//!
//! On a composed resource they lift its protection, choose its templates and pass for our own
//! records, so an XR's author must have no way to put them there. Crossplane doesn't say who wrote
//! a field. A mark counts as a copy if the XR has it with the same value, unless this input writes
//! it out, or an earlier step of ours has let it stand.

use std::{collections::BTreeMap, sync::Arc};

use memchr::memmem;
use rollout_base::{fault::Fault, limits};
use rollout_expr::Interpolated;
use rollout_wire::{Document, Resource, Text, Value};

use super::{Composed, Roster, templates::MERGE};
use crate::{
    call::Call,
    kube::{names, recognize::says},
};

const MAPS: [&str; 2] = ["annotations", "labels"];
/// These let a resource go, so they count as copies wherever the XR's spec has them.
const CONTROLS: [&str; 2] = [names::ALLOW_DELETION, names::REMOVE_NOW];

/// The XR's labels and annotations under our prefix.
pub struct XrMarks(Vec<(Text, Text)>);

impl XrMarks {
    pub fn of(xr: &Document) -> Self {
        let entries = |map| xr.map(&["metadata", map]).unwrap_or_default().entries();
        let maps = MAPS
            .into_iter()
            .filter(|map| xr.may_have_key_prefix(&["metadata", map], names::PREFIX));
        let marks: Vec<(Text, Text)> = maps
            .flat_map(|map| entries(map).unwrap_or_default().to_vec())
            .filter(|(name, _)| name.starts_with(names::PREFIX))
            .filter_map(|(name, value)| Some((name, value.scalar_text()?)))
            .collect();
        let spec = xr.map(&["spec"]).unwrap_or_default().to_wire();
        let supplied =
            CONTROLS.into_iter().filter(|it| memmem::find(&spec, it.as_bytes()).is_some());
        Self(marks).with_controls(supplied)
    }

    fn with_controls(&self, controls: impl Iterator<Item = &'static str>) -> Self {
        let controls = controls.map(|name| (Text::from_static(name), Text::from_static("true")));
        let mut marks: Vec<(Text, Text)> = self.0.iter().cloned().chain(controls).collect();
        marks.sort();
        Self(marks)
    }

    fn has(&self, name: &Text, value: &Value) -> bool {
        let is_same = |value| self.0.binary_search(&(name.clone(), value)).is_ok();
        name.starts_with(names::PREFIX) && value.scalar_text().is_some_and(is_same)
    }

    /// What a later step of ours must be told, so that it takes no mark of ours for a copy.
    pub fn vouched_for(call: &Call, sent: &[(Text, Resource)]) -> Vec<Text> {
        if !call.is_native() {
            return call.handover.marks.clone();
        }
        let (marks, mut shared) = (Self::of(&call.xr), Vec::new());
        for (key, resource) in sent.iter().filter(|_| !marks.0.is_empty()) {
            let note = &mut |path: Path| {
                shared.push(told(key, path));
                false
            };
            Sieve { marks: &marks, is_copy: note, path: Vec::new() }.map(resource.body(), None);
        }
        shared
    }

    /// The body as it was while it had its copies, which the live object still shows.
    pub fn restored(&self, body: &Document, live: &Document) -> Option<Document> {
        let mut restored = None;
        for (map, (name, _)) in
            MAPS.into_iter().flat_map(|map| self.0.iter().map(move |it| (map, it)))
        {
            let path = ["metadata", map, name];
            if let (None, Some(value)) = (body.at(&path), live.at(&path)) {
                restored.get_or_insert_with(|| body.clone()).set(&path, value).ok()?;
            }
        }
        restored
    }
}

/// The keys that lead to a mark. `None` is an item of a list.
type Path<'p> = &'p [Option<&'p str>];

fn told(key: &str, path: Path) -> Text {
    let steps: Vec<&str> = path.iter().map(|step| step.unwrap_or("*")).collect();
    format!("{key} {}", steps.join(" ")).into()
}

pub fn remove(call: &Call, roster: &mut Roster) -> Result<(), Fault> {
    if !call.is_native() {
        return Ok(());
    }
    let of_xr = XrMarks::of(&call.xr);
    let entries: BTreeMap<&Text, &Interpolated> =
        call.input.resources.iter().map(|entry| (&entry.name, &entry.body)).collect();
    for resource in &mut roster.resources {
        let Some(body) = resource.wanted_body().cloned() else { continue };
        // In the input's own bodies, a control may also come from a look-up.
        let is_own = resource.origin.is_some();
        let marks =
            of_xr.with_controls(CONTROLS.into_iter().filter(|it| is_own && says(&body, it)));
        if marks.0.is_empty() {
            continue;
        }
        call.budget.spend(10 + body.wire_len() / 16)?;
        let group =
            resource.origin.as_ref().and_then(|it| it.group).map(|id| &call.input.groups[id]);
        let written = match group.and_then(|group| group.replicated()) {
            Some(replicated) => Some(&replicated.template),
            None => entries.get(&resource.key).copied().filter(|_| resource.origin.is_some()),
        };
        let is_copy = &mut |path: Path| match (path, written) {
            ([Some("metadata"), _, Some(names::GROUP)], _) if group.is_some() => false,
            ([Some("metadata"), _, Some(names::CONFINED)], Some(_)) => false,
            ([Some("metadata"), _, Some(names::INDEX)], _)
                if group.is_some_and(|group| group.for_each().is_none()) =>
            {
                false
            }
            (_, Some(written)) => !written.writes(path, &call.evaluator),
            (_, None) => !is_meant_by_earlier_step(call, resource, &body, path),
        };
        let mut sieve = Sieve { marks: &marks, is_copy, path: Vec::new() };
        if let Some((mut sifted, wanted)) =
            sieve.map(&body, resource.live).zip(resource.wanted.as_mut())
        {
            call.bound_memory(&mut sifted);
            *wanted.body_mut() = sifted;
        }
    }
    Ok(())
}

/// A wave or a template may be the XR's by chance, and losing it would do harm too.
fn is_meant_by_earlier_step(call: &Call, resource: &Composed, body: &Document, path: Path) -> bool {
    if call.handover.marks.binary_search(&told(&resource.key, path)).is_ok() {
        return true;
    }
    let [Some("metadata"), Some("annotations"), Some(name)] = path else { return false };
    let differs = |name: &str| body.annotation(name) != call.xr.annotation(name);
    // A step that had copied a nested XR's annotations would have its revision too.
    let has_not_copied = call.xr.annotation(names::REVISION).is_some() && differs(names::REVISION);
    let names_own_template = || {
        let annotations = body.map(&["metadata", "annotations"]).unwrap_or_default();
        annotations.entries().unwrap_or_default().iter().any(|(name, _)| {
            name.starts_with(names::TEMPLATE_PREFIX) && name.ends_with(".name") && differs(name)
        })
    };
    let is_choice = name.starts_with(names::TEMPLATE_PREFIX) && *name != names::PINS;
    has_not_copied && (is_choice || *name == names::WAVE) || *name == MERGE && names_own_template()
}

/// A walk over a whole body, since a pod template or a wrapped manifest can hold copies too.
struct Sieve<'s> {
    marks: &'s XrMarks,
    is_copy: &'s mut dyn FnMut(Path) -> bool,
    path: Vec<Option<Text>>,
}

impl Sieve<'_> {
    /// Each of these gives `None` if nothing changes.
    fn map(&mut self, map: &Document, live: Option<&Document>) -> Option<Document> {
        memmem::find(&map.to_wire(), names::PREFIX.as_bytes())?;
        let (mut entries, mut is_changed) = (Vec::new(), false);
        for (key, value) in map.entries().ok()?.iter() {
            let live = || live?.get(key);
            self.path.push(Some(key.clone()));
            let sifted = if self.marks.has(key, value) && self.is_copy_here(key) {
                // Taking an earlier copy out of a spec would restart pods, or be refused.
                Some(live().filter(|_| !self.is_in_metadata()))
            } else {
                self.value(value, &live).map(|it| Some(it).filter(|it| !self.is_emptied(it)))
            };
            self.path.pop();
            is_changed |= sifted.is_some();
            entries
                .extend(sifted.unwrap_or_else(|| Some(value.clone())).map(|it| (key.clone(), it)));
        }
        is_changed.then(|| entries.into_iter().collect())
    }

    fn value(&mut self, value: &Value, live: &dyn Fn() -> Option<Value>) -> Option<Value> {
        match value {
            _ if self.path.len() >= limits::NESTING => None,
            Value::Map(map) => {
                self.map(map, live().as_ref().and_then(Value::as_map)).map(Value::from)
            }
            Value::List(list) => {
                let live = match live() {
                    Some(Value::List(live)) => live.items().unwrap_or_default(),
                    _ => Arc::default(),
                };
                let (mut items, mut is_changed) = (list.items().ok()?.to_vec(), false);
                self.path.push(None);
                for (at, item) in items.iter_mut().enumerate() {
                    if let Some(sifted) = self.value(item, &|| live.get(at).cloned()) {
                        (*item, is_changed) = (sifted, true);
                    }
                }
                self.path.pop();
                is_changed.then(|| items.into())
            }
            _ => None,
        }
    }

    fn is_in_metadata(&self) -> bool {
        self.path.first().is_some_and(|first| first.as_deref() == Some("metadata"))
    }

    /// Labels or annotations that were nothing but copies leave no trace in the revision.
    fn is_emptied(&self, sifted: &Value) -> bool {
        let is_of_marks = matches!(self.path.last(), Some(Some(key)) if MAPS.contains(&&**key));
        is_of_marks && sifted.as_map().is_some_and(Document::is_empty)
    }

    fn is_copy_here(&mut self, name: &str) -> bool {
        // In a spec these two may be a selector, which would match more without them.
        let may_select = !self.is_in_metadata() && [names::GROUP, names::INDEX].contains(&name);
        let path: Vec<Option<&str>> = self.path.iter().map(Option::as_deref).collect();
        !may_select && (self.is_copy)(&path)
    }
}
