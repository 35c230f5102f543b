//! `rules`, and the selectors that every section shares.

use rollout_base::{
    fault::{Place, quote},
    pattern::Pattern,
};
use rollout_expr::{Expression, Variable};
use rollout_wire::Text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Dialect, compiler::Compiler};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["sequence"]))]
pub struct RuleSpec {
    /// Steps, in order. A step is a selector, which is a pattern over resource keys in Go's regex
    /// syntax, `group/NAME` or `lookup/NAME`, or else a map with the fields below.
    pub sequence: Vec<StepSpec>,
    /// CEL. If it is false, the rule does not order creation or updates, but keeps its Usages.
    pub condition: String,
    /// Do not order deletion: compose no Usages for this rule, and leave it out of `orderRemovals`
    /// unless it has a CRD, an XRD or a package in it. Default false.
    pub create_only: bool,
    /// Order only deletion, and not creation or updates. Default false.
    pub delete_only: bool,
    /// The name of a capture group. The rule applies once for each value that it captures.
    pub per: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum StepSpec {
    Selector(String),
    Full(FullStepSpec),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["match"]))]
pub struct FullStepSpec {
    /// Selectors for the step's resources.
    #[serde(rename = "match")]
    select: Vec<String>,
    /// Selectors for resources to leave out.
    except: Vec<String>,
    /// Pass over the step if it matches nothing, instead of blocking those after it. Default false.
    optional: bool,
}

#[derive(Debug)]
pub enum Selector {
    Pattern(Pattern),
    /// A position in [`super::Input::groups`].
    Group(usize),
    /// A position in [`super::Input::lookups`]. It selects no composed resource.
    Lookup(usize),
}

impl Selector {
    pub fn captures(&self, name: &str) -> bool {
        matches!(self, Self::Pattern(pattern) if pattern.has_group(name))
    }
}

#[derive(Debug)]
pub struct Rule {
    pub place: String,
    pub steps: Vec<Step>,
    pub condition: Option<Expression>,
    pub orders_creation: bool,
    pub orders_deletion: bool,
    pub per: Option<String>,
}

impl Rule {
    /// The steps as Go prints a list.
    pub fn describe(&self) -> String {
        let steps: Vec<&str> = self.steps.iter().map(|step| &*step.label).collect();
        format!("[{}]", steps.join(" "))
    }
}

#[derive(Debug)]
pub struct Step {
    /// The step as messages name it.
    pub label: Text,
    pub select: Vec<Selector>,
    pub except: Vec<Selector>,
    pub optional: bool,
}

impl Compiler {
    pub(super) fn rule(&mut self, spec: RuleSpec, place: Place) -> Option<Rule> {
        if spec.create_only && spec.delete_only {
            self.faults.add(place, "createOnly and deleteOnly are both true; keep one");
        }
        let variables = match self.dialect {
            Dialect::Sequencer => Variable::SEQUENCER,
            Dialect::Native | Dialect::Fleet => Variable::NATIVE,
        };
        let written = spec.sequence.len();
        let steps = self.each(spec.sequence, place.field("sequence"), Self::step);
        let per = Some(spec.per).filter(|name| !name.is_empty());
        if let Some(name) = &per
            && steps.len() == written
            && !steps.iter().flat_map(|step| &step.select).any(|selector| selector.captures(name))
        {
            let message =
                format!("no step captures {}; write (?P<NAME>.*) in its patterns", quote(name));
            self.faults.add(place.field("per"), message);
        }
        let condition = self.cel(&spec.condition, variables, place.field("condition"));
        (steps.len() == written).then(|| Rule {
            place: place.to_string(),
            steps,
            condition,
            orders_creation: !spec.delete_only,
            orders_deletion: !spec.create_only,
            per,
        })
    }

    fn step(&mut self, spec: StepSpec, place: Place) -> Option<Step> {
        match spec {
            StepSpec::Selector(source) => {
                let select = vec![self.selector_or_lookup(&source, place)?];
                Some(Step { label: source.into(), select, except: Vec::new(), optional: false })
            }
            StepSpec::Full(step) => {
                let select = self.selectors_or_lookups(&step.select, place.field("match"));
                let except = self.selectors(&step.except, place.field("except"));
                let label = step.select.join(", ").into();
                (select.len() == step.select.len()).then_some(Step {
                    label,
                    select,
                    except,
                    optional: step.optional,
                })
            }
        }
    }

    /// Selectors, of which there must be one at least.
    pub(super) fn some_selectors(&mut self, sources: &[String], place: Place) -> Vec<Selector> {
        self.require_some(sources, place);
        self.selectors(sources, place)
    }

    /// The same, where `lookup/NAME` is allowed.
    pub(super) fn selectors_or_lookups(
        &mut self,
        sources: &[String],
        place: Place,
    ) -> Vec<Selector> {
        self.require_some(sources, place);
        self.each(sources, place, |compiler, source, place| {
            compiler.selector_or_lookup(source, place)
        })
    }

    fn require_some(&mut self, sources: &[String], place: Place) {
        if sources.is_empty() {
            self.faults.add(place, "has no selector; add one, or .* for every resource");
        }
    }
}
