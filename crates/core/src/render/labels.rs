//! Layers and normalizes GCP's labels and AWS's and Azure's tags, wherever each kind keeps them.

mod aws_kinds;
mod discover;
mod instance_metadata;
mod kind;
mod layer;
mod layers;
mod neighbours;
mod profile;
mod rewrite;
mod skipped;
pub mod syntax;
pub mod table;
mod tag_list;
mod writer;

use std::{collections::BTreeMap, rc::Rc};

use rollout_base::fault::Fault;
use rollout_wire::{Document, Text};

use self::{
    kind::{FOR_PROVIDER, Kind, LabelMap, Maps},
    layers::{Layers, Reach},
    neighbours::Neighbours,
    profile::Profile,
    skipped::Skipped,
    writer::Writer,
};
use crate::{
    call::Call,
    common::id::ResourceId,
    input::{Cloud, LabelRules, Labels},
    kube::names,
    render::{Body, Composed, Roster},
};

pub fn run(call: &mut Call, roster: &mut Roster) -> Result<(), Fault> {
    if call.input.labels.is_none() && call.input.rollout_kinds.is_empty() {
        return Ok(());
    }
    let defaults = Labels::default();
    let settings = call.input.labels.as_ref().unwrap_or(&defaults);
    let excepted = roster.select(&settings.except, call.budget)?;
    let mut extra_maps = named_in_paths(call, roster, settings, &excepted)?;
    let mut labeller = Labeller {
        settings,
        layers: Layers::new(settings, call),
        discover: settings.discover.get(&call.evaluator),
        reads_live_state: settings.reads_live_state(),
        neighbours: Neighbours::of(roster),
        kinds: BTreeMap::new(),
        skipped: Skipped::default(),
    };
    for (at, resource) in (0..).map(ResourceId).zip(&mut roster.resources) {
        let is_covered = call.input.labels.is_some() && excepted.binary_search(&at).is_err();
        let mut maps = extra_maps.remove(&at).unwrap_or_default();
        let reach = match (resource.rollout_kind(), is_covered) {
            (None, false) => continue,
            (None, true) => Reach::AsConfigured,
            (Some(entry), _) => {
                let gcp_labels =
                    |path| LabelMap { rules: Some(LabelRules::Gcp), ..LabelMap::own(path) };
                maps.extend(entry.labels_path.parse().ok().map(gcp_labels));
                if is_covered && settings.enables(Cloud::Gcp) {
                    Reach::WithOwnership
                } else {
                    Reach::OnlyOwnership
                }
            }
        };
        if let Err(fault) = labeller.resource(call, resource, &maps, reach) {
            resource.refuse(fault, call.budget)?;
        }
    }
    call.warnings.extend(labeller.skipped.warnings());
    Ok(())
}

/// The maps that `labels.paths` gives each resource.
fn named_in_paths(
    call: &Call,
    roster: &mut Roster,
    settings: &Labels,
    excepted: &[ResourceId],
) -> Result<BTreeMap<ResourceId, Vec<LabelMap>>, Fault> {
    let mut maps: BTreeMap<ResourceId, Vec<LabelMap>> = BTreeMap::new();
    for custom in &settings.paths {
        let map = custom.ensure.get(&call.evaluator).and_then(|ensure| {
            let immutable = custom.immutable.get(&call.evaluator)?;
            Ok(LabelMap {
                immutable,
                ensure,
                rules: custom.rules,
                ..LabelMap::own(custom.path.clone())
            })
        });
        for at in roster.select(&custom.select, call.budget)? {
            call.budget.spend(10 * custom.path.segments().len())?;
            match &map {
                _ if excepted.binary_search(&at).is_ok() || !roster[at].is_wanted() => {}
                Ok(map) => maps.entry(at).or_default().push(map.clone()),
                Err(fault) => roster.resources[at].fail(fault.clone(), false, call.budget)?,
            }
        }
    }
    Ok(maps)
}

struct Labeller<'a> {
    settings: &'a Labels,
    /// Or the expression that failed, which only matters to a resource whose turn has come.
    layers: Result<Layers, Fault>,
    discover: Result<bool, Fault>,
    reads_live_state: bool,
    neighbours: Neighbours,
    /// By `apiVersion` and `kind`.
    kinds: BTreeMap<(Text, Text), Rc<Kind>>,
    skipped: Skipped,
}

