//! The few shapes in which controllers report. They are data, so that the simulator can write them.

use rollout_wire::{Document, Value};

use super::{Verdict, conditions::is_stale};

pub type Path = &'static [&'static str];
pub type Test = fn(&Document) -> Verdict;

/// How deep [`Sign::Echo`] compares. Anything deeper is taken as equal.
const ECHO_DEPTH: usize = 16;

/// Something that a status may show. Paths start at the status, unless they are of the spec.
#[derive(Clone, Copy)]
pub enum Sign {
    /// A condition's type, status and reason. A `*` at the start of the type stands for any text.
    Condition(&'static str, &'static str, Reasons),
    /// A field has one of these values.
    Field(Path, &'static [&'static str]),
    Present(Path),
    /// A field of the spec has this value.
    Spec(&'static str, &'static str),
    /// A count equals `spec.replicas`.
    Replicas(&'static str),
    /// The status repeats this field of the spec at the path.
    Echo(&'static str, Path),
    /// Some entry of this list shows the sign.
    Entry(&'static str, &'static Sign),
    /// The object does not pass the test.
    Breaks(Test),
    Not(&'static Sign),
    Any(&'static [Sign]),
    /// The first is the report, and the others qualify it.
    All(&'static [Sign]),
}

#[derive(Clone, Copy)]
pub enum Reasons {
    Only(&'static [&'static str]),
    Except(&'static [&'static str]),
}

pub const fn is_true(condition: &'static str) -> Sign {
    Sign::Condition(condition, "True", Reasons::Except(&[]))
}

pub const fn is_false(condition: &'static str) -> Sign {
    Sign::Condition(condition, "False", Reasons::Except(&[]))
}

pub const fn phase(values: &'static [&'static str]) -> Sign {
    Sign::Field(&["phase"], values)
}

impl Reasons {
    fn cover(self, reason: &str) -> bool {
        match self {
            Self::Only(reasons) => reasons.contains(&reason),
            Self::Except(reasons) => !reasons.contains(&reason),
        }
    }
}

impl Sign {
    /// The part of `status` that shows the sign. Conditions of a generation before `since` don't count.
    pub fn find(&self, live: &Document, status: &Document, since: f64) -> Option<Value> {
        let find = |sign: &Self| sign.find(live, status, since);
        let shown = |holds: bool| holds.then_some(Value::Null);
        match *self {
            Self::Condition(..) => {
                let mut conditions = status.list(&["conditions"]).maps();
                conditions.find(|it| self.is_condition(it) && !is_stale(it, since)).map(Value::Map)
            }
            Self::Field(path, values) => status
                .at(path)
                .filter(|it| it.scalar_text().is_some_and(|it| values.contains(&&*it))),
            Self::Present(path) => status.at(path).filter(|it| !it.is_null()),
            Self::Spec(field, value) => shown(live.str(&["spec", field]) == value),
            Self::Replicas(count) => {
                let wanted = live.number(&["spec", "replicas"]).unwrap_or(1.0);
                shown(status.number(&[count]).unwrap_or(0.0).total_cmp(&wanted).is_eq())
            }
            Self::Echo(field, path) => shown(
                live.at(&["spec", field]).is_none_or(|it| echoes(status.at(path), &it, ECHO_DEPTH)),
            ),
            Self::Entry(list, sign) => {
                status.list(&[list]).maps().find_map(|entry| sign.find(live, &entry, since))
            }
            Self::Breaks(test) => shown(test(live).is_err()),
            // An old report is no proof of the opposite.
            Self::Not(sign) => shown(sign.find(live, status, 0.0).is_none()),
            Self::Any(signs) => signs.iter().find_map(find),
            Self::All(signs) => {
                let (report, others) = signs.split_first()?;
                find(report).filter(|_| others.iter().all(|it| find(it).is_some()))
            }
        }
    }

    pub fn is_condition(&self, condition: &Document) -> bool {
        let Self::Condition(pattern, wanted, reasons) = *self else { return false };
        let [name, status, reason] = condition.strs(["type", "status", "reason"]);
        pattern.strip_prefix('*').map_or(name == pattern, |end| name.ends_with(end))
            && status == wanted
            && reasons.cover(reason)
    }
}

/// Go leaves empty values out of its copy, and a controller may add defaults to it.
fn echoes(copy: Option<Value>, original: &Value, depth: usize) -> bool {
    let Some(depth) = depth.checked_sub(1) else { return true };
    match (original, copy) {
        (Value::Map(map), copy) => {
            let copy = copy.as_ref().and_then(Value::as_map);
            let copies = copy.and_then(|it| it.entries().ok()).unwrap_or_default();
            map.entries().unwrap_or_default().iter().all(|(key, value)| {
                let at = copies.binary_search_by(|(other, _)| other.cmp(key)).ok();
                echoes(at.map(|at| copies[at].1.clone()), value, depth)
            })
        }
        (Value::List(list), Some(Value::List(copy))) => {
            let mut pairs = list.clone().values().flatten().zip(copy.clone().values());
            list.len() == copy.len() && pairs.all(|(item, copy)| echoes(copy.ok(), &item, depth))
        }
        (Value::List(list), _) => list.len() == 0,
        (scalar, Some(copy)) => scalar.scalar_text() == copy.scalar_text(),
        (scalar, None) => scalar.scalar_text().is_none_or(|it| ["", "0", "false"].contains(&&*it)),
    }
}
