//! Whether a wanted body changes a field that takes a new object.
//!
//! A live value may differ from the wanted one for good, through a webhook or a later step. So the
//! object notes what was wanted, which is a stored format (docs/formats.md).

use std::collections::BTreeMap;

use rollout_wire::{Document, FieldPath, Segment, Value};
use serde::{Deserialize, Serialize};

use super::{
    effect,
    mirror::{Mirrored, fingerprint},
    names,
    record::read_versioned,
};

const VERSION: u32 = 1;

/// By path, a fingerprint of what the body had there.
#[derive(Default, Deserialize, Serialize)]
pub struct Values {
    v: u32,
    values: BTreeMap<String, String>,
}

impl Values {
    pub fn of(body: &Document, paths: &[FieldPath]) -> Self {
        let body = &effect::as_stored(body);
        let values = paths.iter().map(|path| (path.to_string(), fingerprint_at(path, body)));
        Self { v: VERSION, values: values.collect() }
    }

    pub fn noted_on(live: &Document) -> Result<Self, String> {
        Ok(read_versioned(live, names::REPLACE)?.unwrap_or_default())
    }

    pub fn to_annotation(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// Whether the body changes the field. In doubt it does not, since an update loses nothing. So
    /// where nothing is noted, a difference from the live value counts only if the body `is_edited`.
    pub fn changes(
        &self,
        path: &FieldPath,
        live: &Document,
        wanted: &Document,
        xr: &Document,
        is_edited: bool,
    ) -> bool {
        let value = fingerprint_at(path, &effect::as_stored(wanted));
        let noted = self.values.get(&path.to_string());
        // Going back from a value that the provider has refused finds the cloud as it should be.
        let is_reported = reported(path).is_some_and(|twin| {
            !twin.values_in(live).is_empty() && fingerprint_at(&twin, live) == value
        });
        noted.map_or(is_edited, |noted| *noted != value)
            && !is_reported
            && live.type_meta() == wanted.type_meta()
            && effect::alters(live, wanted, xr, path, noted.is_some())
    }
}

/// The path in the spec of each field whose last update the provider has yet to report.
pub fn lagging(live: &Document, mirrored: &[Mirrored]) -> Vec<FieldPath> {
    let lagging = mirrored.iter().filter(|field| field.lags(live));
    let mut paths: Vec<FieldPath> =
        lagging.filter_map(|it| format!("spec.forProvider.{}", it.path).parse().ok()).collect();
    paths.dedup();
    paths
}

pub fn fingerprint_at(path: &FieldPath, object: &Document) -> String {
    fingerprint(&Value::from(path.values_in(object)))
}

/// Where a provider reports a field of the spec.
fn reported(path: &FieldPath) -> Option<FieldPath> {
    let field = |name: &'static str| Segment::Field(name.into());
    let rest = path.segments().strip_prefix(&[field("spec"), field("forProvider")])?;
    Some([&[field("status"), field("atProvider")], rest].concat().into())
}
