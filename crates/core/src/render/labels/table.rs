//! Where each kind of the clouds' Upjet providers keeps its labels. The tables are sorted text that
//! is searched in place, so nothing is built from them, and a call reads only a few lines.

use super::kind::{LabelMap, under_for_provider};
use crate::{common::sorted_lines::skip_while_less, input::Cloud};

/// `tools/propose_label_paths.py` proposes new rows.
pub fn text(cloud: Cloud) -> &'static str {
    match cloud {
        Cloud::Gcp => include_str!("gcp-paths.tsv"),
        Cloud::Aws => include_str!("aws-paths.tsv"),
        Cloud::Azure => include_str!("azure-paths.tsv"),
    }
}

pub enum Listing {
    Unlisted,
    /// The kind had no field like labels when the table was made.
    NoFields,
    Maps(Vec<LabelMap>),
}

pub fn find(cloud: Cloud, service: &str, kind: &str) -> Listing {
    let compare = |line: &str| line.split('\t').take(2).cmp([service, kind]);
    let rows = skip_while_less(text(cloud), compare).lines();
    let mut maps = Vec::new();
    let mut is_listed = false;
    for row in rows.take_while(|row| compare(row).is_eq()) {
        let mut columns = row.split('\t').skip(2);
        let Some((path, role)) = columns.next().zip(columns.next()) else {
            return Listing::NoFields;
        };
        is_listed = true;
        if matches!(role, "own" | "child") {
            maps.push(LabelMap {
                is_child: role == "child",
                immutable: columns.next() == Some("yes"),
                ..LabelMap::own(under_for_provider(path))
            });
        }
    }
    if is_listed { Listing::Maps(maps) } else { Listing::Unlisted }
}
