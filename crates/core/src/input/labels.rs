//! `labels`.

use std::{collections::BTreeMap, sync::Arc};

use rollout_base::{
    fault::Place,
    limits::Budget,
    pattern::{Anchoring, Pattern},
};
use rollout_wire::{Document, FieldPath, Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    Selector, Setting,
    compiler::Compiler,
    setting::{self, Dynamic, Invalid, Object, Read},
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct LabelsSpec {
    /// Whose resources to label or tag: `gcp`, `aws` and `azure`. Default: all three.
    clouds: Option<Vec<Cloud>>,
    /// Labels under all others.
    defaults: Dynamic<Object>,
    /// Patterns over the keys of the XR's labels. Those that match go above `defaults`, and under
    /// the resource's own.
    inherit: Dynamic<Vec<String>>,
    /// Labels above the resource's own.
    overrides: Dynamic<Object>,
    /// Old key to new key, in every layer but ownership.
    rename: Dynamic<BTreeMap<String, String>>,
    /// Patterns over keys to drop, after `rename`, in every layer but ownership.
    remove: Dynamic<Vec<String>>,
    /// Add `crossplane-composite`, `crossplane-resource` and `crossplane-namespace`, above all
    /// others. Default false.
    ownership: Dynamic<bool>,
    /// `normalize` (default) corrects a label that its cloud would refuse. `reject` makes it Fatal.
    on_invalid: Dynamic<OnInvalid>,
    /// Give every layer to what a resource creates too, such as a VM's boot disk. Default false.
    children: Dynamic<bool>,
    /// Ask Crossplane (2.2 or newer) for the schema of a kind for which the built-in tables have no
    /// map. Default false.
    discover: Dynamic<bool>,
    /// Selectors for resources to leave alone.
    except: Vec<String>,
    /// More label maps, for any provider.
    paths: Vec<PathSpec>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["match", "path"]))]
struct PathSpec {
    /// Selectors for the resources.
    #[serde(rename = "match")]
    select: Vec<String>,
    /// The map's path, in which `[*]` stands for every item or key.
    path: String,
    /// What makes a label valid there: `gcp`, `aws`, `azure`, `kubernetes` or `none`. Default:
    /// `kubernetes` for `metadata.labels`, else the resource's cloud, else `none`.
    rules: Option<LabelRules>,
    /// Write `{}` even when there is no label. Default false.
    ensure: Dynamic<bool>,
    /// A live resource keeps the labels that it has. Default false.
    immutable: Dynamic<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum OnInvalid {
    #[default]
    Normalize,
    Reject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cloud {
    Gcp,
    Aws,
    Azure,
}

impl Cloud {
    /// As the input and the providers' API groups spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gcp => "gcp",
            Self::Aws => "aws",
            Self::Azure => "azure",
        }
    }

    fn named(name: &str) -> Option<Self> {
        [Self::Gcp, Self::Aws, Self::Azure].into_iter().find(|cloud| cloud.name() == name)
    }

    /// The cloud of a provider's API group, also one such as `sql.gcp.crossplane.io` that has no table.
    pub fn of_group(group: &str) -> Option<Self> {
        let rest = group.strip_suffix(".upbound.io").or(group.strip_suffix(".crossplane.io"))?;
        let name = rest.strip_suffix(".m").unwrap_or(rest).rsplit('.').next()?;
        Self::named(name.strip_suffix("-beta").unwrap_or(name))
    }
}

/// An API group of a cloud's Upjet provider, such as `ec2.aws.m.upbound.io`.
#[derive(Clone, Copy)]
pub struct ProviderGroup<'a> {
    pub cloud: Cloud,
    /// `None` for the provider's own group, which has its `ProviderConfig`.
    pub service: Option<&'a str>,
    pub is_namespaced: bool,
}

