//! Where each kind of provider-upjet-gcp keeps its labels.

use std::{collections::BTreeMap, sync::LazyLock};

use super::LabelMap;

/// `tools/propose_label_paths.py` proposes new rows.
const ROWS: &str = include_str!("gcp-paths.tsv");

type Table = BTreeMap<&'static str, BTreeMap<&'static str, Vec<LabelMap>>>;

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::new();
    for [service, kind, path, role, immutable] in rows() {
        let maps = table.entry(service).or_default().entry(kind).or_default();
        if let (Ok(path), "own" | "child") = (path.parse(), role) {
            maps.push(LabelMap {
                is_child: role == "child",
                immutable: immutable == "yes",
                ..LabelMap::own(path)
            });
        }
    }
    table
});

pub fn rows() -> impl Iterator<Item = [&'static str; 5]> {
    let lines = ROWS.lines().filter(|line| !line.starts_with('#')).skip(1);
    lines.filter_map(|line| line.split('\t').collect::<Vec<_>>().try_into().ok())
}

/// The service of a GCP provider's group, in either scope.
pub fn service(group: &str) -> Option<&str> {
    group.strip_suffix(".gcp.upbound.io").or_else(|| group.strip_suffix(".gcp.m.upbound.io"))
}

/// `None` for a kind that the table lacks.
pub fn maps(service: &str, kind: &str) -> Option<&'static [LabelMap]> {
    TABLE.get(service)?.get(kind).map(Vec::as_slice)
}
