//! `checks`, and the stages' references to them.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::{
    fault::{Place, quote, suggest},
    limits,
};
use rollout_expr::{Interpolated, Variable};
use rollout_wire::Text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Dialect, Setting,
    compiler::Compiler,
    pacing::positive_seconds,
    setting::{Dynamic, Object},
};
use crate::kube::query::is_label_value;

/// In seconds.
const DEFAULT_TIMEOUT: i64 = 900;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["name", "resource"]))]
pub struct CheckSpec {
    /// What stages call it.
    pub name: String,
    /// It fails unless it has passed by then. A Go duration. Default `15m`.
    timeout: Dynamic<String>,
    /// The resource, such as a Job, without a name. The check passes when that is ready. Its values
    /// may hold `${CEL}`, which can read `members`, the live objects on trial.
    resource: Dynamic<Object>,
}

#[derive(Debug)]
pub struct Check {
    pub place: String,
    /// In seconds.
    pub timeout: Setting<i64>,
    pub body: Interpolated,
}

impl Compiler {
    /// By name.
    pub(super) fn checks(&mut self, specs: &[CheckSpec]) -> BTreeMap<Text, Check> {
        let (place, mut names) = (Place::top("checks"), BTreeSet::new());
        self.is_within(specs.len(), limits::CHECKS, place);
        let checks = self.each(specs, place, |compiler, spec, place| {
            if is_label_value(&spec.name) {
                compiler.name(&spec.name, place, &mut names);
            } else {
                let message = format!(
                    "got {}; want up to 63 letters, digits and hyphens, such as smoke",
                    quote(&spec.name)
                );
                compiler.faults.add(place.field("name"), message);
            }
            let (body, at) = (&spec.resource.0, place.field("resource"));
            if !body["metadata"]["name"].is_null() {
                let message =
                    "each run of a check is a new object with a name of its own; leave this out";
                compiler.faults.add(at.field("metadata").field("name"), message);
            }
            let timeout =
                compiler.setting(&spec.timeout.0, place.field("timeout"), positive_seconds);
            let check = Check {
                place: place.to_string(),
                timeout: timeout.unwrap_or(Setting::Fixed(DEFAULT_TIMEOUT)),
                body: compiler.body(body, Variable::CHECK, at),
            };
            Some((Text::from(spec.name.as_str()), check))
        });
        checks.into_iter().collect()
    }

    pub(super) fn checks_of_stage(&mut self, names: &[String], place: Place) -> BTreeSet<Text> {
        if self.dialect == Dialect::Fleet && !names.is_empty() {
            let message = "a Fleet composes nothing, and waits for the checks that its XRs run; put \
                           this in a stage of the Composition";
            self.faults.add(place, message);
            return BTreeSet::new();
        }
        let known = self.each(names, place, |compiler, name, place| {
            if compiler.check_names.contains(name) {
                return Some(Text::from(name.as_str()));
            }
            let fix = suggest(name, compiler.check_names.iter().map(String::as_str));
            compiler.faults.add(place, format!("no check is named {}; {fix}", quote(name)));
            None
        });
        known.into_iter().collect()
    }
}