impl<'a> ProviderGroup<'a> {
    pub fn parse(group: &'a str) -> Option<Self> {
        let rest = group.strip_suffix(".upbound.io")?;
        let (rest, is_namespaced) = rest.strip_suffix(".m").map_or((rest, false), |it| (it, true));
        let (service, name) = rest.rsplit_once('.').map_or((None, rest), |(a, b)| (Some(a), b));
        Some(Self { cloud: Cloud::named(name)?, service, is_namespaced })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LabelRules {
    Gcp,
    Aws,
    Azure,
    Kubernetes,
    None,
}

impl From<Cloud> for LabelRules {
    fn from(cloud: Cloud) -> Self {
        match cloud {
            Cloud::Gcp => Self::Gcp,
            Cloud::Aws => Self::Aws,
            Cloud::Azure => Self::Azure,
        }
    }
}

type Patterns = Vec<Setting<Arc<Vec<Pattern>>>>;

#[derive(Debug, Default)]
pub struct Labels {
    clouds: Option<Vec<Cloud>>,
    pub defaults: Setting<Document>,
    pub inherit: Patterns,
    pub overrides: Setting<Document>,
    pub rename: Setting<Document>,
    pub remove: Patterns,
    pub ownership: Setting<bool>,
    pub on_invalid: Setting<OnInvalid>,
    pub children: Setting<bool>,
    pub discover: Setting<bool>,
    pub except: Vec<Selector>,
    pub paths: Vec<LabelPath>,
}

impl Labels {
    pub fn enables(&self, cloud: Cloud) -> bool {
        self.clouds.as_ref().is_none_or(|clouds| clouds.contains(&cloud))
    }

    /// Whether live state has a part in which labels there are.
    pub fn reads_live_state(&self) -> bool {
        [&self.defaults, &self.overrides, &self.rename].into_iter().any(Setting::reads_live_state)
            || self.inherit.iter().chain(&self.remove).any(Setting::reads_live_state)
            || self.ownership.reads_live_state()
            || self.children.reads_live_state()
            || self.on_invalid.reads_live_state()
    }
}

#[derive(Debug)]
pub struct LabelPath {
    pub select: Vec<Selector>,
    pub path: FieldPath,
    pub rules: Option<LabelRules>,
    pub ensure: Setting<bool>,
    pub immutable: Setting<bool>,
}

impl Compiler {
    pub(super) fn labels(&mut self, spec: LabelsSpec) -> Labels {
        let place = Place::top("labels");
        Labels {
            clouds: spec.clouds,
            defaults: self.label_map(&spec.defaults.0, place.field("defaults")),
            inherit: self.patterns(&spec.inherit.0, place.field("inherit")),
            overrides: self.label_map(&spec.overrides.0, place.field("overrides")),
            rename: self
                .setting(&spec.rename.0, place.field("rename"), setting::string_map)
                .unwrap_or_default(),
            remove: self.patterns(&spec.remove.0, place.field("remove")),
            ownership: self.flag(&spec.ownership, place.field("ownership")),
            on_invalid: self
                .setting(&spec.on_invalid.0, place.field("onInvalid"), on_invalid)
                .unwrap_or_default(),
            children: self.flag(&spec.children, place.field("children")),
            discover: self.flag(&spec.discover, place.field("discover")),
            except: self.selectors(&spec.except, place.field("except")),
            paths: self.each(spec.paths, place.field("paths"), |c, spec, place| {
                c.label_path(&spec, place)
            }),
        }
    }

    fn flag(&mut self, spec: &Dynamic<bool>, place: Place) -> Setting<bool> {
        self.setting(&spec.0, place, setting::flag).unwrap_or_default()
    }

    fn patterns(&mut self, json: &Json, place: Place) -> Patterns {
        match json {
            Json::Array(items) => {
                self.each(items, place, |c, item, place| c.setting(item, place, patterns))
            }
            whole => self.setting(whole, place, patterns).into_iter().collect(),
        }
    }

    fn label_path(&mut self, spec: &PathSpec, place: Place) -> Option<LabelPath> {
        let select = self.some_selectors(&spec.select, place.field("match"));
        let ensure = self.flag(&spec.ensure, place.field("ensure"));
        let immutable = self.flag(&spec.immutable, place.field("immutable"));
        let path = self.path(&spec.path, place.field("path"))?;
        if !matches!(path.segments(), [Segment::Field(_) | Segment::Wildcard, ..]) {
            self.faults.add(
                place.field("path"),
                "starts with an index; start it with a field, such as spec",
            );
        }
        Some(LabelPath { select, path, rules: spec.rules, ensure, immutable })
    }
}

fn on_invalid(value: &Value, _: &Budget) -> Read<OnInvalid> {
    match value.as_str() {
        Some("normalize") => Ok(OnInvalid::Normalize),
        Some("reject") => Ok(OnInvalid::Reject),
        _ => Err(Invalid::wants("normalize or reject")),
    }
}

fn patterns(value: &Value, budget: &Budget) -> Read<Arc<Vec<Pattern>>> {
    let compile = |source: &rollout_wire::Text| {
        Pattern::new(source, Anchoring::Grouped, budget)
            .map_err(|error| Invalid::wants(format!("a regex, but {error}")))
    };
    setting::texts(value, budget)?.iter().map(compile).collect::<Read<_>>().map(Arc::new)
}
