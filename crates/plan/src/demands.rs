//! What `--fail-on` and `--assert` ask of each plan.

use rollout_base::{
    fault::{Place, quote},
    limits::Budget,
    pattern::{Anchoring, Pattern},
};
use rollout_expr::{Bindings, Evaluator, Expression, Numbers, Variable};
use rollout_wire::{Document, Request};
use serde_json::Value as Json;

use crate::{
    Failure,
    plan::{Action, Plan, ResourceChange},
    report::mask::Mask,
    words::counted,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    Remove,
    Change,
    Incomplete,
}

pub struct Demands {
    concerns: Vec<Concern>,
    allowed_removals: Vec<Pattern>,
    assertions: Vec<Expression>,
}

impl Demands {
    pub fn new(
        fail_on: &[Concern],
        allow_incomplete: bool,
        allow_remove: &[String],
        assertions: &[String],
    ) -> Result<Self, Failure> {
        let budget = Budget::default();
        let pattern = |source: &String| {
            Pattern::new(source, Anchoring::Grouped, &budget)
                .map_err(|why| Failure::Usage(format!("--allow-remove {}: {why}", quote(source))))
        };
        let assertion = |source: &String| {
            Expression::compile(source, &[Variable::Plan], Place::top("--assert"), &budget)
                .map_err(|fault| Failure::Usage(fault.to_string()))
        };
        // What an incomplete plan lacks may be the very thing to fail on.
        let implied = (!fail_on.is_empty() && !allow_incomplete).then_some(Concern::Incomplete);
        let mut concerns: Vec<Concern> = fail_on.iter().copied().chain(implied).collect();
        concerns.sort();
        concerns.dedup();
        Ok(Self {
            concerns,
            allowed_removals: allow_remove.iter().map(pattern).collect::<Result<_, _>>()?,
            assertions: assertions.iter().map(assertion).collect::<Result<_, _>>()?,
        })
    }

    /// A sentence for each demand that the plan doesn't meet.
    pub(crate) fn objections(&self, plan: &Plan, mask: &Mask) -> Result<Vec<String>, Failure> {
        let found: Vec<String> = self.concerns.iter().flat_map(|it| self.find(*it, plan)).collect();
        let mut objections = Vec::new();
        objections.extend(
            (!found.is_empty()).then(|| format!("--fail-on: the plan {}", found.join(", and "))),
        );
        if !self.assertions.is_empty() {
            // They see what a reader does, so that none can test a guess at a secret.
            let json = mask.json(plan).and_then(|text| serde_json::from_str::<Json>(&text));
            let bindings = Bindings::object(&Document::from(&json.map_err(Failure::failed)?));
            objections.extend(self.assertions.iter().filter_map(|it| refute(it, &bindings)));
        }
        Ok(objections)
    }

    /// Words that complete "the plan …".
    fn find(&self, concern: Concern, plan: &Plan) -> Vec<String> {
        let some =
            |verb, count, noun| (count > 0).then(|| format!("{verb} {}", counted(count, noun)));
        let is_changed =
            |it: &ResourceChange| matches!(it.action, Action::Change | Action::Replace);
        let found = match concern {
            Concern::Remove => {
                vec![some("removes", plan.keys_with(|it| self.is_removal(it)).len(), "resource")]
            }
            Concern::Change => vec![
                some("changes", plan.keys_with(is_changed).len(), "resource"),
                some("loses", plan.lost_outputs.len(), "output"),
            ],
            Concern::Incomplete => vec![plan.incomplete.then(|| "is incomplete".to_owned())],
        };
        found.into_iter().flatten().collect()
    }

    fn is_removal(&self, change: &ResourceChange) -> bool {
        let destroys = match change.action {
            Action::Remove | Action::Abandon => true,
            Action::Replace => !change.is_job,
            Action::Move | Action::Orphan | Action::Create | Action::Change => false,
        };
        let allows = |it: &Pattern| it.matches(&change.key, &Budget::default()).unwrap_or(false);
        destroys && !self.allowed_removals.iter().any(allows)
    }
}

fn refute(assertion: &Expression, bindings: &Bindings) -> Option<String> {
    let (request, budget) = (Request::default(), Budget::default());
    match assertion.test(&Evaluator::new(&request, Numbers::WholeAreInts, &budget), bindings) {
        Ok(true) => None,
        Ok(false) => Some(format!("--assert: this is false: {}", assertion.source())),
        Err(fault) => Some(fault.to_string()),
    }
}
