//! One Usage, and the objects at its ends.

use std::collections::BTreeMap;

use super::Pair;
use crate::{
    input::Usages,
    render::Roster,
    wire::{Document, GroupKind, Text, Value},
};

#[derive(Clone)]
pub struct End {
    api_version: Text,
    pub kind: GroupKind,
    /// Empty for a cluster-scoped object.
    pub namespace: Text,
    pub name: Text,
}

impl End {
    pub fn of_object(object: &Document) -> Self {
        let (api_version, kind) = object.type_meta();
        let [namespace, name] =
            object.map(&["metadata"]).unwrap_or_default().pick(["namespace", "name"]).map(text);
        Self { kind: GroupKind::new(&api_version, kind), api_version, namespace, name }
    }

    /// The end that a Usage's `spec.by` or `spec.of` refers to.
    fn of_reference(usage: &Document, field: &str) -> Option<Self> {
        let reference = usage.map(&["spec", field])?;
        let (api_version, kind) = reference.type_meta();
        let [namespace, name] =
            reference.map(&["resourceRef"])?.pick(["namespace", "name"]).map(text);
        let namespace = if namespace.is_empty() { usage.meta("namespace") } else { namespace };
        Some(Self { kind: GroupKind::new(&api_version, kind), api_version, namespace, name })
    }

    pub fn is_usage(&self) -> bool {
        Usages::is_usage(&self.kind)
    }

    /// The `apiVersion` and `kind` of a Usage of this object.
    pub fn usage_type(&self, settings: Usages) -> (&'static str, &'static str) {
        const V2: &str = "protection.crossplane.io/v1beta1";
        match (settings.legacy, self.namespace.is_empty()) {
            (true, _) => ("apiextensions.crossplane.io/v1beta1", "Usage"),
            (false, true) => (V2, "ClusterUsage"),
            (false, false) => (V2, "Usage"),
        }
    }

    pub fn size(&self) -> usize {
        self.api_version.len() + self.kind.kind.len() + self.namespace.len() + self.name.len()
    }

    /// A reference doesn't tell a cluster-scoped object from one in the Usage's namespace.
    fn is(&self, referred: &Self) -> bool {
        (&self.kind, &self.name) == (&referred.kind, &referred.name)
            && (self.namespace.is_empty() || self.namespace == referred.namespace)
    }

    fn reference(&self, usage_namespace: &str) -> Value {
        let is_elsewhere = !self.namespace.is_empty() && self.namespace != usage_namespace;
        let reference = [
            ("name", Some((&self.name).into())),
            ("namespace", is_elsewhere.then(|| (&self.namespace).into())),
        ];
        Document::of([
            ("apiVersion", (&self.api_version).into()),
            ("kind", (&self.kind.kind).into()),
            ("resourceRef", Document::of_present(reference).into()),
        ])
        .into()
    }
}

/// Finds the objects that Usages refer to, in a list.
pub struct Ends(BTreeMap<(Text, Text, GroupKind), usize>);

impl Ends {
    pub fn new<'d>(objects: impl Iterator<Item = Option<&'d Document>>) -> Self {
        let ends =
            objects.enumerate().filter_map(|(at, object)| Some((End::of_object(object?), at)));
        Self(ends.map(|(end, at)| ((end.name, end.namespace, end.kind), at)).collect())
    }

    /// The position of the object that is the Usage's `of` or `by`.
    pub fn find(&self, usage: &Document, field: &str) -> Option<usize> {
        let End { name, namespace, kind, .. } = End::of_reference(usage, field)?;
        let in_namespace =
            |namespace| self.0.get(&(name.clone(), namespace, kind.clone())).copied();
        in_namespace(namespace).or_else(|| in_namespace(Text::new()))
    }
}

fn text(value: Option<Value>) -> Text {
    if let Some(Value::Text(text)) = value { text } else { Text::new() }
}

pub struct Usage {
    pub pair: Pair,
    pub by: End,
    pub of: End,
    /// Empty for a cluster-scoped Usage.
    pub namespace: Text,
    api_version: &'static str,
    kind: &'static str,
}

impl Usage {
    /// Or why no Usage could work between these ends.
    pub fn new(pair: Pair, by: &End, of: &End, settings: Usages) -> Result<Self, &'static str> {
        if settings.legacy && !(by.namespace.is_empty() && of.namespace.is_empty()) {
            return Err("a v1 Usage can't refer to a namespaced resource; use usageVersion: v2");
        }
        if of.namespace.is_empty() && !by.namespace.is_empty() {
            return Err(
                "Crossplane can't protect a cluster-scoped resource for a namespaced one; mark the rule createOnly",
            );
        }
        let (api_version, kind) = of.usage_type(settings);
        // `by` can't be in another namespace than the Usage, but `of` can.
        let namespace = if by.namespace.is_empty() { &of.namespace } else { &by.namespace }.clone();
        Ok(Self { pair, by: by.clone(), of: of.clone(), namespace, api_version, kind })
    }

    /// The live Usage, if it is the one of this pair. An end that is not observed now can't deny it.
    pub fn of_live(pair: Pair, live: &Document, roster: &Roster, settings: Usages) -> Option<Self> {
        let end = |at, field| {
            let referred = End::of_reference(live, field)?;
            let resource = Some(&roster[at]).filter(|resource| resource.is_wanted())?;
            match resource.live.map(End::of_object) {
                Some(observed) => observed.is(&referred).then_some(observed),
                None => Some(referred),
            }
        };
        Self::new(pair, &end(pair.0, "by")?, &end(pair.1, "of")?, settings)
            .ok()
            .filter(|usage| usage.can_replace(live))
    }

    /// Whether this can be applied over the object. Crossplane would keep a live object's
    /// namespace, and abandon one of another kind.
    pub fn can_replace(&self, object: &Document) -> bool {
        let kind =
            GroupKind::new(&Text::from_static(self.api_version), Text::from_static(self.kind));
        object.group_kind() == kind && object.meta("namespace") == self.namespace
    }

    /// Whether the object is this Usage already.
    pub fn is(&self, object: &Document) -> bool {
        let refers = |end: &End, field| {
            End::of_reference(object, field).is_some_and(|referred| end.is(&referred))
        };
        self.can_replace(object) && refers(&self.by, "by") && refers(&self.of, "of")
    }

    pub fn body(&self, name: Text, labels: Option<&Document>, replays: bool) -> Document {
        let namespace = (!self.namespace.is_empty()).then(|| (&self.namespace).into());
        let spec = Document::of([
            ("by", self.by.reference(&self.namespace)),
            ("of", self.of.reference(&self.namespace)),
            ("reason", "dependency".into()),
            ("replayDeletion", replays.into()),
        ]);
        Document::of([
            ("apiVersion", self.api_version.into()),
            ("kind", self.kind.into()),
            (
                "metadata",
                Document::of_present([
                    ("labels", labels.cloned().map(Value::from)),
                    ("name", Some(name.into())),
                    ("namespace", namespace),
                ])
                .into(),
            ),
            ("spec", spec.into()),
        ])
    }
}
