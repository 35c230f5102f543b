//! Finds the label maps of a kind in its schema.

use rollout_base::{fault::Fault, limits, limits::Budget};
use rollout_wire::{
    Document, Segment, Unreadable, Value,
    proto::{Capability, SchemaSelector},
    short_hash,
};

use super::kind::{FOR_PROVIDER, LabelMap, Maps, show_kind, under_for_provider};
use crate::{call::Call, input::Cloud};

const NAMES: [&str; 3] = ["labels", "userLabels", "resourceLabels"];

pub fn maps(call: &mut Call, cloud: Cloud, api_version: &str, kind: &str) -> Result<Maps, Fault> {
    call.budget.spend(2_000)?;
    let name = format!("rollout-schema-{}", short_hash(&[api_version, kind], 12));
    let answer = call.request.required_schemas.get(name.as_str());
    if answer.is_none() && !call.request.advertises(Capability::RequiredSchemas) {
        return Ok(Maps::Undiscoverable);
    }
    let selector = SchemaSelector { api_version: api_version.to_owned(), kind: kind.to_owned() };
    call.requirements.schemas.insert(name, selector);
    let Some(schema) = answer else { return Ok(Maps::Unfetched) };
    let Some(schema) = schema else { return Ok(Maps::NoSchema) };

    let part = |outer, inner| schema.map(&["properties", outer, "properties", inner]);
    let Some(spec) = part("spec", "forProvider") else { return Ok(Maps::Known(Vec::new())) };
    if cloud != Cloud::Gcp {
        return Ok(Maps::Known(Vec::from_iter(own_tags(&spec))));
    }
    let mut search = Search { path: FOR_PROVIDER.into(), found: Vec::new(), budget: call.budget };
    if let Some(status) = part("status", "atProvider") {
        search.block(&spec, &status).map_err(|fault| {
            Fault::new(format!("the schema of {}", show_kind(api_version, kind)), fault)
        })?;
    }
    Ok(Maps::Known(search.found))
}

/// Only the top level counts: a deeper `tags` may as well be a filter.
fn own_tags(for_provider: &Document) -> Option<LabelMap> {
    let tags = for_provider.map(&["properties", "tags"]).filter(is_string_map)?;
    let description = tags.text(&["description"]).unwrap_or_default();
    Some(LabelMap {
        immutable: description.contains("forces a new"),
        ..LabelMap::own(under_for_provider("tags"))
    })
}

fn is_string_map(field: &Document) -> bool {
    field.text(&["additionalProperties", "type"]).is_some_and(|name| name == "string")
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
            if is_string_map(field)
                && NAMES.contains(&&**name)
                && twins.get("terraformLabels").is_some()
            {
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
