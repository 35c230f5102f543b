//! `groups`.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::{Place, join_some, quote};
use rollout_expr::{Interpolated, Variable};
use rollout_wire::Text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    ForEach, Members, Selector,
    compiler::Compiler,
    pacing::{ErrorBudgetSpec, Pacing, PacingSpec},
    setting::{Collection, Count, Dynamic, Object},
};
use crate::{common::graph::Graph, kube::query::is_label_value};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["name"]))]
pub struct GroupSpec {
    /// The group's name, as in `group/NAME` and `groups.NAME`.
    pub(super) name: String,
    /// Selectors for the members, which may name other groups. Give this or `template`.
    members: Option<Vec<String>>,
    /// The resource to stamp out. Its values may hold `${CEL}`, with `key`, `index` (from 1) and,
    /// under `forEach`, `item`.
    template: Dynamic<Object>,
    /// A list or a map, in place of `replicas`. Each element gives a member, and is its `item`. For a
    /// map, that has `key` and `value`.
    pub(super) for_each: Dynamic<Collection>,
    /// With `forEach`: a member's key, computed from `item`. Changing it replaces the member.
    /// Default `<name>-<item>` for strings and numbers, and `<name>-<item.key>` for a map.
    pub(super) key: Dynamic<String>,
    /// How many members the template gives. Scaling down removes the highest numbers. Default 1.
    pub(super) replicas: Count,
    /// The members' keys: `{0}` or `{}` is the number, and `{0:03d}` pads it. Changing it replaces
    /// every member. Default `<name>-{0}`.
    pub(super) name_pattern: Dynamic<String>,
    /// No member with a number above this is created. A live one stays.
    pub(super) capacity: Count,
    /// Create and update the members a few at a time.
    pub(super) pacing: Option<PacingSpec>,
    /// With `pacing`: the rollout pauses once failures exceed the larger allowance. Default: none
    /// allowed.
    pub(super) error_budget: Dynamic<ErrorBudgetSpec>,
    /// With `pacing`: CEL over `object` that says a member has failed, besides the built-in tests.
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
    pub members: Members,
}

impl Group {
    pub fn replicated(&self) -> Option<&Replicated> {
        if let Form::Replicated(replicated) = &self.form { Some(replicated) } else { None }
    }

    pub fn for_each(&self) -> Option<&ForEach> {
        if let Members::ForEach(each) = &self.replicated()?.members { Some(each) } else { None }
    }
}

impl GroupSpec {
    pub(super) fn counted_fields(&self) -> [(&'static str, &Json); 3] {
        [
            ("replicas", &self.replicas.0),
            ("namePattern", &self.name_pattern.0),
            ("capacity", &self.capacity.0),
        ]
    }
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
                let stamped = [
                    ("template", &spec.template.0),
                    ("forEach", &spec.for_each.0),
                    ("key", &spec.key.0),
                ];
                let stamped = stamped.into_iter().chain(spec.counted_fields());
                self.refuse_fields(
                    stamped,
                    place,
                    "does not go with members; remove one of the two",
                );
                Form::Members(self.selectors(members, place.field("members")))
            }
            None => Form::Replicated(Box::new(self.replicated(spec, place))),
        };
        Group { place: place.to_string(), name, form, pacing: self.group_pacing(spec, place) }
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
        let members = self.members(spec, place);
        let variables = match members {
            Members::Counted(_) => Variable::MEMBER,
            Members::ForEach(_) => Variable::ITEM_MEMBER,
        };
        Replicated {
            template: self.body(&spec.template.0, variables, place.field("template")),
            members,
        }
    }
}
