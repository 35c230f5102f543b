//! `templates`.

use std::collections::BTreeMap;

use rollout_base::fault::Place;
use rollout_wire::{Document, FieldPath, Segment, Text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    Selector, Setting,
    compiler::Compiler,
    setting::{self, Dynamic, Object},
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TemplatesSpec {
    /// Templates by name. They always follow the Composition, and `${…}` in them stays text.
    inline: BTreeMap<String, Object>,
    /// Where a name that is not inline is fetched from.
    source: SourceSpec,
    /// Which resources get which templates. Later entries, and later names, win.
    apply: Vec<ApplySpec>,
    /// Lists that do not simply replace one another.
    lists: Vec<ListSpec>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct SourceSpec {
    /// Default `apiextensions.crossplane.io/v1beta1`.
    api_version: Option<String>,
    /// Default `EnvironmentConfig`. It may not be `Secret`.
    kind: Option<String>,
    /// Where the object keeps the template. Default `data`.
    field_path: Option<String>,
    /// The objects' namespace. Default: the XR's own. Cluster-scoped objects need none. On
    /// Crossplane 1 it needs `matchLabels`.
    namespace: Option<String>,
    /// Search every namespace for the name, which only one may have. Default false.
    all_namespaces: bool,
    /// An object without these labels counts as missing. It must be set, if only to `{}`, to fetch
    /// a name that comes from an annotation or an expression.
    match_labels: Option<BTreeMap<String, String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["match"]))]
struct ApplySpec {
    /// Selectors for the resources.
    #[serde(rename = "match")]
    select: Vec<String>,
    /// Template names, lowest precedence first. They may hold `${CEL}`.
    names: Dynamic<Vec<String>>,
    /// Also use the templates that the XR's annotations name, after `names`. Default false.
    from_composite: bool,
    /// `onCreate` (default) pins a fetched template as the resource first used it. `always`
    /// follows the cluster's object.
    update_strategy: UpdateStrategy,
    /// `enforce` (default) makes a missing template Fatal. `optional` passes over it.
    apply_strategy: ApplyStrategy,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["path", "strategy"]))]
struct ListSpec {
    /// The list's path, in which `[*]` stands for every item or key.
    path: String,
    /// `replace`, `append`, or `merge` by `key`.
    strategy: ListStrategySpec,
    /// For `merge`: the field that identifies an item, such as `name`.
    key: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum ListStrategySpec {
    #[default]
    Replace,
    Append,
    Merge,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum UpdateStrategy {
    #[default]
    OnCreate,
    Always,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ApplyStrategy {
    #[default]
    Enforce,
    Optional,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Strategies {
    pub update: UpdateStrategy,
    pub apply: ApplyStrategy,
}

#[derive(Debug)]
pub struct Templates {
    pub inline: BTreeMap<Text, Document>,
    pub source: Source,
    pub apply: Vec<Apply>,
    pub lists: Vec<ListRule>,
}

#[derive(Debug)]
pub struct Source {
    pub api_version: String,
    pub kind: String,
    pub field_path: FieldPath,
    pub namespace: Option<String>,
    pub all_namespaces: bool,
    pub match_labels: Option<BTreeMap<String, String>>,
}

#[derive(Debug)]
pub struct Apply {
    pub select: Vec<Selector>,
    pub names: Vec<Setting<Vec<Text>>>,
    pub from_composite: bool,
    pub strategies: Strategies,
}

#[derive(Debug)]
pub struct ListRule {
    pub place: String,
    pub path: FieldPath,
    pub strategy: ListStrategy,
}

#[derive(Debug)]
pub enum ListStrategy {
    Replace,
    Append,
    Merge { key: String },
}

impl Compiler {
    pub(super) fn templates(&mut self, spec: TemplatesSpec) -> Templates {
        let place = Place::top("templates");
        let inline = spec.inline.into_iter().map(|(name, body)| {
            let mut body = Document::from(&Json::Object(body));
            body.seal();
            (name.into(), body)
        });
        Templates {
            inline: inline.collect(),
            source: self.source(spec.source, place.field("source")),
            apply: self.each(&spec.apply, place.field("apply"), |c, spec, place| {
                Some(c.apply(spec, place))
            }),
            lists: self.each(spec.lists, place.field("lists"), Self::list_rule),
        }
    }

    fn source(&mut self, spec: SourceSpec, place: Place) -> Source {
        let mut field = |name, value: Option<String>| {
            let value = value.filter(|value| !value.is_empty())?;
            self.plain(&value, place.field(name)).map(str::to_owned)
        };
        let api_version = field("apiVersion", spec.api_version)
            .unwrap_or("apiextensions.crossplane.io/v1beta1".into());
        let kind = field("kind", spec.kind).unwrap_or("EnvironmentConfig".into());
        let namespace = field("namespace", spec.namespace);
        self.check_reach(namespace.is_some(), spec.all_namespaces, place);
        for (key, value) in spec.match_labels.iter().flatten() {
            self.plain(value, place.field("matchLabels").field(key));
        }
        if kind.eq_ignore_ascii_case("secret") {
            let message = "may not be Secret, whose data would be copied into resources and their \
                           annotations; use EnvironmentConfig";
            self.faults.add(place.field("kind"), message);
        }
        let field_path =
            spec.field_path.and_then(|path| self.key_path(&path, place.field("fieldPath")));
        let field_path = field_path.unwrap_or_else(|| vec![Segment::Field("data".into())].into());
        Source {
            api_version,
            kind,
            field_path,
            namespace,
            all_namespaces: spec.all_namespaces,
            match_labels: spec.match_labels,
        }
    }

    fn apply(&mut self, spec: &ApplySpec, place: Place) -> Apply {
        let names_place = place.field("names");
        let names = match &spec.names.0 {
            Json::Array(names) => self
                .each(names, names_place, |c, name, place| c.setting(name, place, setting::texts)),
            Json::Null if !spec.from_composite => {
                self.faults.add(names_place, "is missing; give names, or fromComposite: true");
                Vec::new()
            }
            whole => self.setting(whole, names_place, setting::texts).into_iter().collect(),
        };
        Apply {
            select: self.some_selectors(&spec.select, place.field("match")),
            names,
            from_composite: spec.from_composite,
            strategies: Strategies { update: spec.update_strategy, apply: spec.apply_strategy },
        }
    }

    fn list_rule(&mut self, spec: ListSpec, place: Place) -> Option<ListRule> {
        let path = self.path(&spec.path, place.field("path"));
        let strategy = match spec.strategy {
            ListStrategySpec::Replace => ListStrategy::Replace,
            ListStrategySpec::Append => ListStrategy::Append,
            ListStrategySpec::Merge if spec.key.is_empty() => {
                self.faults
                    .add(place.field("key"), "is required for merge; add one, such as key: name");
                return None;
            }
            ListStrategySpec::Merge => ListStrategy::Merge { key: spec.key },
        };
        Some(ListRule { place: place.to_string(), path: path?, strategy })
    }
}
