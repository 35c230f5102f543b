mod cases;
mod costs;
mod properties;
mod reference;

use rollout_base::{
    fault::Place,
    limits::{Budget, with_stack},
};
use rollout_wire::{Request, Resource};
use serde_json::json;

use crate::{Bindings, Evaluator, Expression, Numbers, Variable, operators::equal, value::Val};

const SECRET: &str = "hunter2";

fn evaluate_with(source: &str, numbers: Numbers, budget: &Budget) -> Result<Val, String> {
    let spec = json!({"count": 3, "ratio": 2.0, "secret": SECRET, "long": "a".repeat(20_000)});
    let mut request = Request::default();
    request.observed.composite = Some(Resource::new((&json!({"spec": spec})).into()));
    with_stack(|| {
        let compiled =
            Expression::compile(source, Variable::NATIVE, Place::top("f"), &Budget::default());
        let evaluator = Evaluator::new(&request, numbers, budget);
        let value =
            compiled.map_err(|fault| fault.to_string())?.evaluate(&evaluator, Bindings::NONE);
        value.map_err(|error| error.to_string())
    })
}

fn evaluate(source: &str) -> Result<Val, String> {
    evaluate_with(source, Numbers::WholeAreInts, &Budget::default())
}

/// Whether the two expressions have equal values of one type.
fn compare(source: &str, expected: &str, numbers: Numbers) -> Result<(), String> {
    let budget = Budget::default();
    let (found, wanted) = (evaluate_with(source, numbers, &budget)?, evaluate(expected)?);
    if found.type_name() == wanted.type_name() && equal(&found, &wanted, &budget).unwrap() {
        return Ok(());
    }
    Err(format!("it gives {found:?}"))
}
