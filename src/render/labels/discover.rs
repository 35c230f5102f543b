//! Finds the label maps of a GCP kind in its schema.

use super::{LabelMap, Maps};
use crate::{
    call::Call,
    fault::{Fault, clip},
    limits::{self, Budget},
    wire::{
        Document, Segment, Unreadable, Value,
        proto::{Capability, SchemaSelector},
        short_hash,
    },
};

const NAMES: [&str; 3] = ["labels", "userLabels", "resourceLabels"];

pub fn maps(call: &mut Call, api_version: &str, kind: &str) -> Result<Maps, Fault> {
    call.budget.spend(2_000)?;
    let name = format!("rollout-schema-{}", short_hash(&[api_version, kind], 12));
    let answer = call.request.required_schemas.get(name.as_str());
    let shown = format!("{} of {}", clip(kind, 80), clip(api_version, 160));
    if answer.is_none() && !call.request.advertises(Capability::RequiredSchemas) {
        call.warnings.insert(format!(
            "labels.discover needs Crossplane 2.2 or newer, so {shown} is not labelled; if it has labels, \
             name them in labels.paths"
        ));
        return Ok(Maps::Known(Vec::new()));
    }
    let selector = SchemaSelector { api_version: api_version.to_owned(), kind: kind.to_owned() };
    call.requirements.schemas.insert(name, selector);
    let Some(schema) = answer else { return Ok(Maps::Unfetched) };
    let Some(schema) = schema else {
        call.warnings.insert(format!(
            "Crossplane has no schema for {shown}, so a new one is not labelled, and a live one is \
             not changed; if its CRD is installed, restart Crossplane"
        ));
        return Ok(Maps::NoSchema);
    };

    let part = |outer, inner| schema.map(&["properties", outer, "properties", inner]);
    let mut search = Search {
        path: ["spec", "forProvider"].map(|key| Segment::Field(key.into())).into(),
        found: Vec::new(),
        budget: call.budget,
    };
    if let Some((spec, status)) = part("spec", "forProvider").zip(part("status", "atProvider")) {
        search
            .block(&spec, &status)
            .map_err(|fault| Fault::new(format!("the schema of {shown}"), fault))?;
    }
    Ok(Maps::Known(search.found))
}

struct Search<'a> {
    path: Vec<Segment>,
    found: Vec<LabelMap>,
    budget: &'a Budget,
}

impl Search<'_> {
    /// Terraform reports `terraformLabels` beside exactly the maps that are the resource's labels.
    fn block(&mut self, spec: &Document, status: &Document) -> Result<(), Fault> {
        if self.path.len() >= limits::NESTING {
            return Err(Fault::new("", Unreadable::TooDeep));
        }
        if let Some((spec, status)) = spec.map(&["items"]).zip(status.map(&["items"])) {
            return self.under(Segment::Wildcard, &spec, &status);
        }
        let properties = |schema: &Document| {
            schema.map(&["properties"]).unwrap_or_default().entries().map_err(|e| Fault::new("", e))
        };
        let (fields, twins) = (properties(spec)?, Document::Open(properties(status)?));
        self.budget.spend(10 * (fields.len() + twins.len()))?;
        for (name, field) in fields.iter() {
            let (Value::Map(field), Some(twin)) = (field, twins.map(&[name])) else { continue };
            let segment = Segment::Field(name.clone());
            let is_string_map =
                field.text(&["additionalProperties", "type"]).is_some_and(|t| t == "string");
            if is_string_map && NAMES.contains(&&**name) && twins.get("terraformLabels").is_some() {
                self.budget.spend(10 * self.path.len())?;
                self.found.push(LabelMap::own([&self.path[..], &[segment]].concat().into()));
            } else {
                self.under(segment, field, &twin)?;
            }
        }
        Ok(())
    }

    fn under(&mut self, segment: Segment, spec: &Document, status: &Document) -> Result<(), Fault> {
        self.path.push(segment);
        self.block(spec, status)?;
        self.path.pop();
        Ok(())
    }
}
