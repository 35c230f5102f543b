//! The macros that visit a list or a map.

use super::{Walk, decide};
use crate::{
    EvalError,
    library::{pay_for_entry, sorted_by_keys},
    operators::wrong_types,
    tree::{Collection, Fold, Loop, Term},
    value::{Evaluated, ITEM_COST, Key, Source, Val, Zone},
};

/// A list's index and item, or a map's key and value. With one variable, only `value` is bound.
struct Visit {
    key: Option<Val>,
    value: Val,
}

impl Walk<'_> {
    pub(super) fn run_loop(&mut self, over: &Term, body: &Loop) -> Evaluated {
        let Loop { binds_pair, fold } = body;
        match (self.node(over)?, fold) {
            (Val::List(list), _) => {
                let visit = |(at, item): (usize, &Val)| Visit {
                    key: binds_pair.then(|| Val::count(at)),
                    value: item.clone(),
                };
                self.fold(list.items(self.budget)?.iter().enumerate().map(visit), fold)
            }
            (other, Fold::SortBy(_)) => {
                Err(wrong_types("sortBy", &[other], "list.sortBy(x, key)", self.budget))
            }
            (Val::Map(map), _) => {
                let visit = |(key, value): &(Key, Val)| {
                    if *binds_pair {
                        Visit { key: Some(key.into()), value: value.clone() }
                    } else {
                        Visit { key: None, value: key.into() }
                    }
                };
                self.fold(map.entries(self.budget)?.iter().map(visit), fold)
            }
            (other, _) => Err(wrong_types("a macro", &[other], "a list or a map", self.budget)),
        }
    }

    fn visit<T>(&mut self, visit: Visit, walk: impl FnOnce(&mut Self) -> T) -> T {
        match visit.key {
            Some(key) => self.with_local(Ok(key), |outer| outer.with_local(Ok(visit.value), walk)),
            None => self.with_local(Ok(visit.value), walk),
        }
    }

    fn fold(&mut self, visits: impl Iterator<Item = Visit>, fold: &Fold) -> Evaluated {
        match fold {
            Fold::Quantifier { decisive, predicate } => {
                decide(*decisive, visits.map(|at| self.visit(at, |walk| walk.truth(predicate))))
            }
            Fold::ExistsOne(predicate) => {
                let mut count = 0;
                for at in visits {
                    count += usize::from(self.visit(at, |walk| walk.truth(predicate))?);
                }
                Ok(Val::Bool(count == 1))
            }
            Fold::SortBy(key) => {
                let (mut items, mut keys) = (Vec::new(), Vec::new());
                for at in visits {
                    self.budget.spend(2 * ITEM_COST)?;
                    items.push(at.value.clone());
                    keys.push(self.visit(at, |walk| walk.node(key))?);
                }
                sorted_by_keys(&items, &keys, self.budget)
            }
            Fold::Collect { keep, item, into: Collection::List } => {
                let kept = visits.filter_map(|at| self.kept(at, keep.as_ref(), item).transpose());
                Val::list(kept.collect::<Evaluated<_>>()?)
            }
            Fold::Collect { keep, item, into } => {
                self.collect_map(visits, keep.as_ref(), item, *into)
            }
        }
    }

    /// The value of `item`, if the visit passes the test.
    fn kept(&mut self, at: Visit, keep: Option<&Term>, item: &Term) -> Evaluated<Option<Val>> {
        self.visit(at, |walk| {
            if !keep.map_or(Ok(true), |keep| walk.truth(keep))? {
                return Ok(None);
            }
            walk.budget.spend(ITEM_COST)?;
            walk.node(item).map(Some)
        })
    }

    fn collect_map(
        &mut self,
        visits: impl Iterator<Item = Visit>,
        keep: Option<&Term>,
        item: &Term,
        into: Collection,
    ) -> Evaluated {
        let budget = self.budget;
        budget.spend(2 * ITEM_COST)?;
        let mut entries = Vec::new();
        let mut add = |key: Key, value| {
            pay_for_entry(&key, budget)?;
            entries.push((key, value));
            Evaluated::Ok(())
        };
        for at in visits {
            let key = at.key.as_ref().and_then(Val::as_key).ok_or(EvalError::Absent)?;
            match (self.kept(at, keep, item)?, into) {
                (None, _) => {}
                (Some(Val::Map(map)), Collection::MergedMaps) => {
                    for (key, value) in map.entries(budget)? {
                        add(key.clone(), value.clone())?;
                    }
                }
                (Some(other), Collection::MergedMaps) => {
                    let usage = "a map as each result, as in {value: key}";
                    return Err(wrong_types("transformMapEntry", &[other], usage, budget));
                }
                (Some(value), _) => add(key, value)?,
            }
        }
        Val::map(entries, Source::Built, Zone::Plain)
    }
}