impl Labeller<'_> {
    fn kind(&mut self, call: &mut Call, body: &Document) -> Result<Rc<Kind>, Fault> {
        let type_meta = body.type_meta();
        if let Some(known) = self.kinds.get(&type_meta) {
            return Ok(Rc::clone(known));
        }
        let kind = Rc::new(Kind::of(body, self.settings, &self.discover, call)?);
        self.kinds.insert(type_meta, Rc::clone(&kind));
        Ok(kind)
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
        let has_path = extra.iter().any(|map| !map.is_object_labels());
        let is_read_only = resource.wanted_body().is_some_and(|body| is_read_only(&kind, body));
        if !is_read_only {
            self.skipped.check_kind(&key, &kind, has_path, call.budget)?;
        }
        let Some(body) = resource.whole_body() else { return Ok(()) };
        let known = match &kind.maps {
            Maps::Known(known) => &known[..],
            Maps::Unlisted | Maps::Undiscoverable => &[],
            Maps::Undecided(fault) => return resource.fail(fault.clone(), false, call.budget),
            Maps::NoSchema if live.is_none() || is_read_only => &[],
            // Sending it now would strip the labels that it was given before.
            Maps::NoSchema | Maps::Unfetched => {
                resource.body = Body::Unfetched;
                return Ok(());
            }
        };
        if known.is_empty() && extra.is_empty() {
            return Ok(());
        }
        let layers = match &mut self.layers {
            Ok(layers) => layers,
            Err(fault) => return resource.fail(fault.clone(), false, call.budget),
        };
        let all = || extra.iter().chain(known);
        call.budget.spend(all().count().pow(2))?;

        let is_left_to_group_tag = kind.is(Cloud::Aws, "autoscaling", "AutoscalingGroup") && {
            call.budget.spend(10 * self.neighbours.group_tags.len())?;
            aws_kinds::is_left_to(&self.neighbours.group_tags, body, live)
        };

        for (position, map) in all().enumerate() {
            // A path that is named twice is handled once, as strictly as either asks.
            let same = || all().filter(|other| other.path == map.path);
            if all().take(position).any(|earlier| earlier.path == map.path) {
                continue;
            }
            let map = same().find(|it| it.rules.is_some()).unwrap_or(map);
            let gets_layers =
                (layers.children || !map.is_child) && (!is_read_only || map.is_in_metadata());
            let reach = if gets_layers { reach } else { Reach::Nothing };
            let is_immutable = same().any(|it| it.immutable)
                || position < extra.len() && profile::is_listed_as_immutable(&kind, map);
            // An object of another kind under the same key is replaced in any case.
            let live = live.filter(|live| is_immutable && live.group_kind() == body.group_kind());
            let may_fill = gets_layers && !aws_kinds::is_excluded(&kind, map, body);
            let may_create_blocks = kind.may_create_blocks(map, body);

            let by_template = self.neighbours.has_exposing_template;
            let exposure =
                instance_metadata::exposure(&kind, map, body, by_template, layers.children);
            let items = instance_metadata::by_item(&kind, map, body);
            let whole = items.is_none().then_some((&map.path, exposure));
            for (path, exposure) in items.iter().flatten().map(|it| (&it.0, it.1)).chain(whole) {
                let stack =
                    layers.stack(Profile::of(&kind, map, exposure), reach, &key, call.budget);
                if is_left_to_group_tag && stack.profile.list.is_some() {
                    if may_fill && stack.adds_labels() {
                        self.skipped.left_to_group_tag(&key, call.budget)?;
                    }
                    continue;
                }
                let ensure = same().any(|it| it.ensure);
                let writer = Writer { stack, keeps_live: live.is_some(), may_fill, ensure, call };
                let creatable_depth = match (map.is_child, may_create_blocks) {
                    (true, _) => 0,
                    (false, false) => FOR_PROVIDER.len(),
                    (false, true) => usize::MAX,
                };
                let is_reached =
                    writer.write_all(path, creatable_depth, body, live).map_err(|message| {
                        // Only a template from the cluster leaves a pin.
                        let has_fetched_template = body.annotation(names::PINS).is_some();
                        Fault::resource(&key, format!("{path}: {message}")).live_if(
                            self.reads_live_state || has_fetched_template || live.is_some(),
                        )
                    })?;
                // A child or a wildcard stands for what there is, which may be nothing.
                let is_expected = || !map.is_child && path.keys().is_some();
                if !is_reached && !may_create_blocks && is_expected() && writer.stack.adds_labels()
                {
                    self.skipped.missing_parent(&key, path, call.budget)?;
                }
            }
        }
        call.bound_memory(body);
        Ok(())
    }
}

/// Whether the resource's provider may neither create nor update it. An empty list of policies only
/// pauses it, and a pause should change nothing else.
fn is_read_only(kind: &Kind, body: &Document) -> bool {
    let policies = body.list(&["spec", "managementPolicies"]).items().unwrap_or_default();
    !policies.is_empty()
        && !policies.iter().any(|it| matches!(it.as_str(), Some("*" | "Create" | "Update")))
        && (kind.cloud.is_some() || body.map(&["spec", "forProvider"]).is_some())
}
