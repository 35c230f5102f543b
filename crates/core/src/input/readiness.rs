//! `readiness`.

use rollout_base::fault::Place;
use rollout_expr::{Expression, Variable};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Selector, compiler::Compiler};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ReadinessSpec {
    /// Judge a resource that no check matches by its kind, or else by `Ready=True`. Default true.
    auto: Option<bool>,
    /// Where `Ready=True` decides, also require `Synced=True`. Default false.
    require_synced: bool,
    /// Your own rules. The first that matches a resource decides.
    checks: Vec<CheckSpec>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["match", "expression"]))]
struct CheckSpec {
    /// Selectors for the resources to judge.
    #[serde(rename = "match")]
    select: Vec<String>,
    /// CEL, with the observed resource as `object`. A missing field means not ready.
    expression: String,
}

/// The default judges nothing, as in the sequencer dialect.
#[derive(Debug, Default)]
pub struct Readiness {
    pub auto: bool,
    pub require_synced: bool,
    pub checks: Vec<(Vec<Selector>, Expression)>,
}

impl Compiler {
    pub(super) fn readiness(&mut self, spec: ReadinessSpec) -> Readiness {
        let section = Place::top("readiness");
        let checks = self.each(spec.checks, section.field("checks"), |compiler, check, place| {
            let select = compiler.selectors_or_lookups(&check.select, place.field("match"));
            let place = place.field("expression");
            if check.expression.is_empty() {
                compiler
                    .faults
                    .add(place, "is empty; write CEL such as object.status.state == 'RUNNING'");
            }
            Some((select, compiler.cel(&check.expression, Variable::OBJECT, place)?))
        });
        Readiness { auto: spec.auto.unwrap_or(true), require_synced: spec.require_synced, checks }
    }
}
