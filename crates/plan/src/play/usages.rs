//! What the Usages in the cluster mean for a removal, and for the XR's teardown.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::some_of;
use rollout_core::{
    common::graph::Graph,
    kube::{
        names::is_own_key,
        recognize::{Address, is_usage},
    },
};
use rollout_simulate::Cluster;
use rollout_wire::{Document, GroupKind, State, Text, Value};

use crate::plan::Plan;

const ENDS: [&str; 2] = ["of", "by"];

/// A Usage's `of` or `by`.
struct End {
    kind: GroupKind,
    /// Empty where a cluster-scoped Usage names none.
    namespace: Text,
    /// Empty for a selector, unless a real Crossplane has resolved that.
    name: Text,
    labels: Document,
}

impl End {
    fn read(usage: &Document, field: &str) -> Option<Self> {
        let end = usage.map(&["spec", field])?;
        let reference = end.map(&["resourceRef"]).filter(|it| !it.str(&["name"]).is_empty());
        let choice = reference.or(end.map(&["resourceSelector"]))?;
        Some(Self {
            kind: end.group_kind(),
            namespace: choice.text(&["namespace"]).unwrap_or(usage.meta("namespace")),
            name: choice.text(&["name"]).unwrap_or_default(),
            labels: choice.map(&["matchLabels"]).unwrap_or_default(),
        })
    }

    fn reaches(&self, namespace: &str) -> bool {
        namespace.is_empty() || self.namespace.is_empty() || self.namespace == namespace
    }

    fn selects(&self, object: &Document) -> bool {
        let has = |(key, value): &(Text, Value)| object.label(key) == value.scalar_text();
        object.group_kind() == self.kind
            && self.reaches(&object.meta("namespace"))
            && self.labels.entries().unwrap_or_default().iter().all(has)
    }
}

fn address(object: &Document) -> Address {
    (object.meta("name"), object.meta("namespace"), object.group_kind())
}

fn composed(cluster: &Cluster) -> impl Iterator<Item = (&Text, &Document)> {
    cluster.keys().filter(|key| !is_own_key(key)).filter_map(|key| Some((key, cluster.get(key)?)))
}

/// What each selector matched when it first matched anything. Crossplane takes the first by name,
/// and keeps it whatever the selector says later. But names are generated, so any may be the first.
#[derive(Default)]
pub struct Selections(BTreeMap<(Address, Text, &'static str), BTreeSet<Address>>);

impl Selections {
    pub fn resolve(&mut self, cluster: &Cluster) {
        let objects = || composed(cluster).map(|(_, object)| object).chain(&cluster.others);
        for usage in objects().filter(|object| is_usage(object)) {
            for field in ENDS {
                let Some(end) = End::read(usage, field).filter(|end| end.name.is_empty()) else {
                    continue;
                };
                let found = self.0.entry((address(usage), usage.meta("uid"), field)).or_default();
                if found.is_empty() {
                    found.extend(objects().filter(|object| end.selects(object)).map(address));
                }
            }
        }
    }

    /// The positions of the objects that the Usage's end may be.
    fn find(
        &self,
        usage: &Document,
        field: &'static str,
        objects: &BTreeMap<Address, usize>,
    ) -> Vec<usize> {
        let Some(end) = End::read(usage, field) else { return Vec::new() };
        if end.name.is_empty() {
            let selected = self.0.get(&(address(usage), usage.meta("uid"), field));
            return selected
                .into_iter()
                .flatten()
                .filter_map(|it| objects.get(it).copied())
                .collect();
        }
        let from = objects.range((end.name.clone(), Text::new(), GroupKind::default())..);
        let namesakes = from.take_while(|((name, ..), _)| *name == end.name);
        let fitting = namesakes
            .filter(|((_, namespace, kind), _)| *kind == end.kind && end.reaches(namespace));
        fitting.map(|(_, at)| *at).collect()
    }

    /// The simulator lets every deletion through, and Crossplane's webhook does not. Crossplane
    /// deletes before it applies, so a Usage counts as it was `before`, unless it goes too.
    pub fn refusals(&self, before: &State, deleted: &[Text], others: &[Document]) -> Vec<String> {
        if deleted.is_empty() {
            return Vec::new();
        }
        let (gone, staying): (Vec<_>, Vec<_>) =
            before.resources.iter().partition(|(key, _)| deleted.binary_search(key).is_ok());
        let positions = gone.iter().map(|(_, it)| address(it.body())).zip(0..).collect();
        let mut refusals = BTreeMap::new();
        for usage in staying.iter().map(|(_, it)| it.body()).chain(others).filter(|it| is_usage(it))
        {
            let is_named = End::read(usage, "of").is_some_and(|of| !of.name.is_empty());
            let verb = if is_named { "protects" } else { "has a selector that may protect" };
            for at in self.find(usage, "of", &positions) {
                let sentence = format!(
                    "The Usage {} {verb} {}. Crossplane fails to delete that, and applies nothing \
                     while it fails.",
                    usage.meta("name"),
                    gone[at].0
                );
                refusals.insert(at, sentence);
            }
        }
        refusals.into_values().collect()
    }

    /// A resource can be deleted once all that use it are gone.
    pub fn plan_teardown(&self, plan: &mut Plan, cluster: &Cluster) {
        let (usages, resources): (Vec<_>, Vec<_>) =
            composed(cluster).partition(|(_, object)| is_usage(object));
        let positions = resources.iter().map(|(_, object)| address(object)).zip(0..).collect();
        let mut used_by = Graph::new(resources.len());
        for (_, usage) in usages {
            let [of, by] = ENDS.map(|field| self.find(usage, field, &positions).first().copied());
            if let Some((of, by)) = of.zip(by) {
                used_by.add(of, by);
            }
        }
        let order = used_by.postorder().unwrap_or_else(|cycle| {
            let keys = some_of(cycle.iter().map(|at| resources[*at].0), 6);
            let warning = format!("Usages join {keys} in a cycle, so none of them can be deleted");
            plan.warnings.insert(warning);
            Vec::new()
        });
        let (mut stage_of, stages) = (vec![0; resources.len()], &mut plan.teardown);
        for at in order {
            stage_of[at] = used_by.successors(at).map(|user| stage_of[user] + 1).max().unwrap_or(0);
            stages.resize_with(stages.len().max(stage_of[at] + 1), BTreeSet::new);
            stages[stage_of[at]].insert(resources[at].0.to_string());
        }
    }
}
