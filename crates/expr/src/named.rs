//! The values of `vars.NAME`, `groups.NAME` and `lookups.NAME` in one call.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use rollout_base::fault::Fault;
use rollout_wire::{Document, Text};

use super::{
    Bindings, EvalError, Evaluator, Interpolated, Path, Variable,
    value::{Evaluated, ITEM_COST, Origin, Source, Val, Zone},
};

/// One of the input's `variables`.
#[derive(Debug)]
pub struct Definition {
    pub name: Text,
    pub value: Interpolated,
    /// The positions of the variables that it names. They form no loop.
    pub uses: Vec<usize>,
}

impl Definition {
    /// `paths`, and those of the variables that they name, however indirectly. `all` must be sorted
    /// by name.
    pub fn follow<'d>(all: &'d [Self], mut paths: Vec<Path<'d>>) -> Vec<Path<'d>> {
        let (mut seen, mut next) = (BTreeSet::new(), 0);
        while let Some(path) = paths.get(next) {
            next += 1;
            let name = path.name_in(Variable::Vars).filter(|name| seen.insert(*name));
            let at = name.and_then(|name| all.binary_search_by(|it| (*it.name).cmp(name)).ok());
            paths.extend(at.into_iter().flat_map(|at| all[at].value.paths()));
        }
        paths
    }
}

/// The live objects of a group or a look-up.
#[derive(Clone)]
pub enum Objects {
    One(Document),
    List(Vec<Document>),
    /// There is no such object. It may be read as optional; anything else waits, with this fault.
    Absent(Fault),
    /// They are not known yet, so all that read them wait.
    Unknown(Fault),
}

#[derive(Default)]
pub(super) struct Named<'a> {
    /// Sorted by name.
    definitions: &'a [Definition],
    computed: Vec<OnceCell<Evaluated>>,
    /// Each value, and whether its error only says that there is none.
    provided: BTreeMap<(Variable, Text), (Evaluated, bool)>,
    /// The look-ups that keep to one namespace by default, each with a fault if that hides a match.
    confined: BTreeMap<Text, Option<Fault>>,
}

impl<'a> Evaluator<'a> {
    /// `definitions` must be sorted by name.
    pub fn with_variables(mut self, definitions: &'a [Definition]) -> Self {
        self.named.definitions = definitions;
        self.named.computed = vec![OnceCell::new(); definitions.len()];
        self
    }

    /// Gives `groups.NAME` or `lookups.NAME` its value, which must come before any read of it.
    pub fn provide(&mut self, of: Variable, name: &Text, objects: Objects) -> Result<(), Fault> {
        // Only a composed resource has a status that a preview can't know.
        let zone = if of == Variable::Groups { self.composed_zone() } else { Zone::Plain };
        let origin = Origin::root(self.numbers, zone);
        let object = |object| Val::lazy_map(Source::Document(object), origin);
        let is_absent = matches!(objects, Objects::Absent(_));
        let value = match objects {
            Objects::One(only) => Ok(object(only)),
            Objects::List(all) => {
                self.budget.spend(2 * ITEM_COST * all.len())?;
                Val::list(all.into_iter().map(object).collect())
            }
            Objects::Absent(fault) | Objects::Unknown(fault) => Err(EvalError::Named(fault.into())),
        };
        self.named.provided.insert((of, name.clone()), (value, is_absent));
        Ok(())
    }

    /// Notes that the look-up keeps to one namespace by default, and what that hides, if anything.
    pub fn note_confined(&mut self, lookup: &Text, hidden: Option<Fault>) {
        self.named.confined.insert(lookup.clone(), hidden);
    }

    /// What is noted of each such look-up that these paths read.
    pub fn confinements<'p>(
        &'p self,
        paths: impl FnOnce() -> Vec<Path<'p>>,
    ) -> Vec<Option<&'p Fault>> {
        if self.named.confined.is_empty() {
            return Vec::new();
        }
        let paths = Definition::follow(self.named.definitions, paths());
        // Overspending shows at the next step.
        let _ = self.budget.spend(ITEM_COST * paths.len());
        let noted = paths
            .iter()
            .filter_map(|path| self.named.confined.get(path.name_in(Variable::Lookups)?));
        noted.map(Option::as_ref).collect()
    }

    pub(super) fn definition(&self, name: &str) -> Option<&'a Definition> {
        self.named.definitions.get(self.position(name)?)
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.named.definitions.binary_search_by(|definition| (*definition.name).cmp(name)).ok()
    }

    pub(super) fn read_named(&self, of: Variable, name: &Text, optional: bool) -> Evaluated {
        let (value, is_absent) = match of {
            Variable::Vars => self.position(name).map(|at| (self.computed(at), false)),
            _ => self.named.provided.get(&(of, name.clone())).map(|(value, it)| (value, *it)),
        }
        .ok_or(EvalError::Absent)?;
        match value.clone() {
            Err(_) if optional && is_absent => Ok(Val::Optional(None)),
            Ok(value @ Val::Optional(_)) => Ok(value),
            Ok(value) if optional => Ok(value.some()),
            value => value,
        }
    }

    fn computed(&self, at: usize) -> &Evaluated {
        self.named.computed[at].get_or_init(|| {
            let definition = &self.named.definitions[at];
            // Those that it uses go first, or a chain of deep expressions would fill the stack.
            for used in &definition.uses {
                self.computed(*used);
            }
            definition
                .value
                .typed(self, Bindings::NONE)
                .map_err(|failure| failure.for_readers(self))
        })
    }
}
