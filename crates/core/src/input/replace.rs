//! `replace`: the resources that are deleted and created again when certain fields change.

use rollout_base::fault::{Place, quote};
use rollout_wire::{FieldPath, Segment};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Selector, compiler::Compiler};
use crate::kube::names;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["match"]))]
pub struct ReplaceSpec {
    /// Selectors for the resources.
    #[serde(rename = "match")]
    select: Vec<String>,
    /// Paths, such as `spec.forProvider.zone`. Default: the fields of the resource's kind that
    /// Kubernetes can't change.
    when: Vec<String>,
}

#[derive(Debug)]
pub struct Replace {
    pub place: String,
    pub select: Vec<Selector>,
    /// Empty for the kind's own immutable fields.
    pub when: Vec<FieldPath>,
}

impl Compiler {
    pub(super) fn replace(&mut self, spec: &ReplaceSpec, place: Place) -> Replace {
        Replace {
            place: place.to_string(),
            select: self.some_selectors(&spec.select, place.field("match")),
            when: self.each(&spec.when, place.field("when"), |compiler, text, place| {
                let path = compiler.path(text, place)?;
                if !is_users_field(&path) {
                    let message = format!(
                        "{} can't cause a replacement; name a field of the spec or the data, or one \
                         label or annotation",
                        quote(text)
                    );
                    compiler.faults.add(place, message);
                }
                Some(as_stored(path))
            }),
        }
    }
}

/// Crossplane renames nothing, and it and this function write the rest of `metadata` themselves.
fn is_users_field(path: &FieldPath) -> bool {
    match path.segments() {
        [Segment::Field(top), Segment::Field(map), Segment::Field(key)] if top == "metadata" => {
            matches!(&**map, "annotations" | "labels") && !key.starts_with(names::PREFIX)
        }
        [Segment::Field(top), ..] => {
            !matches!(&**top, "apiVersion" | "kind" | "metadata" | "status")
        }
        _ => false,
    }
}

/// The API server keeps a Secret's `stringData` in its `data`.
fn as_stored(path: FieldPath) -> FieldPath {
    match path.segments() {
        [Segment::Field(top), rest @ ..] if top == "stringData" => {
            [&[Segment::Field("data".into())], rest].concat().into()
        }
        _ => path,
    }
}
