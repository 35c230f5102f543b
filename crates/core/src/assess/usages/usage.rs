//! One Usage, and the objects at its ends.

use std::collections::BTreeMap;

use rollout_wire::{At::Key, Document, GroupKind, Text, Value, Writer};

use super::Pair;
use crate::{input::Usages, render::Roster};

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
        Self::read(object, "metadata").0
    }

    /// An object or a reference, and whether it has the map `names`, which tells its name.
    fn read(source: &Document, names: &str) -> (Self, bool) {
        let [api_version, kind, names] = source.pick(["apiVersion", "kind", names]);
        let (api_version, names) = (text(api_version), names.as_ref().and_then(Value::as_map));
        let [namespace, name] = names.map(|it| it.pick(["namespace", "name"])).unwrap_or_default();
        let (namespace, name) = (text(namespace), text(name));
        let kind = GroupKind::new(&api_version, text(kind));
        (Self { api_version, kind, namespace, name }, names.is_some())
    }

    /// The end that a Usage's `spec.by` or `spec.of` refers to.
    fn of_reference(usage: &Document, field: &str) -> Option<Self> {
        Self::referred(&usage.at(&["spec", field])?, &usage.meta("namespace"))
    }

    fn referred(reference: &Value, usage_namespace: &Text) -> Option<Self> {
        let (mut end, is_resolved) = Self::read(reference.as_map()?, "resourceRef");
        if end.namespace.is_empty() {
            end.namespace = usage_namespace.clone();
        }
        is_resolved.then_some(end)
    }

    pub fn is_usage(&self) -> bool {
        crate::kube::recognize::is_usage_kind(&self.kind)
    }

    /// The `apiVersion` and `kind` of a Usage of this object.
    pub fn usage_type(&self, is_legacy: bool) -> (&'static str, &'static str) {
        const V2: &str = "protection.crossplane.io/v1beta1";
        match (is_legacy, self.namespace.is_empty()) {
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

    fn write_reference(&self, field: &str, usage_namespace: &str, out: &mut Writer) {
        let reference = out.position();
        out.text(Key("apiVersion"), &self.api_version);
        out.text(Key("kind"), &self.kind.kind);
        let object = out.position();
        out.text(Key("name"), &self.name);
        if !self.namespace.is_empty() && self.namespace != usage_namespace {
            out.text(Key("namespace"), &self.namespace);
        }
        out.close_map(Key("resourceRef"), object);
        out.close_map(Key(field), reference);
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

    pub fn of_roster(roster: &Roster) -> Self {
        Self::new(roster.resources.iter().map(|it| it.live.filter(|_| !it.is_own_usage)))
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
        let (api_version, kind) = of.usage_type(settings.legacy);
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
        self.has_kind_and_namespace(&End::of_object(object))
    }

    fn has_kind_and_namespace(&self, object: &End) -> bool {
        let group = self.api_version.split('/').next().unwrap_or_default();
        object.kind.is(group, self.kind) && object.namespace == self.namespace
    }

    /// The object's name, if it is this Usage already.
    pub fn name_if_same(&self, object: &Document) -> Option<Text> {
        let own = Some(End::of_object(object)).filter(|it| self.has_kind_and_namespace(it))?;
        let [by, of] = object.map(&["spec"])?.pick(["by", "of"]);
        let is_same = self.by.is(&End::referred(&by?, &own.namespace)?)
            && self.of.is(&End::referred(&of?, &own.namespace)?);
        is_same.then_some(own.name)
    }

    pub fn body(&self, name: &str, labels: Option<&Value>, replays: bool) -> Document {
        let mut out = Writer::default();
        out.text(Key("apiVersion"), self.api_version);
        out.text(Key("kind"), self.kind);

        let metadata = out.position();
        if let Some(labels) = labels {
            out.value(Key("labels"), labels);
        }
        out.text(Key("name"), name);
        if !self.namespace.is_empty() {
            out.text(Key("namespace"), &self.namespace);
        }
        out.close_map(Key("metadata"), metadata);

        let spec = out.position();
        self.by.write_reference("by", &self.namespace, &mut out);
        self.of.write_reference("of", &self.namespace, &mut out);
        out.text(Key("reason"), "dependency");
        out.value(Key("replayDeletion"), &replays.into());
        out.close_map(Key("spec"), spec);
        out.into_map()
    }
}
