//! `resources`.

use std::collections::BTreeSet;

use rollout_base::fault::Place;
use rollout_expr::{Expression, Interpolated, Variable};
use rollout_wire::Text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    compiler::Compiler,
    setting::{Dynamic, Object},
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["name", "resource"]))]
pub struct ResourceSpec {
    /// The resource's key in the pipeline. Changing it replaces the resource.
    name: String,
    /// The resource, with `apiVersion` and `kind`. Its values may hold `${CEL}`.
    resource: Dynamic<Object>,
    /// CEL. If it is false, the resource is not composed, and a live one is deleted.
    condition: String,
}

#[derive(Debug)]
pub struct ResourceEntry {
    pub place: String,
    pub name: Text,
    pub body: Interpolated,
    pub condition: Option<Expression>,
}

impl Compiler {
    pub(super) fn resource(
        &mut self,
        spec: &ResourceSpec,
        place: Place,
        keys: &mut BTreeSet<String>,
    ) -> ResourceEntry {
        ResourceEntry {
            place: place.to_string(),
            name: self.name(&spec.name, place, keys),
            body: self.body(&spec.resource.0, Variable::NATIVE, place.field("resource")),
            condition: self.cel(&spec.condition, Variable::NATIVE, place.field("condition")),
        }
    }

    /// The body of a resource to compose.
    pub(super) fn body(
        &mut self,
        body: &Json,
        variables: &[Variable],
        place: Place,
    ) -> Interpolated {
        for field in ["apiVersion", "kind"] {
            if body.is_object() && body[field].as_str().is_none_or(str::is_empty) {
                self.faults.add(place.field(field), "is required; add it");
            }
        }
        self.interpolated(body, variables, place)
    }
}
