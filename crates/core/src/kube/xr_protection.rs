//! What a parent can tell of an XR's protection: the Usage that makes Crossplane refuse to delete
//! it, and a condition on its resources. Both are stored formats (docs/formats.md).

use rollout_wire::{Document, Text, short_hash};

use super::{
    guard::Level,
    names,
    recognize::{is_usage, machinery},
};

const REASON: &str = "the Composition sets protectComposite";
const STEM_BYTES: usize = 43;

/// The reason of `ResourcesProtected`, by the strongest level among the XR's resources.
pub fn reason(level: Option<Level>) -> &'static str {
    match level {
        Some(Level::Prevented) => "RemovalPrevented",
        Some(Level::Data) => "HoldsData",
        Some(Level::Allowed) | None => "NothingToLose",
    }
}

/// A failed reconcile wipes the reason, and then the XR is taken to hold data.
pub fn level_of(published: &str) -> Option<Level> {
    let mut levels = [None, Some(Level::Prevented)].into_iter();
    levels.find(|level| reason(*level) == published).unwrap_or(Some(Level::Data))
}

pub fn published_level(object: &Document) -> Option<Level> {
    level_of(object.condition(names::RESOURCES_PROTECTED)?.field("reason"))
}

/// It has no `by` and no `replayDeletion`, so dropping it deletes nothing.
pub fn usage(xr: &Document, (api_version, kind): (Text, Text)) -> Document {
    let (xr_api_version, xr_kind) = xr.type_meta();
    let of = Document::of([
        ("apiVersion", xr_api_version.into()),
        ("kind", xr_kind.into()),
        ("resourceRef", Document::of([("name", xr.meta("name").into())]).into()),
    ]);
    Document::of([
        ("apiVersion", api_version.into()),
        ("kind", kind.into()),
        ("metadata", Document::of([("name", name(xr).into())]).into()),
        ("spec", Document::of([("of", of.into()), ("reason", REASON.into())]).into()),
    ])
}

/// Whether the object is an XR that has composed such a Usage.
pub fn is_protected(object: &Document) -> bool {
    let mut composed = machinery(object).list(&["resourceRefs"]).maps();
    composed.any(|reference| is_usage(&reference) && reference.str(&["name"]) == name(object))
}

fn name(xr: &Document) -> String {
    let name = xr.meta("name");
    let stem = name[..name.floor_char_boundary(STEM_BYTES)].trim_end_matches(['.', '-']);
    format!("{stem}-{}-protection", short_hash(&[&xr.group_kind().to_string(), &name], 8))
}
