//! `groups`.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    NamePattern, Selector, Setting,
    compiler::Compiler,
    pacing::{ErrorBudgetSpec, Pacing, PacingSpec},
    setting::{self, Count, Dynamic, Object},
};
use crate::{
    common::graph::Graph,
    expr::{Interpolated, Variable},
    fault::{Place, join_some, quote},
    wire::Text,
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["name"]))]
pub struct GroupSpec {
    /// The group's name, as in `group/NAME`.
    name: String,
    /// Selectors for the members, which may name other groups. Give this or `template`.
    members: Option<Vec<String>>,
    /// The resource to stamp out. Its values may hold `${CEL}`, with `index` (from 1) and `key`.
    template: Dynamic<Object>,
    /// How many members the template gives. Scaling down removes the highest numbers. Default 1.
    replicas: Count,
    /// The members' keys: `{0}` or `{}` is the number, and `{0:03d}` pads it. Changing it replaces
    /// every member. Default `<name>-{0}`.
    name_pattern: Dynamic<String>,
    /// No member with a number above this is created. A live one stays.
    capacity: Count,
    /// Create and update the members a few at a time.
    pub(super) pacing: Option<PacingSpec>,
    /// With `pacing`: a failed member frees its slot, and the rollout pauses once failures exceed
    /// the larger allowance. Without it, a failed member keeps its slot.
    pub(super) error_budget: Dynamic<ErrorBudgetSpec>,
    /// With `pacing`: CEL over `object` that says a member has failed. Default: `Synced` or
    /// `LastAsyncOperation` is False, `Stalled` is True, or a workload reports its own failure.
    pub(super) failed_when: String,
}

#[derive(Debug)]
pub struct Group {
    pub place: String,
    pub name: Text,
    pub form: Form,
    pub pacing: Option<Pacing>,
}

#[derive(Debug)]
pub enum Form {
    Members(Vec<Selector>),
    Replicated(Box<Replicated>),
}

#[derive(Debug)]
pub struct Replicated {
    pub template: Interpolated,
    pub replicas: Setting<usize>,
    pub name_pattern: Setting<NamePattern>,
    pub capacity: Option<Setting<usize>>,
}

impl Compiler {
    /// The groups, each after those that it contains.
    pub(super) fn groups(&mut self, specs: Vec<GroupSpec>) -> Vec<Group> {
        let order = self.order_groups(&specs);
        let mut position = vec![0; specs.len()];
        for (sorted, written) in order.into_iter().enumerate() {
            position[written] = sorted;
            self.groups.insert(specs[written].name.clone(), sorted);
        }
        let mut names = BTreeSet::new();
        let mut groups = self.each(
            specs.into_iter().zip(position),
            Place::top("groups"),
            |c, (spec, at), place| Some((at, c.group_entry(&spec, place, &mut names))),
        );
        groups.sort_by_key(|(at, _)| *at);
        groups.into_iter().map(|(_, group)| group).collect()
    }

    fn order_groups(&mut self, specs: &[GroupSpec]) -> Vec<usize> {
        let by_name: BTreeMap<&str, usize> =
            specs.iter().enumerate().map(|(at, spec)| (spec.name.as_str(), at)).collect();
        let mut contains = Graph::new(specs.len());
        for (outer, spec) in specs.iter().enumerate() {
            let names = spec.members.iter().flatten().filter_map(|s| s.strip_prefix("group/"));
            for inner in names.filter_map(|name| by_name.get(name)) {
                contains.add(outer, *inner);
            }
        }
        contains.postorder().unwrap_or_else(|cycle| {
            let names = cycle.iter().chain(cycle.first()).map(|at| quote(&specs[*at].name));
            let place = format!("groups[{}].members", cycle.first().unwrap_or(&0));
            let path = join_some(names, 12, " contains ");
            self.faults.add(place, format!("the groups form a loop: {path}; remove one of these"));
            (0..specs.len()).collect()
        })
    }

    fn group_entry(
        &mut self,
        spec: &GroupSpec,
        place: Place,
        names: &mut BTreeSet<String>,
    ) -> Group {
        let name = self.name(&spec.name, place, names);
        let form = match &spec.members {
            Some(members) => {
                let replicated_fields = [
                    ("template", &spec.template.0),
                    ("replicas", &spec.replicas.0),
                    ("namePattern", &spec.name_pattern.0),
                    ("capacity", &spec.capacity.0),
                ];
                for (field, _) in replicated_fields.iter().filter(|(_, value)| !value.is_null()) {
                    self.faults
                        .add(place.field(field), "does not go with members; remove one of the two");
                }
                Form::Members(self.selectors(members, place.field("members")))
            }
            None => Form::Replicated(Box::new(self.replicated(spec, place))),
        };
        Group { place: place.to_string(), name, form, pacing: self.pacing(spec, place) }
    }

    fn replicated(&mut self, spec: &GroupSpec, place: Place) -> Replicated {
        if spec.template.0.is_null() {
            self.faults
                .add(place.field("template"), "is missing; give a group members or a template");
        }
        if !is_label_value(&spec.name) {
            let message = format!(
                "got {}; the members carry it as a label, so want up to 63 letters, digits, - _ and ., \
                 with a letter or digit at each end",
                quote(&spec.name)
            );
            self.faults.add(place.field("name"), message);
        }
        let name_pattern =
            self.setting(&spec.name_pattern.0, place.field("namePattern"), |value, _| {
                NamePattern::parse(value.as_str().unwrap_or_default())
            });
        Replicated {
            template: self.body(&spec.template.0, Variable::MEMBER, place.field("template")),
            replicas: self
                .setting(&spec.replicas.0, place.field("replicas"), setting::count)
                .unwrap_or(Setting::Fixed(1)),
            name_pattern: name_pattern
                .unwrap_or_else(|| Setting::Fixed(NamePattern::for_group(&spec.name))),
            capacity: self.setting(&spec.capacity.0, place.field("capacity"), setting::count),
        }
    }
}

fn is_label_value(text: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|c| is_edge(c) || "-_.".contains(c))
}
