//! Layers and normalizes GCP labels, wherever each kind keeps them.

mod discover;
mod layers;
mod normalize;
mod rewrite;
mod table;

use std::{collections::BTreeMap, rc::Rc};

use self::{
    layers::{Layers, Reach},
    rewrite::Rewrite,
};
use crate::{
    call::Call,
    common::id::ResourceId,
    fault::{Fault, text},
    input::Labels,
    render::{Body, Composed, Roster},
    wire::{Document, FieldPath, Text, Value},
};

/// Terraform-based providers add one label of their own to GCP's 64.
const MAX_LABELS: usize = 63;
const MAX_DATAPROC_LABELS: usize = 32;

/// A map of GCP labels in a resource.
#[derive(Clone, Debug)]
struct LabelMap {
    path: FieldPath,
    /// It labels something that the resource creates.
    is_child: bool,
    immutable: bool,
    ensure: bool,
}

impl LabelMap {
    fn own(path: FieldPath) -> Self {
        Self { path, is_child: false, immutable: false, ensure: false }
    }
}

/// A kind's label maps.
enum Maps {
    Known(Vec<LabelMap>),
    /// Crossplane has not answered yet.
    Unfetched,
    /// It answered without a schema, as it does for a while after a CRD is installed.
    NoSchema,
    /// Whether to ask could not be computed.
    Undecided(Fault),
}

/// What labelling needs to know of a kind.
struct KindInfo {
    maps: Maps,
    limit: usize,
    /// Some version of it wraps blocks in lists, so a missing block can't be created as a map.
    may_wrap_blocks: bool,
}

pub fn run(call: &mut Call, roster: &mut Roster) -> Result<(), Fault> {
    if call.input.labels.is_none() && call.input.rollout_kinds.is_empty() {
        return Ok(());
    }
    let defaults = Labels::default();
    let settings = call.input.labels.as_ref().unwrap_or(&defaults);
    let mut extra_maps: BTreeMap<ResourceId, Vec<LabelMap>> = BTreeMap::new();
    let excepted = roster.select(&settings.except, call.budget)?;
    for custom in &settings.paths {
        let map = custom.ensure.get(&call.evaluator).and_then(|ensure| {
            let immutable = custom.immutable.get(&call.evaluator)?;
            Ok(LabelMap { immutable, ensure, ..LabelMap::own(custom.path.clone()) })
        });
        for at in roster.select(&custom.select, call.budget)? {
            call.budget.spend(10 * custom.path.segments().len())?;
            match &map {
                _ if excepted.binary_search(&at).is_ok() || !roster[at].is_wanted() => {}
                Ok(map) => extra_maps.entry(at).or_default().push(map.clone()),
                Err(fault) => roster.resources[at].fail(fault.clone(), false, call.budget)?,
            }
        }
    }
    let mut labeller = Labeller {
        layers: Layers::new(settings, call),
        discover: settings.discover.get(&call.evaluator),
        reads_live_state: settings.reads_live_state(),
        kinds: BTreeMap::new(),
    };
    for (at, resource) in (0..).map(ResourceId).zip(&mut roster.resources) {
        let is_covered = call.input.labels.is_some() && excepted.binary_search(&at).is_err();
        let mut maps = extra_maps.remove(&at).unwrap_or_default();
        let reach = match (resource.rollout_kind(), is_covered) {
            (None, false) => continue,
            (None, true) => Reach::AsConfigured,
            (Some(entry), _) => {
                maps.extend(entry.labels_path.parse().ok().map(LabelMap::own));
                if is_covered { Reach::WithOwnership } else { Reach::OnlyOwnership }
            }
        };
        if let Err(fault) = labeller.resource(call, resource, &maps, reach) {
            resource.refuse(fault, call.budget)?;
        }
    }
    Ok(())
}

struct Labeller {
    /// Or the expression that failed, which only matters to a resource whose turn has come.
    layers: Result<Layers, Fault>,
    discover: Result<bool, Fault>,
    reads_live_state: bool,
    /// By `apiVersion` and `kind`.
    kinds: BTreeMap<(Text, Text), Rc<KindInfo>>,
}

