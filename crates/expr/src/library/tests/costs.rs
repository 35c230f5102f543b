//! Work that is far larger than its expression must use up a small budget.

use rollout_base::limits::{Budget, Effort};

use super::evaluate_with;
use crate::Numbers;

/// Operands that are cheap to build: 500 numbers, a map of as many, 20 kB of text, and a list
/// that holds 2⁴⁰ numbers in 40 shared levels.
fn with_operands(body: &str) -> String {
    let tree = format!("[1]{}", ".map(x, [x, x])".repeat(40));
    format!(
        "cel.bind(l, lists.range(500), cel.bind(m, l.transformMap(i, v, v), \
         cel.bind(s, xr.spec.long, cel.bind(tree, {tree}, {body}))))"
    )
}

/// Runs `work` 600 times, and absorbs any error but the limit.
fn repeat(work: &str) -> Result<(), String> {
    let source = with_operands(&format!("lists.range(600).all(n, size([{work}]) == 1 || true)"));
    evaluate_with(&source, Numbers::WholeAreInts, &Budget::new(Effort::Light)).map(drop)
}

#[test]
fn the_operands_alone_fit() {
    assert_eq!(repeat("[l, m, s, tree]"), Ok(()));
}

macro_rules! pays {
    ($($name:ident: $work:expr,)*) => {$(
        #[test]
        fn $name() {
            assert!(repeat($work).unwrap_err().contains("work limit"));
        }
    )*};
}

pays! {
    range: "lists.range(9223372036854775807)",
    slice: "l.slice(0, 500)",
    reverse_list: "l.reverse()",
    flatten: "tree.flatten(99)",
    sum: "l.sum()",
    max: "l.max()",
    greatest: "math.greatest(l)",
    index_of: "l.indexOf(-1)",
    is_sorted: "l.isSorted()",
    sort: "l.sort()",
    sort_long_text: "[s, s].sort()",
    sort_by: "l.sortBy(x, 0)",
    distinct: "l.distinct()",
    distinct_deep: "tree.distinct()",
    sets: "sets.intersects(l, [])",
    unwrap: "l.unwrapOpt()",
    merge: "m.merge({})",
    deep_merge: "{1: m}.deepMerge({1: {}})",
    transform_entries: "[1].transformMapEntry(i, v, m)",
    an_unused_binding: "cel.bind(x, tree.flatten(99), 1)",
    reverse_text: "s.reverse()",
    quote: "strings.quote(s)",
    split: "s.split('b', 2)",
    replace: "s.replace('b', '', 1)",
    format_deep: "'%s'.format([tree])",
    format_precision: "'%.100f'.format([1e308])",
    find: "s.find('b')",
    replace_by_pattern: "regex.replace('a', 'a', s)",
    json_deep: "json.marshal(tree)",
    json_text: "json.marshal(s)",
    yaml_deep: "yaml.marshal(tree)",
    unmarshal: "json.unmarshal(s)",
    hash: "hash.sha256(s)",
    hex: "hex.encode(s)",
    address: "isIP(s)",
    subnet: "cidrSubnet(s, 1, 1)",
    quantity: "isQuantity(s)",
    version: "isSemver(s, true)",
    duration: "duration(s)",
}

fn cost_of_finding_all(pattern: &str) -> usize {
    let budget = Budget::default();
    let source = format!("xr.spec.long.substring(18000).findAll('{pattern}')");
    evaluate_with(&source, Numbers::WholeAreInts, &budget).unwrap();
    budget.spent()
}

#[test]
fn a_search_that_may_read_to_the_end_for_each_match_pays_for_that() {
    assert!(cost_of_finding_all("a*b|a") > 10 * cost_of_finding_all("ab|a"));
}
