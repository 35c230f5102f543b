//! The built-in tables, row by row.

use std::collections::BTreeSet;

use rollout_core::{
    input::Cloud,
    render::labels::{table, table::Listing},
};
use serde_json::{Value as Json, json};

use super::{cases, labelled, managed};

fn rows(cloud: Cloud) -> impl Iterator<Item = Vec<&'static str>> {
    let lines = table::text(cloud).lines().skip_while(|line| line.starts_with('#'));
    lines.map(|line| line.split('\t').collect())
}

fn finds_every_kind(cloud: Cloud, all: usize, with_own: usize) {
    let kinds: BTreeSet<_> = rows(cloud).map(|row| (row[0], row[1])).collect();
    assert_eq!(kinds.len(), all);
    assert!(rows(cloud).is_sorted_by_key(|row| (row[0], row[1])), "the search needs sorted rows");
    let mut found_with_own = 0;
    for (service, kind) in kinds {
        match table::find(cloud, service, kind) {
            Listing::Unlisted => panic!("{service} {kind} is not found"),
            Listing::NoFields => {}
            Listing::Maps(maps) => {
                found_with_own += usize::from(maps.iter().any(|map| !map.is_child));
            }
        }
        assert!(matches!(table::find(cloud, service, &format!("{kind}_")), Listing::Unlisted));
    }
    assert_eq!(found_with_own, with_own);
    for beyond in ["", "~", "é"] {
        assert!(matches!(table::find(cloud, beyond, beyond), Listing::Unlisted));
    }
}

cases! { finds_every_kind:
    gcp_kinds(Cloud::Gcp, 406, 114);
    aws_kinds_with_a_map_and_the_one_with_a_list(Cloud::Aws, 1_030, 539 + 1);
    azure_kinds(Cloud::Azure, 767, 294);
}

/// In both scopes, and with blocks as lists. The resource has `own`, which must become `valid`.
fn every_row_works(cloud: Cloud, own: &Json, valid: &Json) {
    let section = "{defaults: {team: a}}";
    for row in rows(cloud).filter(|row| row.len() > 2 && row[1] != "AutoscalingGroup") {
        let [service, kind, path, role, "yes" | "no"] = row[..] else { panic!("{row:?}") };
        let mut expected = if matches!(role, "own" | "child") { valid } else { own }.clone();
        if role == "own" {
            expected["team"] = "a".into();
        }
        for (scope, wraps) in [(".m", false), ("", false), ("", true)] {
            let nest = |labels: &Json| {
                path.rsplit('.').enumerate().fold(labels.clone(), |inner, (depth, segment)| {
                    let is_list = segment.ends_with("[*]") || wraps && depth > 0;
                    json!({segment.trim_end_matches("[*]"): if is_list { json!([inner]) } else { inner }})
                })
            };
            let group =
                format!("{service}.{}{scope}", cloud.name()).replace("azure.azure", "azure");
            let result = labelled(section, managed(&group, kind, &nest(own).to_string()));
            let top = path.split(['.', '[']).next().unwrap();
            assert_eq!(result[top], nest(&expected)[top], "{group} {kind} {path}");
        }
    }
}

cases! { every_row_works:
    gcp_rows(Cloud::Gcp, &json!({"Own": "X"}), &json!({"own": "x"}));
    aws_rows(Cloud::Aws, &json!({"aws:Own": "X"}), &json!({"x-aws:Own": "X"}));
    azure_rows(Cloud::Azure, &json!({"O/wn": "X"}), &json!({"O-wn": "X"}));
}
