//! An `AutoscalingGroup`'s list of tags.

use rollout_testkit::{assert_has, yaml};
use serde_json::{Value as Json, json};

use super::{case, cases, labelled, managed};

fn group(for_provider: &str) -> Json {
    managed("autoscaling.aws", "AutoscalingGroup", for_provider)
}

/// A later step with the same section must change nothing.
fn becomes(settings: &str, before: &str, after: &str) {
    for body in [before, after] {
        assert_eq!(labelled(&format!("{{clouds: [aws], {settings}}}"), group(body)), yaml(after));
    }
}

cases! { becomes:
    a_new_tag_stays_on_the_group("defaults: {A: b}", "{}", "tag: [{key: A, value: b, propagateAtLaunch: false}]");
    with_children_it_reaches_the_instances(
        "defaults: {A: b}, children: true", "{}", "tag: [{key: A, value: b, propagateAtLaunch: true}]");
    nothing_to_add_makes_no_list("", "{}", "{}");
    items_merge_by_key_and_keep_their_order(
        "defaults: {Z: default, A: default}, overrides: {M: forced}",
        "tag: [{key: Z, value: own, propagateAtLaunch: true}, {key: M, value: own, propagateAtLaunch: true}]",
        "tag: [{key: Z, value: own, propagateAtLaunch: true}, {key: M, value: forced, propagateAtLaunch: true},
            {key: A, value: default, propagateAtLaunch: false}]");
    a_renamed_item_keeps_its_propagation(
        "rename: {Old: New}, remove: [Tmp]", "tag: [{key: Tmp}, {key: Old, value: 1, propagateAtLaunch: true}]",
        "tag: [{key: New, value: '1', propagateAtLaunch: true}]");
    an_item_is_completed_and_not_repeated("", "tag: [{key: A}, {key: A}]", "tag: [{key: A, value: '', propagateAtLaunch: false}]");
    an_empty_list_of_the_oldest_version_is_filled(
        "defaults: {A: b}", "{tags: [], tag: []}", "{tags: [{key: A, value: b, propagate_at_launch: 'false'}], tag: []}");
    the_oldest_versions_list_is_used_where_the_body_has_it(
        "defaults: {A: b}", "tags: [{key: C, value: d, propagate_at_launch: 'true'}]",
        "tags: [{key: C, value: d, propagate_at_launch: 'true'}, {key: A, value: b, propagate_at_launch: 'false'}]");
}

fn is_fatal(tag: &str, part: &str) {
    let fatal = case("{clouds: [aws]}", group(&format!("tag: {tag}"))).fatal();
    assert_has(&fatal, &[r#"resource "a": spec.forProvider.tag"#, part]);
    assert!(!fatal.contains("hunter2"), "{fatal}");
}

cases! { is_fatal:
    a_key_with_two_values("[{key: A, value: hunter2}, {key: A, value: b}]", r#""A" is there twice"#);
    an_item_without_a_key("[{value: hunter2}]", "item 0 has no key");
    a_map("{A: hunter2}", "must be a list");
    too_many(&(0..51).map(|n| json!({"key": n, "value": "hunter2"})).collect::<Json>().to_string(), "limit of 50");
}

fn beside_a_group_tag(own: &str, reference: &str, is_tagged: bool) {
    let mut body = group(own);
    body["metadata"] = yaml("{name: pool, annotations: {crossplane.io/external-name: pool-1}}");
    let group_tag = managed("autoscaling.aws", "GroupTag", reference);
    let result = case("{defaults: {A: b}}", body).wants("b", group_tag).run();
    assert_eq!(result.body("a")["spec"]["forProvider"]["tag"][0]["key"] == "A", is_tagged);
    let warning = if is_tagged { "no warnings" } else { "its GroupTag" };
    assert_has(&result.condition("Configured"), &[warning]);
}

cases! { beside_a_group_tag:
    a_group_is_left_to_one_that_names_it("{}", "autoscalingGroupName: pool-1", false);
    or_that_refers_to_it("{}", "autoscalingGroupNameRef: {name: pool}", false);
    or_that_may_select_it("{}", "autoscalingGroupNameSelector: {matchControllerRef: true}", false);
    but_not_to_another_groups("{}", "autoscalingGroupName: eks-nodes", true);
    nor_if_it_has_a_list("tag: []", "autoscalingGroupName: pool-1", true);
}
