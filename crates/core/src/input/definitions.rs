//! `variables`, and the order in which they, the look-ups and the groups' members are worked out.

use std::collections::BTreeMap;

use rollout_base::{
    fault::{Fault, Place, clip, join_some, quote},
    limits,
    limits::Exhausted,
    pattern::Pattern,
};
use rollout_expr::{Definition, Expression, Interpolated, Path, Variable};
use rollout_wire::Text;
use serde_json::Value as Json;

use super::{Form, Input, Selector, compiler::Compiler, setting::Object};
use crate::{
    common::{graph::Graph, id::GroupId},
    kube::recognize::ROLLOUT_KIND_KEY_DIGITS,
};

/// What is worked out before any body is.
#[derive(Clone, Copy, Debug)]
pub enum Preparation {
    /// A position in [`Input::lookups`].
    Lookup(usize),
    /// Which members the group has. If `is_read`, their live objects too.
    Group { id: GroupId, is_read: bool },
}

impl Compiler {
    /// Sorted by name. The groups and look-ups must be in the scope already.
    pub(super) fn variables(&mut self, specs: &Object) -> Vec<Definition> {
        let place = Place::top("variables");
        if !self.is_within(specs.len(), limits::VARIABLES, place) {
            return Vec::new();
        }
        let specs: BTreeMap<&str, &Json> = specs.iter().map(|(name, it)| (&**name, it)).collect();
        let positions: BTreeMap<&str, usize> = specs.keys().copied().zip(0..).collect();
        let mut definitions = Vec::new();
        let (mut used_by, mut live) = (Graph::new(specs.len()), Vec::new());
        for (at, (name, json)) in specs.into_iter().enumerate() {
            let (place, faults) = (place.field(name), &mut self.faults);
            let value = Interpolated::compile(json, Variable::NATIVE, place, &self.budget, faults);
            let paths = value.paths();
            let uses = paths.iter().filter_map(|path| positions.get(path.name_in(Variable::Vars)?));
            let uses: Vec<usize> = uses.copied().collect();
            for used in &uses {
                used_by.add(*used, at);
            }
            live.extend(paths.iter().any(|path| self.scope.is_live(path)).then_some(at));
            definitions.push(Definition { name: name.into(), value, uses });
        }
        let mut is_live = used_by.reach(live.iter().copied());
        for at in live {
            is_live[at] = true;
        }
        self.scope.vars = definitions.iter().map(|it| it.name.clone()).zip(is_live).collect();
        for definition in &mut definitions {
            self.resolve(definition.value.expressions_mut());
        }
        definitions
    }

    /// Puts each look-up and group after all that it reads.
    pub(super) fn order_preparations(&mut self, input: &mut Input) {
        let dependencies = Dependencies::new(input, self);
        let order = dependencies.and_then(|dependencies| dependencies.order(self));
        match self.faults.note(order) {
            Some(order) => input.preparations = order,
            // Nothing may walk into a loop.
            None => input.variables.clear(),
        }
    }
}

