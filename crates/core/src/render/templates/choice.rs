//! Which templates a resource asks for.

use std::{collections::BTreeMap, fmt};

use rollout_base::{
    fault::{Fault, quote},
    limits::Budget,
};
use rollout_wire::{Document, Text, Value};

use crate::{
    call::Call,
    input::{Apply, ApplyStrategy, Strategies, UpdateStrategy},
    kube::names,
};

pub const MERGE: &str = "rollout.fn.crossplane.io/template.merge";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Choice {
    pub name: Text,
    pub strategies: Strategies,
    /// Where the name comes from. `None` if the Composition spells it out, so that its author
    /// chose it, and not an XR's.
    pub named_by: Option<Text>,
}

/// A computed name may be a secret, so it is told by where it comes from.
impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.named_by {
            None => write!(f, "template {}", quote(&self.name)),
            Some(origin) => write!(f, "the template that {origin} names"),
        }
    }
}

/// The inner error is a failed expression, which only matters to a resource whose turn has come.
pub fn of_entry(apply: &Apply, call: &Call) -> Result<Result<Vec<Choice>, Fault>, Fault> {
    let mut choices = Vec::new();
    for setting in &apply.names {
        let names = match setting.get(&call.evaluator) {
            Ok(names) => names,
            Err(fault) => return Ok(Err(fault)),
        };
        let named_by = setting.computed_at().map(Text::from);
        choices.extend(names.into_iter().map(|name| Choice {
            name,
            strategies: apply.strategies,
            named_by: named_by.clone(),
        }));
    }
    if apply.from_composite {
        let from_xr = of_annotations(&call.xr, apply.strategies, call.budget);
        choices.extend(from_xr.map_err(|message| Fault::new("the XR", message))?);
    }
    Ok(Ok(choices))
}

/// The templates that an object's annotations name, in order.
pub fn of_annotations(
    object: &Document,
    mut strategies: Strategies,
    budget: &Budget,
) -> Result<Vec<Choice>, String> {
    let Some(annotations) = object.map(&["metadata", "annotations"]) else { return Ok(Vec::new()) };
    let invalid = |key: &str, wanted: &str| format!("annotation {} must be {wanted}", quote(key));
    match annotations.get(MERGE).as_ref().map(Value::scalar_text).as_ref().map(Option::as_deref) {
        // These are the spellings of Go's ParseBool.
        Some(Some("true" | "True" | "TRUE" | "t" | "T" | "1")) => {}
        None | Some(Some("false" | "False" | "FALSE" | "f" | "F" | "0")) => return Ok(Vec::new()),
        Some(_) => return Err(invalid(MERGE, "\"true\" or \"false\"")),
    }
    budget.spend(8 * annotations.len()).map_err(|exhausted| exhausted.to_string())?;
    let mut by_index = BTreeMap::new();
    for (key, value) in annotations.entries().map_err(|malformed| malformed.to_string())?.iter() {
        let Some(setting) = key.strip_prefix(names::TEMPLATE_PREFIX) else { continue };
        match (setting, value.as_str().unwrap_or_default()) {
            ("merge" | "pins", _) => {}
            ("updateStrategy", "onCreate") => strategies.update = UpdateStrategy::OnCreate,
            ("updateStrategy", "always") => strategies.update = UpdateStrategy::Always,
            ("updateStrategy", _) => return Err(invalid(key, "onCreate or always")),
            ("applyStrategy", "enforce") => strategies.apply = ApplyStrategy::Enforce,
            ("applyStrategy", "optional") => strategies.apply = ApplyStrategy::Optional,
            ("applyStrategy", _) => return Err(invalid(key, "enforce or optional")),
            (_, name) => {
                let digits =
                    setting.strip_suffix(".name").filter(|d| d.bytes().all(|b| b.is_ascii_digit()));
                let Some(index) = digits.and_then(|digits| digits.parse::<u64>().ok()) else {
                    return Err(invalid(
                        key,
                        "template.<number>.name, .merge, .updateStrategy or .applyStrategy",
                    ));
                };
                if name.is_empty() {
                    return Err(invalid(key, "a template's name"));
                }
                if by_index.insert(index, Text::from(name)).is_some() {
                    return Err(invalid(key, "the only one with its number"));
                }
            }
        }
    }
    let choice = |(index, name)| {
        let annotation = format!("the annotation {}{index}.name", names::TEMPLATE_PREFIX);
        Choice { name, strategies, named_by: Some(annotation.into()) }
    };
    Ok(by_index.into_iter().map(choice).collect())
}
