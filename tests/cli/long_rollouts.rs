//! A long rollout is played many batches at a time, and its plan reads as if it had not been.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::changes::{change, entry};

fn group(name: &str, size: usize, version: usize, pacing: &str) -> String {
    let template =
        format!("{{apiVersion: x/v1, kind: K, spec: {{v: {version}, zone: '${{index % 2}}'}}}}");
    format!("{{name: {name}, replicas: {size}, template: {template}, pacing: {{{pacing}}}}}")
}

/// The wave of each key that changes, from the input of version 1 to that of version 2.
fn waves(input: impl Fn(usize) -> String, flags: &[&str]) -> BTreeMap<String, u64> {
    let ran = change(&input(1), &input(2), &[], &[&["--output=json"], flags].concat());
    let plan: Json = ran.stdout.parse().unwrap();
    let wave = |it: &Json| (it["key"].as_str().unwrap().to_owned(), it["order"].as_u64().unwrap());
    plan["changes"].as_array().unwrap().iter().map(wave).collect()
}

fn members(name: &str, size: u64, wave: impl Fn(u64) -> u64) -> BTreeMap<String, u64> {
    (1..=size).map(|n| (format!("{name}-{n}"), wave(n))).collect()
}

#[test]
fn creations_updates_and_removals_keep_to_the_cap() {
    let sized = |sizes: [usize; 2]| {
        move |v: usize| format!("groups: [{}]", group("web", sizes[v - 1], v, "maxConcurrent: 2"))
    };
    assert_eq!(waves(sized([0, 41]), &[]), members("web", 41, |n| n.div_ceil(2)));
    assert_eq!(waves(sized([41, 41]), &[]), members("web", 41, |n| n.div_ceil(2)));
    assert_eq!(waves(sized([41, 0]), &[]), members("web", 41, |n| (42 - n).div_ceil(2)));
}

#[test]
fn what_waits_for_one_member_follows_it_at_once() {
    let input = |v: usize| {
        let (web, dns) = (group("web", 60, v, "maxConcurrent: 1"), entry("dns", &v.to_string()));
        format!("groups: [{web}], resources: [{dns}], rules: [{{sequence: [web-23, dns]}}]")
    };
    let mut expected = members("web", 60, |n| n);
    expected.insert("dns".into(), 24);
    assert_eq!(waves(input, &[]), expected);
}

#[test]
fn a_member_that_joins_the_queue_late_goes_in_its_turn() {
    let input = |v: usize| {
        let web = group("web", 50, v, "maxConcurrent: 1");
        format!("groups: [{web}], rules: [{{sequence: [web-20, web-3]}}]")
    };
    let wave = |n| if n == 3 { 20 } else { n - u64::from((4..=20).contains(&n)) };
    assert_eq!(waves(input, &[]), members("web", 50, wave));
}

#[test]
fn groups_go_side_by_side_and_one_after_another() {
    let input = |v: usize| {
        let groups = [("a", 50, 1), ("b", 45, 3), ("c", 30, 2)]
            .map(|(name, size, cap)| group(name, size, v, &format!("maxConcurrent: {cap}")));
        format!("groups: [{}], rules: [{{sequence: [group/b, group/c]}}]", groups.join(", "))
    };
    let mut expected = members("a", 50, |n| n);
    expected.extend(members("b", 45, |n| n.div_ceil(3)));
    expected.extend(members("c", 30, |n| 15 + n.div_ceil(2)));
    assert_eq!(waves(input, &[]), expected);
}

#[test]
fn a_stage_a_location_and_a_failure_each_end_a_batch() {
    let paced =
        |pacing: &'static str| move |v| format!("groups: [{}]", group("web", 70, v, pacing));
    let staged = paced("maxConcurrent: 2, stages: [{count: 31, approval: true}]");
    let wave = |n: u64| if n <= 31 { n.div_ceil(2) } else { 16 + (n - 31).div_ceil(2) };
    assert_eq!(waves(staged, &[]), members("web", 70, wave));

    let zoned = paced("maxConcurrent: 2, oneLocationAtATime: string(object.spec.zone)");
    let wave = |n: u64| n.div_ceil(2).div_ceil(2) + 18 * (n % 2);
    assert_eq!(waves(zoned, &[]), members("web", 70, wave));

    let failed = waves(paced("maxConcurrent: 2"), &["--assume-failed=web-33"]);
    assert_eq!(failed, members("web", 34, |n| n.div_ceil(2)));
}
