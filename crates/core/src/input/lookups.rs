//! `lookups`.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::{fault::Place, limits, limits::Budget};
use rollout_expr::{Absent, Path};
use rollout_wire::{Text, Value};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    Setting,
    compiler::Compiler,
    setting::{self, Dynamic, Invalid, Read},
};
use crate::kube::query::{is_label_value, is_object_name};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["name", "apiVersion", "kind"]))]
pub struct LookupSpec {
    /// The look-up's name, as in `lookups.NAME` and `lookup/NAME`.
    pub(super) name: String,
    /// The objects' `apiVersion`.
    api_version: String,
    /// The objects' `kind`. Crossplane must be allowed to get, list and watch it.
    kind: String,
    /// Fetch the one object with this name. If the name holds `${CEL}`, set `matchLabels` too, or
    /// set it to `{}` to allow any object. A name that is an absent optional fetches nothing.
    match_name: Dynamic<String>,
    /// Alone: fetch the list of objects with these labels. With `matchName`: an object without them
    /// counts as missing. A value may hold `${CEL}`, if another is written out.
    match_labels: Option<BTreeMap<String, String>>,
    /// The objects' namespace. A computed one must be the XR's own, which is also the default.
    /// Cluster-scoped objects need none.
    namespace: Dynamic<String>,
    /// Search every namespace, so that an XR can read the objects of others. Default false.
    all_namespaces: bool,
}

#[derive(Debug)]
pub struct Lookup {
    pub place: String,
    pub name: Text,
    pub api_version: String,
    pub kind: String,
    /// It gives `None` for an absent optional.
    pub match_name: Option<Setting<Option<Text>>>,
    pub match_labels: Vec<(String, Setting<Text>)>,
    pub namespace: Option<Setting<Text>>,
    pub all_namespaces: bool,
}

impl Lookup {
    pub(super) fn paths(&self) -> Vec<Path<'_>> {
        let labels = self.match_labels.iter().map(|(_, value)| value);
        let name = self.match_name.iter().flat_map(Setting::paths);
        labels.chain(&self.namespace).flat_map(Setting::paths).chain(name).collect()
    }
}

impl Compiler {
    pub(super) fn lookups(&mut self, specs: &[LookupSpec]) -> Vec<Lookup> {
        let place = Place::top("lookups");
        self.is_within(specs.len(), limits::LOOKUPS, place);
        let mut names = BTreeSet::new();
        self.each(specs, place, |compiler, spec, place| {
            Some(compiler.lookup(spec, place, &mut names))
        })
    }

    fn lookup(&mut self, spec: &LookupSpec, place: Place, names: &mut BTreeSet<String>) -> Lookup {
        for (field, text) in [("apiVersion", &spec.api_version), ("kind", &spec.kind)] {
            if self.plain(text, place.field(field)) == Some("") {
                self.faults.add(place.field(field), "is required; add it");
            }
        }
        let labels_place = place.field("matchLabels");
        let mut match_labels = Vec::new();
        for (key, value) in spec.match_labels.iter().flatten() {
            self.plain(key, labels_place);
            let value = self.setting(&Json::from(&**value), labels_place.field(key), label_value);
            match_labels.extend(value.map(|value| (key.clone(), value)));
        }
        let match_name = self.setting_where(
            Absent::LeaveOut,
            &spec.match_name.0,
            place.field("matchName"),
            |value, budget| (!value.is_null()).then(|| object_name(value, budget)).transpose(),
        );

        // Whoever writes an XR must not be able to read more than the Composition's author meant.
        if spec.match_labels.is_none() && spec.match_name.0.is_null() {
            self.faults.add(place, "give matchName, or matchLabels; {} stands for every object");
        } else if spec.match_labels.is_none()
            && match_name.as_ref().is_some_and(|it| it.fixed().is_none())
        {
            let message = "a computed name lets an XR's author read any object of the kind; set \
                           matchLabels to the labels of those that may be read, or to {} for all";
            self.faults.add(place.field("matchName"), message);
        } else if !match_labels.is_empty() && match_labels.iter().all(|it| it.1.fixed().is_none()) {
            let message = "computed labels alone let an XR's author choose what is read; add a label \
                           that is written out, and that only the objects to be read have";
            self.faults.add(labels_place, message);
        }
        self.check_reach(!spec.namespace.0.is_null(), spec.all_namespaces, place);
        Lookup {
            place: place.to_string(),
            name: self.name(&spec.name, place, names),
            api_version: spec.api_version.clone(),
            kind: spec.kind.clone(),
            match_name,
            match_labels,
            namespace: self.setting(&spec.namespace.0, place.field("namespace"), object_name),
            all_namespaces: spec.all_namespaces,
        }
    }

    pub(super) fn check_reach(&mut self, has_namespace: bool, all_namespaces: bool, entry: Place) {
        if has_namespace && all_namespaces {
            let message = "does not go with namespace; remove one of the two";
            self.faults.add(entry.field("allNamespaces"), message);
        }
    }
}

/// Asking for a name that no object can have would fail the whole reconcile.
fn object_name(value: &Value, budget: &Budget) -> Read<Text> {
    let name = setting::text(value, budget).ok().filter(|name| is_object_name(name));
    name.ok_or(Invalid::wants("an object's name: 1 to 253 bytes, without / and %"))
}

fn label_value(value: &Value, _: &Budget) -> Read<Text> {
    let text = value.scalar_text().filter(|text| text.is_empty() || is_label_value(text));
    text.ok_or(Invalid::wants(
        "a label's value: up to 63 letters, digits, - _ and ., with a letter or digit at each end",
    ))
}