impl Labeller {
    fn kind(&mut self, call: &mut Call, body: &Document) -> Result<Rc<KindInfo>, Fault> {
        let type_meta = body.type_meta();
        if let Some(known) = self.kinds.get(&type_meta) {
            return Ok(Rc::clone(known));
        }
        let kind = body.group_kind();
        let service = table::service(&kind.group);
        let maps = match service.map(|service| table::maps(service, &kind.kind)) {
            Some(Some(maps)) => Maps::Known(maps.to_vec()),
            Some(None) => match &self.discover {
                Ok(true) => discover::maps(call, &type_meta.0, &type_meta.1)?,
                Ok(false) => Maps::Known(Vec::new()),
                Err(fault) => Maps::Undecided(fault.clone()),
            },
            None => Maps::Known(Vec::new()),
        };
        let info = Rc::new(KindInfo {
            maps,
            limit: if service == Some("dataproc") { MAX_DATAPROC_LABELS } else { MAX_LABELS },
            may_wrap_blocks: kind.group.ends_with(".gcp.upbound.io"),
        });
        self.kinds.insert(type_meta, Rc::clone(&info));
        Ok(info)
    }

    fn resource(
        &mut self,
        call: &mut Call,
        resource: &mut Composed,
        extra: &[LabelMap],
        reach: Reach,
    ) -> Result<(), Fault> {
        // Asked even for a body that is not whole yet, so that every call has the same requirements.
        let Some(kind) = resource.wanted_body().map(|body| self.kind(call, body)).transpose()?
        else {
            return Ok(());
        };
        let (key, live) = (resource.key.clone(), resource.live);
        let Some(body) = resource.whole_body() else { return Ok(()) };
        let known = match &kind.maps {
            Maps::Known(known) => &known[..],
            Maps::Undecided(fault) => return resource.fail(fault.clone(), false, call.budget),
            Maps::NoSchema if live.is_none() => &[],
            // Sending it now would strip the labels that it was given before.
            Maps::NoSchema | Maps::Unfetched => {
                resource.body = Body::Unfetched;
                return Ok(());
            }
        };
        if known.is_empty() && extra.is_empty() {
            return Ok(());
        }
        let layers = match &self.layers {
            Ok(layers) => layers,
            Err(fault) => return resource.fail(fault.clone(), false, call.budget),
        };
        let all = || extra.iter().chain(known);
        call.budget.spend(all().count().pow(2))?;

        for (position, map) in all().enumerate() {
            // A path that is named twice is handled once, as strictly as either asks.
            let same = || all().filter(|other| other.path == map.path);
            if all().take(position).any(|earlier| earlier.path == map.path) {
                continue;
            }
            let (ensure, immutable) = (same().any(|m| m.ensure), same().any(|m| m.immutable));
            let live = live.filter(|_| immutable);
            let reach = if map.is_child && !layers.children { Reach::Nothing } else { reach };
            let mut relabel = |current: &mut Option<Value>, observed: Option<&Value>| {
                let labels = match live {
                    Some(_) => observed.and_then(Value::as_map).cloned().unwrap_or_default(),
                    None => layers.over(current.as_ref(), reach, &key, kind.limit, call)?,
                };
                call.budget.emit(labels.wire_len()).map_err(text)?;
                Ok(replace(current, labels, ensure))
            };
            let creatable_depth = match (map.is_child, kind.may_wrap_blocks) {
                (true, _) => 0,
                (false, true) => ["spec", "forProvider"].len(),
                (false, false) => usize::MAX,
            };
            let mut rewrite = Rewrite {
                path: &map.path,
                creatable_depth,
                budget: call.budget,
                leaf: &mut relabel,
            };
            rewrite.apply(body, live).map_err(|message| {
                Fault::resource(&key, format!("{}: {message}", map.path))
                    .live_if(self.reads_live_state || live.is_some())
            })?;
        }
        call.bound_memory(body);
        Ok(())
    }
}

/// Absent, `null` and `{}` count as equal. Returns whether anything changed.
fn replace(current: &mut Option<Value>, labels: Document, ensure: bool) -> bool {
    let had_labels = current.as_ref().and_then(Value::as_map).is_some_and(|map| !map.is_empty());
    let wanted = (ensure || !labels.is_empty()).then(|| labels.into());
    let changes = wanted.is_some() || had_labels;
    if changes {
        *current = wanted;
    }
    changes
}

#[cfg(test)]
mod tests;
