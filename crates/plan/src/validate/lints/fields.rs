//! Fields that are read or written, but can't exist.

use rollout_base::fault::{Fault, quote, suggest};
use rollout_core::input::Input;
use rollout_expr::{Selection, Variable};
use rollout_wire::{FieldPath, Segment};
use serde_json::Value as Json;

use super::Surroundings;
use crate::files::{expressions, xr_fields};

const OF_STATE: [&str; 2] = ["composite", "resources"];
const OF_RESOURCE: [&str; 3] = ["resource", "connection_details", "ready"];
const OF_XR: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];

pub fn warnings(json: &Json, input: &Input, around: &Surroundings) -> Vec<Fault> {
    let mut found = expressions::misreads(json, input, |selection| misread(selection, around));
    if let Some(schema) = around.xrd {
        found.extend(undeclared_status(json, input, schema));
    }
    found
}

fn misread(Selection { variable, path }: &Selection, around: &Surroundings) -> Option<String> {
    let name = |segment: &Segment| match segment {
        Segment::Field(name) => name.to_string(),
        Segment::Index(_) | Segment::Wildcard => "[*]".to_owned(),
    };
    let names: Vec<String> = path.iter().map(name).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let of = variable.name();
    match (variable, &names[..]) {
        (Variable::Xr, _) => misread_xr(path, around),
        (Variable::Observed, ["composite", "resource", _, ..]) => misread_xr(&path[2..], around),
        (Variable::Observed | Variable::Desired, [field]) if !OF_STATE.contains(field) => {
            Some(format!("{of} has no field {}; {}", quote(field), suggest(field, OF_STATE)))
        }
        (
            Variable::Observed | Variable::Desired,
            ["composite", field] | ["resources", _, field],
        ) if !OF_RESOURCE.contains(field) && path.get(1) != Some(&Segment::Index(0)) => {
            let entry = FieldPath::from(path[..path.len() - 1].to_vec());
            let is_near = strsim::jaro_winkler(field, OF_RESOURCE[1]) > 0.8;
            let advice =
                if is_near { OF_RESOURCE[1].to_owned() } else { format!("resource.{field}") };
            Some(format!("{of}.{entry} has no field {}; write {of}.{entry}.{advice}", quote(field)))
        }
        (Variable::Observed, ["resources", key]) => unknown_key(key, around),
        _ => None,
    }
}

fn misread_xr(path: &[Segment], around: &Surroundings) -> Option<String> {
    let (Segment::Field(last), parent) = path.split_last()? else { return None };
    if parent.is_empty() {
        let message = || format!("an XR has no field {}; {}", quote(last), suggest(last, OF_XR));
        return (!OF_XR.contains(&&**last)).then(message);
    }
    let declared = xr_fields::siblings(around.xrd?, path)?;
    let parent = FieldPath::from(parent.to_vec()).to_string().replace("[0]", "[*]");
    Some(format!("the XRD has no field {} in {parent}; {}", quote(last), advice(last, declared)))
}

fn advice(name: &str, declared: Vec<&str>) -> String {
    if declared.is_empty() { "declare it there".to_owned() } else { suggest(name, declared) }
}

fn unknown_key(key: &str, around: &Surroundings) -> Option<String> {
    let keys = &around.pipeline.filter(|pipeline| pipeline.knows_all_keys())?.keys;
    // The keys of Usages and RolloutKinds, and of members past those that are assumed, are longer.
    let may_exist = |known: &str| {
        key.strip_prefix(known).is_some_and(|rest| {
            rest.starts_with(|next: char| next == '-' || next.is_ascii_digit()) || rest.is_empty()
        })
    };
    (!keys.is_empty() && !keys.iter().any(|known| may_exist(known))).then(|| {
        format!("no step composes {}; {}", quote(key), suggest(key, keys.iter().map(|it| &**it)))
    })
}

/// Crossplane fails to write the whole status over one field that the XRD lacks.
fn undeclared_status(json: &Json, input: &Input, schema: &Json) -> Vec<Fault> {
    let field = |name: &str| Segment::Field(name.into());
    let mut written: Vec<(String, Vec<Segment>)> = (input.composite.status.iter())
        .map(|it| (it.place.clone(), it.path.iter().map(|name| field(name)).collect()))
        .collect();
    if let Some(path) = json["statusField"].as_str().and_then(|it| it.parse::<FieldPath>().ok()) {
        let path = [&[field("status")], path.segments(), &[field("waiting")]].concat();
        written.push(("statusField".to_owned(), path));
    }
    let check = |(place, path): (String, Vec<Segment>)| {
        let first = |length| Some((length, xr_fields::siblings(schema, &path[..length])?));
        let (length, declared) = (2..=path.len()).find_map(first)?;
        let Segment::Field(last) = &path[length - 1] else { return None };
        let advice = match suggest(last, declared) {
            _ if place == "statusField" => {
                "declare it as an object with x-kubernetes-preserve-unknown-fields: true".to_owned()
            }
            near if near.starts_with("did you mean") => near,
            _ => "declare it".to_owned(),
        };
        let path = FieldPath::from(path[..length].to_vec());
        let message = format!(
            "the XRD lacks {path}, so Crossplane could not write the XR's status; {advice}"
        );
        Some(Fault::new(place, message))
    };
    written.into_iter().filter_map(check).collect()
}
