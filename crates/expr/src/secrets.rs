//! Keeps connection details and the data of Secrets out of values that are published.
//!
//! [`Tracer`] tells from a value's expressions which parts of the request can reach it. Those
//! parts are then searched for Secrets: in a sketch of the input when that compiles, and in each
//! request, which alone has the kinds of what other steps compose.

mod flow;
mod tracer;

use rollout_base::fault::{Fault, quote};
use rollout_wire::Text;
pub use tracer::Tracer;

use self::flow::Step;
use super::{
    Bindings, EvalError, Evaluator, Variable,
    value::{Evaluated, Key, Map, Val},
};

/// The function that declares its operand public.
pub const NON_SENSITIVE: &str = "nonSensitive";

/// `*` is any key. The names of the entries are no secret.
const CONNECTION_DETAILS: [&[&str]; 2] =
    [&["resources", "*", "connection_details", "*"], &["composite", "connection_details", "*"]];
const OF_SECRET: [&[&str]; 3] = [
    &["data", "*"],
    &["stringData", "*"],
    &["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"],
];

/// A part of the request that an expression can publish.
#[derive(Debug)]
pub struct Exposure {
    place: Text,
    source: Text,
    variable: Variable,
    path: Vec<Step>,
}

impl Exposure {
    /// Fails if the part is a secret, lies within one, or holds one.
    pub fn check(&self, evaluator: &Evaluator) -> Result<(), Fault> {
        let is_state = matches!(self.variable, Variable::Observed | Variable::Desired);
        let secret = if is_state && overlaps(&self.path, &CONNECTION_DETAILS) {
            "connection details"
        } else {
            match self.reaches_secret(evaluator) {
                Ok(true) => "a Secret's data",
                Err(EvalError::Exhausted(exhausted)) => {
                    return Err(Fault::new(&self.place, exhausted));
                }
                // What can't be read is not published either.
                Ok(false) | Err(_) => return Ok(()),
            }
        };
        let message = format!(
            "{} can publish {secret} to whoever reads the XR; select only the fields that you \
             need, or put {NON_SENSITIVE}(…) around a value that is no secret",
            quote(&self.source)
        );
        Err(Fault::new(&self.place, message))
    }

    fn reaches_secret(&self, evaluator: &Evaluator) -> Evaluated<bool> {
        match &self.path[..] {
            [Step::Field(name), rest @ ..] if self.variable.is_namespace() => {
                search(&evaluator.read_named(self.variable, name, false)?, rest, evaluator)
            }
            path => search(&evaluator.read(self.variable, Bindings::NONE)?, path, evaluator),
        }
    }
}

/// Whether one of the two paths starts with the other.
fn overlaps(path: &[Step], secrets: &[&[&str]]) -> bool {
    let fits = |(step, key): (&Step, &&str)| match *key {
        "*" => !matches!(step, Step::Item | Step::Size),
        key => step.may_pick(key),
    };
    secrets.iter().any(|secret| path.iter().zip(*secret).all(fits))
}

/// A Secret may be anywhere: an Object wraps one, and other functions put them in the context.
fn search(value: &Val, path: &[Step], evaluator: &Evaluator) -> Evaluated<bool> {
    let budget = evaluator.budget;
    budget.spend(1)?;
    let (step, rest) = path.split_first().unwrap_or((&Step::Any, &[]));
    let children: Vec<&Val> = match (value, step) {
        (Val::Map(map), _) if is_secret(map, evaluator)? => return Ok(overlaps(path, &OF_SECRET)),
        (Val::Map(map), Step::Field(name)) => {
            map.get(&Key::Text(name.clone()), budget)?.into_iter().collect()
        }
        (Val::Map(map), _) => {
            let entries = map.entries(budget)?;
            budget.spend(entries.len())?;
            let is_picked = |key: &Key| matches!(key, Key::Text(key) if step.may_pick(key));
            entries.iter().filter(|(key, _)| is_picked(key)).map(|(_, child)| child).collect()
        }
        (Val::List(list), Step::Any | Step::Item) => list.items(budget)?.iter().collect(),
        _ => Vec::new(),
    };
    for child in children {
        if let found @ (Ok(true) | Err(EvalError::Exhausted(_))) = search(child, rest, evaluator) {
            return found;
        }
    }
    Ok(false)
}

fn is_secret(map: &Map, evaluator: &Evaluator) -> Evaluated<bool> {
    let has = |field, wanted: &str| {
        let value = map.get(&Key::Text(Text::from_static(field)), evaluator.budget)?;
        Evaluated::Ok(matches!(value, Some(Val::Text(text)) if text == wanted))
    };
    Ok(has("kind", "Secret")? && has("apiVersion", "v1")?)
}
