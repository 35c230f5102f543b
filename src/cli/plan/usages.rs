//! What the Usages in the cluster mean for a removal, and for the XR's teardown.

use std::collections::{BTreeMap, BTreeSet};

use super::rollout::{Action, Change, Rollout};
use crate::{
    common::graph::Graph,
    input::Usages,
    simulate::Cluster,
    wire::{Document, GroupKind, Text, Value},
};

/// A Usage's `of` or `by`.
struct End {
    kind: GroupKind,
    /// Empty where a cluster-scoped Usage names none.
    namespace: Text,
    /// Empty until Crossplane has resolved the selector, which the simulator does not.
    name: Text,
    selector: Document,
}

impl End {
    fn read(usage: &Document, field: &str) -> Option<Self> {
        let end = usage.map(&["spec", field])?;
        let reference = end.map(&["resourceRef"]).filter(|it| !it.str(&["name"]).is_empty());
        let source = reference.clone().or(end.map(&["resourceSelector"]))?;
        Some(Self {
            kind: end.group_kind(),
            namespace: source.text(&["namespace"]).unwrap_or(usage.meta("namespace")),
            name: reference.and_then(|it| it.text(&["name"])).unwrap_or_default(),
            selector: source,
        })
    }

    fn is_in_reach(&self, object: &Document) -> bool {
        let namespace = object.str(&["metadata", "namespace"]);
        namespace.is_empty() || self.namespace.is_empty() || self.namespace == namespace
    }

    fn selects(&self, object: &Document) -> bool {
        let labels = self.selector.map(&["matchLabels"]).unwrap_or_default();
        let has = |(key, value): &(Text, Value)| object.label(key) == value.scalar_text();
        labels.entries().unwrap_or_default().iter().all(has)
    }
}

/// Positions in a list of objects, by kind and name.
struct Index<'a>(BTreeMap<(GroupKind, Text), Vec<(usize, &'a Document)>>);

impl<'a> Index<'a> {
    fn new(objects: impl Iterator<Item = &'a Document>) -> Self {
        let mut index = BTreeMap::<_, Vec<_>>::new();
        for (at, object) in objects.enumerate() {
            index.entry((object.group_kind(), object.meta("name"))).or_default().push((at, object));
        }
        Self(index)
    }

    /// Those that the end may stand for, in the order in which Crossplane would try them.
    fn candidates<'s>(&'s self, end: &'s End) -> impl Iterator<Item = usize> + 's {
        let from = self.0.range((end.kind.clone(), end.name.clone())..);
        let alike = from.take_while(|((kind, name), _)| {
            *kind == end.kind && (end.name.is_empty() || *name == end.name)
        });
        let objects = alike.flat_map(|(_, objects)| objects);
        objects.filter(|(_, it)| end.is_in_reach(it) && end.selects(it)).map(|(at, _)| *at)
    }
}

fn is_usage(object: &Document) -> bool {
    Usages::is_usage(&object.group_kind())
}

/// The simulator lets every deletion through, and Crossplane's webhook does not.
pub fn refused_removals(rollout: &Rollout, cluster: &Cluster) -> Vec<String> {
    let is_gone = |it: &&Change| it.action == Action::Remove && cluster.get(&it.key).is_none();
    let removals: Vec<&Change> = rollout.changes.iter().filter(is_gone).collect();
    let removed = Index::new(removals.iter().map(|change| &change.object));
    let objects = cluster.keys().filter_map(|key| cluster.get(key)).chain(&cluster.others);
    let mut refusals = BTreeMap::new();
    for usage in objects.filter(|object| is_usage(object)) {
        let Some(of) = End::read(usage, "of") else { continue };
        let verb = if of.name.is_empty() { "has a selector that may protect" } else { "protects" };
        for at in removed.candidates(&of) {
            refusals.insert(at, (usage.meta("name"), verb));
        }
    }
    let sentence = |(at, (usage, verb)): (usize, (Text, &str))| {
        format!(
            "The Usage {usage} {verb} {}. Crossplane fails to delete that, and applies nothing \
             while it fails.",
            removals[at].key
        )
    };
    refusals.into_iter().map(sentence).collect()
}

/// A resource can be deleted once all that use it are gone.
pub fn teardown(cluster: &Cluster) -> Vec<BTreeSet<String>> {
    let objects = cluster.keys().filter_map(|key| Some((key, cluster.get(key)?)));
    let (usages, resources): (Vec<_>, Vec<_>) = objects.partition(|(_, object)| is_usage(object));
    let index = Index::new(resources.iter().map(|(_, object)| *object));
    let mut used_by = Graph::new(resources.len());
    for (_, usage) in usages {
        let end = |field| index.candidates(&End::read(usage, field)?).next();
        if let Some((of, by)) = end("of").zip(end("by")) {
            used_by.add(of, by);
        }
    }
    let (mut stage_of, mut stages) = (vec![0; resources.len()], Vec::<BTreeSet<String>>::new());
    // Usages in a cycle let nothing be deleted, and the pipeline has warned of that.
    for at in used_by.postorder().unwrap_or_default() {
        stage_of[at] = used_by.successors(at).map(|user| stage_of[user] + 1).max().unwrap_or(0);
        stages.resize_with(stages.len().max(stage_of[at] + 1), BTreeSet::new);
        stages[stage_of[at]].insert(resources[at].0.to_string());
    }
    stages
}
