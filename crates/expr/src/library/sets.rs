//! Lists as sets. Values are hashed, so the work grows with the lists and not with their product.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use rollout_base::limits::Budget;

use crate::{
    functions::{Call, Definition, define},
    operators::{as_double, equal},
    value::{Evaluated, ITEM_COST, Val},
};

pub const FUNCTIONS: &[Definition] = &[
    define("distinct", 1..=1, "list.distinct()", distinct),
    define("sets.contains", 2..=2, "sets.contains(list, list)", |call| {
        let (all, some) = two_lists(call)?;
        includes(all, some, call.budget).map(Val::Bool)
    }),
    define("sets.equivalent", 2..=2, "sets.equivalent(list, list)", |call| {
        let (a, b) = two_lists(call)?;
        Ok(Val::Bool(includes(a, b, call.budget)? && includes(b, a, call.budget)?))
    }),
    define("sets.intersects", 2..=2, "sets.intersects(list, list)", |call| {
        let (a, b) = two_lists(call)?;
        Set::of(a, call.budget)?.finds_any(b, Membership::Inside).map(Val::Bool)
    }),
];

fn two_lists<'a>(call: &Call<'a>) -> Evaluated<(&'a [Val], &'a [Val])> {
    let [Val::List(a), Val::List(b)] = call.operands else { return Err(call.wrong_types()) };
    Ok((a.items(call.budget)?, b.items(call.budget)?))
}

fn includes(all: &[Val], some: &[Val], budget: &Budget) -> Evaluated<bool> {
    Ok(!Set::of(all, budget)?.finds_any(some, Membership::Outside)?)
}

fn distinct(call: &Call) -> Evaluated {
    let set = Set::of(call.only_list()?, call.budget)?;
    Val::list(set.members.into_iter().cloned().collect())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Membership {
    Inside,
    Outside,
}

struct Set<'a> {
    /// In the order of their first appearance.
    members: Vec<&'a Val>,
    by_hash: HashMap<u64, Vec<&'a Val>>,
    budget: &'a Budget,
}

impl<'a> Set<'a> {
    fn of(items: &'a [Val], budget: &'a Budget) -> Evaluated<Self> {
        budget.spend(2 * ITEM_COST)?;
        let mut set = Self { members: Vec::new(), by_hash: HashMap::new(), budget };
        for item in items {
            if let (hash, Membership::Outside) = set.look_up(item)? {
                budget.spend(4 * ITEM_COST)?;
                set.by_hash.entry(hash).or_default().push(item);
                set.members.push(item);
            }
        }
        Ok(set)
    }

    fn finds_any(&self, items: &[Val], wanted: Membership) -> Evaluated<bool> {
        for item in items {
            if self.look_up(item)?.1 == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn look_up(&self, value: &Val) -> Evaluated<(u64, Membership)> {
        // Its keys are fixed, so the same request always costs the same.
        let mut hasher = DefaultHasher::new();
        feed(value, &mut hasher, self.budget)?;
        let hash = hasher.finish();
        for member in self.by_hash.get(&hash).into_iter().flatten() {
            if equal(member, value, self.budget)? {
                return Ok((hash, Membership::Inside));
            }
        }
        Ok((hash, Membership::Outside))
    }
}

/// Values that are equal in CEL, such as 1 and 1.0, feed the same bytes.
fn feed(value: &Val, hasher: &mut DefaultHasher, budget: &Budget) -> Evaluated<()> {
    budget.spend(ITEM_COST + value.byte_len() / 16)?;
    match value {
        Val::Int(_) | Val::Uint(_) | Val::Double(_) => {
            // Adding zero turns -0.0 into 0.0.
            as_double(value).map(|number| (number + 0.0).to_bits()).hash(hasher);
        }
        Val::Bool(flag) => flag.hash(hasher),
        Val::Text(text) => text.hash(hasher),
        Val::Bytes(bytes) => bytes.hash(hasher),
        Val::Time(_) => value.time_parts().hash(hasher),
        Val::Type(name) => name.hash(hasher),
        Val::Parsed(parsed) => parsed.feed(hasher),
        Val::Optional(Some(inner)) => feed(inner, hasher, budget)?,
        Val::List(list) => {
            let items = list.items(budget)?;
            items.len().hash(hasher);
            items.iter().try_for_each(|item| feed(item, hasher, budget))?;
        }
        Val::Map(map) => {
            for (key, value) in map.entries(budget)? {
                feed(&key.into(), hasher, budget)?;
                feed(value, hasher, budget)?;
            }
        }
        Val::Null | Val::Optional(None) | Val::Unreadable => {}
    }
    Ok(())
}