/// Leads from each variable, look-up and group to those that it reads.
struct Dependencies<'i> {
    input: &'i Input,
    graph: Graph,
    /// The variables come first, then the look-ups, then the groups.
    nodes: Vec<(Variable, &'i Text)>,
    positions: BTreeMap<(Variable, &'i str), usize>,
}

impl<'i> Dependencies<'i> {
    fn new(input: &'i Input, compiler: &Compiler) -> Result<Self, Fault> {
        let nodes: Vec<_> = (input.variables.iter().map(|it| (Variable::Vars, &it.name)))
            .chain(input.lookups.iter().map(|it| (Variable::Lookups, &it.name)))
            .chain(input.groups.iter().map(|it| (Variable::Groups, &it.name)))
            .collect();
        let positions = nodes.iter().map(|(of, name)| (*of, &***name)).zip(0..).collect();
        let mut this = Self { input, graph: Graph::new(nodes.len()), nodes, positions };
        for (at, variable) in input.variables.iter().enumerate() {
            this.add_reads(at, variable.value.paths());
        }
        for (at, lookup) in input.lookups.iter().enumerate() {
            this.add_reads(input.variables.len() + at, lookup.paths());
        }
        // A group comes after those that it contains, so this meets it before them.
        let mut is_listed: Vec<bool> =
            input.groups.iter().map(|group| compiler.read_groups.contains(&group.name)).collect();
        for (at, group) in input.groups.iter().enumerate().rev() {
            let node = this.first_group() + at;
            match &group.form {
                Form::Replicated(replicated) => this.add_reads(node, replicated.members.paths()),
                Form::Members(_) if !is_listed[at] => {}
                Form::Members(selectors) => {
                    for selector in selectors {
                        match selector {
                            Selector::Pattern(pattern) => {
                                this.add_matches(at, pattern, compiler)?;
                            }
                            Selector::Group(inner) => {
                                is_listed[*inner] = true;
                                this.graph.add(node, this.first_group() + inner);
                            }
                            Selector::Lookup(_) => {}
                        }
                    }
                }
            }
        }
        Ok(this)
    }

    fn first_group(&self) -> usize {
        self.nodes.len() - self.input.groups.len()
    }

    fn add_reads(&mut self, node: usize, paths: Vec<Path<'i>>) {
        for path in paths {
            let read =
                path.fields.first().and_then(|name| self.positions.get(&(path.variable, *name)));
            read.inspect(|read| self.graph.add(node, **read));
        }
    }

    /// A pattern's matches follow from the conditions and the groups whose keys it may match.
    fn add_matches(
        &mut self,
        group: usize,
        pattern: &Pattern,
        compiler: &Compiler,
    ) -> Result<(), Fault> {
        let (input, budget) = (self.input, &compiler.budget);
        let node = self.first_group() + group;
        budget.spend(input.resources.len() + input.groups.len())?;
        for entry in &input.resources {
            if let Some(condition) = &entry.condition
                && pattern.matches(&entry.name, budget)?
            {
                budget.spend(condition.source().len())?;
                self.add_reads(node, Expression::paths(condition));
            }
        }
        for (at, other) in input.groups.iter().enumerate() {
            if other.replicated().is_some_and(|it| it.members.shape().may_match(pattern)) {
                self.graph.add(node, self.first_group() + at);
            }
        }
        for entry in &input.rollout_kinds {
            if matches_rollout_kind(pattern, &entry.name, compiler)? {
                let message = format!(
                    "an expression reads this group, which can't list the RolloutKind {}; leave that \
                     out, and read it from observed.resources",
                    quote(&entry.name)
                );
                return Err(Fault::new(format!("{}.members", input.groups[group].place), message));
            }
        }
        Ok(())
    }

    fn order(&self, compiler: &Compiler) -> Result<Vec<Preparation>, Fault> {
        let order = self.graph.postorder().map_err(|cycle| self.describe_loop(&cycle))?;
        let lookups = self.input.variables.len()..self.first_group();
        // Each would take another of the five rounds in which Crossplane answers.
        for (node, lookup) in lookups.clone().zip(&self.input.lookups) {
            let is_read = self.graph.reach([node]);
            if let Some(other) = lookups.clone().find(|other| is_read[*other]) {
                let message = format!(
                    "it reads {}, and one look-up can't depend on another; move it to a later step",
                    self.name(other)
                );
                return Err(Fault::new(&lookup.place, message));
            }
        }
        let prepare = |node: usize| match node.checked_sub(self.first_group()).map(GroupId) {
            Some(id) => {
                let group = &self.input.groups[id];
                let is_read = compiler.read_groups.contains(&group.name);
                (is_read || group.replicated().is_some())
                    .then_some(Preparation::Group { id, is_read })
            }
            None => node.checked_sub(lookups.start).map(Preparation::Lookup),
        };
        let mut order: Vec<Preparation> = order.into_iter().filter_map(prepare).collect();
        // Keys that live state has no part in are claimed first, so that it can't take them.
        order.sort_by_key(|preparation| match preparation {
            Preparation::Group { id, .. } => !matches!(&self.input.groups[*id].form,
                Form::Replicated(replicated) if !replicated.members.reads_live_state()),
            Preparation::Lookup(_) => true,
        });
        Ok(order)
    }

    fn name(&self, node: usize) -> String {
        let (of, name) = self.nodes[node];
        format!("{}.{}", of.name(), clip(name, 80))
    }

    fn describe_loop(&self, cycle: &[usize]) -> Fault {
        let first = cycle.first().copied().unwrap_or_default();
        let place = match first.checked_sub(self.input.variables.len()) {
            None => Place::top("variables").field(self.nodes[first].1).to_string(),
            Some(at) if first < self.first_group() => self.input.lookups[at].place.clone(),
            Some(_) => self.input.groups[first - self.first_group()].place.clone(),
        };
        let has_patterns = cycle.iter().filter_map(|node| node.checked_sub(self.first_group()));
        let has_patterns = has_patterns
            .into_iter()
            .any(|at| matches!(self.input.groups[at].form, Form::Members(_)));
        let hint = if has_patterns {
            ". A group's members need every group whose keys they may match, so narrow the pattern, or \
             start that group's key with text that it can't match"
        } else {
            ""
        };
        let path =
            join_some(cycle.iter().chain([&first]).map(|node| self.name(*node)), 12, " needs ");
        Fault::new(place, format!("these form a loop: {path}; remove one of the links{hint}"))
    }
}

fn matches_rollout_kind(
    pattern: &Pattern,
    name: &str,
    compiler: &Compiler,
) -> Result<bool, Exhausted> {
    let key = format!("{name}-{}", "0".repeat(ROLLOUT_KIND_KEY_DIGITS));
    Ok(pattern.matches(name, &compiler.budget)? || pattern.matches(&key, &compiler.budget)?)
}
