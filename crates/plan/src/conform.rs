//! Bodies that the API server would refuse, and reads of fields that no object can have.

use std::collections::BTreeMap;

use rollout_base::fault::{Fault, FaultKind, Place, join_some, quote, some_of, suggest};
use rollout_core::{input::Input, kube::names};
use rollout_expr::{Selection, UNKNOWN, Variable, holds_expression};
use rollout_wire::{FieldPath, Segment};
use serde_json::Value as Json;

use crate::{
    Failure,
    crds::Crds,
    files::{expressions, schemas, yaml::Node},
    plan::Plan,
};

/// Every kind has these, whatever its CRD declares.
const UNIVERSAL: [&str; 3] = ["apiVersion", "kind", "metadata"];
/// The lists of an input whose entries have a body, and the field that it is in.
const BODIES: [(&str, &str); 3] =
    [("resources", "resource"), ("groups", "template"), ("checks", "resource")];

/// The `apiVersion` and `kind` of each key that the inputs of a pipeline spell out.
pub struct Types(BTreeMap<String, (String, String)>);

impl Types {
    /// function-patch-and-transform's entries are like ours, with the body under `base`.
    pub fn of_inputs<'n>(inputs: impl IntoIterator<Item = &'n Node>) -> Self {
        let lists = inputs.into_iter().filter_map(|input| input.get("resources"));
        let typed = lists.flat_map(Node::items).filter_map(|entry| {
            let body = entry.get("resource").or(entry.get("base"))?;
            let type_meta = (body.text("apiVersion").to_owned(), body.text("kind").to_owned());
            Some((entry.text("name").to_owned(), type_meta))
        });
        Self(typed.collect())
    }
}

/// The mistakes in an input's bodies and reads, as far as its text tells.
pub fn input(json: &Json, input: &Input, types: &Types, crds: &Crds) -> Vec<Fault> {
    let mut found = expressions::misreads(json, input, |read| misread(read, types, crds));
    for (list, field) in BODIES {
        for (at, entry) in json[list].as_array().into_iter().flatten().enumerate() {
            let list = Place::top(list);
            let entry_place = list.item(at);
            let place = entry_place.field(field);
            found.extend(
                body(&entry[field], place, crds).unwrap_or_else(|it| vec![Fault::new(place, it)]),
            );
        }
    }
    found
}

/// Fails the plan if it sends what the API server would refuse, whichever step has composed that.
pub fn check_objects(mut plan: Plan, crds: &Crds) -> Result<Plan, Failure> {
    let mut found = Vec::new();
    for object in &plan.final_objects {
        if let Some(key) = object["metadata"]["annotations"][names::RESOURCE_KEY].as_str() {
            let faults = body(object, Place::Root, crds)?;
            found.extend(faults.iter().map(|fault| Fault::resource(key, fault)));
        }
    }
    if !found.is_empty() && plan.fatal.is_none() {
        plan.fatal = Some(format!("the API server would refuse\n{}", join_some(found, 10, "\n")));
        plan.incomplete = true;
    }
    Ok(plan)
}

fn body(body: &Json, place: Place, crds: &Crds) -> Result<Vec<Fault>, Failure> {
    let [api_version, kind] = ["apiVersion", "kind"].map(|it| body[it].as_str().unwrap_or(""));
    let (schema, mut found) = (crds.schema(api_version, kind)?, Vec::new());
    for (name, value) in body.as_object().into_iter().flatten() {
        if !UNIVERSAL.contains(&&**name) && name != "status" {
            field(name, value, &schema, place, &mut found);
        }
    }
    Ok(found)
}

fn field(name: &str, value: &Json, parent: &Json, place: Place, found: &mut Vec<Fault>) {
    let place = place.field(name);
    match lack(parent, name) {
        // A null removes the field from a template, and the API server never sees it.
        Some(_) if value.is_null() => {}
        Some(advice) => {
            let fault = Fault::new(place, format!("its CRD has no such field; {advice}"));
            found.push(fault.of_kind(FaultKind::UnknownField));
        }
        None => check(value, schemas::field(parent, name), place, found),
    }
}

fn check(value: &Json, schema: &Json, place: Place, found: &mut Vec<Fault>) {
    if let Some(message) = misfit(value, schema) {
        return found.push(Fault::new(place, message));
    }
    match value {
        _ if !schema.is_object() => {}
        Json::Object(map) => {
            map.iter().for_each(|(name, it)| field(name, it, schema, place, found));
        }
        Json::Array(items) => {
            for (at, item) in items.iter().enumerate() {
                check(item, &schema["items"], place.item(at), found);
            }
        }
        _ => {}
    }
}

/// Why the schema refuses the value itself. It never quotes the value, which may be a secret.
fn misfit(value: &Json, schema: &Json) -> Option<String> {
    let actual = match value {
        Json::Null => return None,
        Json::String(text) if holds_expression(text) || text.contains(UNKNOWN) => return None,
        Json::String(_) => "string",
        Json::Bool(_) => "boolean",
        Json::Number(number) if number.is_f64() => "number",
        Json::Number(_) => "integer",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    };
    let wanted = schema["type"].as_str()?;
    let takes_integer = wanted == "number" || schema["format"] == "int-or-string";
    if actual != wanted && !(actual == "integer" && takes_integer) {
        return Some(format!("its CRD takes the type {wanted}, and this has the type {actual}"));
    }
    let allowed = schema["enum"].as_array().filter(|allowed| !allowed.contains(value))?;
    Some(format!("its CRD takes only {}", some_of(allowed, 12)))
}

/// Advice, if a map of this schema can't have the field.
fn lack(schema: &Json, name: &str) -> Option<String> {
    let declared = schema["properties"].as_object().filter(|_| !schemas::is_open(schema))?;
    (!declared.contains_key(name)).then(|| suggest(name, declared.keys().map(String::as_str)))
}

fn misread(Selection { variable, path }: &Selection, types: &Types, crds: &Crds) -> Option<String> {
    use Segment::Field;
    let [Field(resources), Field(key), Field(resource), within @ ..] = &path[..] else {
        return None;
    };
    let is_of_body = matches!(variable, Variable::Observed | Variable::Desired)
        && (resources, resource) == (&"resources".into(), &"resource".into());
    let (api_version, kind) = types.0.get(&**key).filter(|_| is_of_body)?;
    let (Field(last), parent) = within.split_last()? else { return None };
    if matches!(&within[0], Field(top) if UNIVERSAL.contains(&&**top)) {
        return None;
    }
    // A file that doesn't parse is reported with the body.
    let schema = crds.schema(api_version, kind).ok()?;
    let schema = parent.iter().fold(&*schema, |schema, segment| match segment {
        Field(name) => schemas::field(schema, name),
        Segment::Index(_) | Segment::Wildcard => &schema["items"],
    });
    let (advice, parent) = (lack(schema, last)?, FieldPath::from(parent.to_vec()).to_string());
    let within = if parent.is_empty() { parent } else { format!(" in {parent}") };
    Some(format!("the CRD of {kind} has no field {}{within}; {advice}", quote(last)))
}
