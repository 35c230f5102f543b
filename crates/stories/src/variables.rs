//! `variables` and `groups.NAME`.

use rollout_base::limits;
use rollout_testkit::{thing, yaml};
use serde_json::{Map, Value as Json, json};

use crate::harness::{Case, World};

const THING: &str = "apiVersion: example.org/v1, kind: Thing";

fn reader(expression: &str) -> String {
    format!("{{name: reader, resource: {{{THING}, spec: {{value: \"${{{expression}}}\"}}}}}}")
}

fn reading(expression: &str, rest: &str) -> Case {
    Case::native(&format!("{{resources: [{}], {rest}}}", reader(expression)))
}

#[track_caller]
fn value(case: &Case) -> Json {
    case.run().body("reader")["spec"]["value"].take()
}

#[test]
fn variables_use_each_other_in_any_order() {
    let variables = "variables: {a: '${vars.b.name}-${vars.b.sizes[1]}', b: {name: '${vars.c}', sizes: [1, '${1 + 1}']}, c: '${xr.metadata.name}'}";
    assert_eq!(value(&reading("vars.a", variables)), "shop-2");
}

#[test]
fn a_variable_keeps_the_types_that_json_lacks() {
    let variables = "variables: {ttl: {of: \"${duration('1h')}\"}, raw: \"${b'ab'}\"}";
    assert_eq!(value(&reading("vars.ttl.of.getMinutes() + size(vars.raw)", variables)), 62);
}

#[test]
fn an_absent_variable_is_an_absent_optional() {
    let read = |expression| value(&reading(expression, "variables: {size: '${xr.spec.?size}'}"));
    assert_eq!(read("vars.size"), Json::Null);
    assert_eq!(
        read("[vars.size.orValue(1), vars.?size.orValue(2), has(vars.size)]"),
        json!([1, 2, false])
    );
}

#[test]
fn a_variable_fails_only_what_uses_it() {
    let variables = "variables: {bad: '${xr.spec.nope}', late: '${context.id}', fine: 1}";
    assert_eq!(value(&reading("vars.fine == 1 ? 1 : vars.bad", variables)), 1);
    let fatal = reading("vars.bad", variables).fatal();
    assert!(fatal.contains("variables.bad: cannot evaluate \"xr.spec.nope\""), "{fatal}");
    let waiting = reading("vars.?late.orValue(1)", variables).run();
    assert_eq!(waiting.keys(), "");
    assert!(waiting.condition("Sequenced").contains("variables.late: cannot evaluate"));
}

#[test]
fn live_state_is_told_through_a_chain_of_variables() {
    let case = reading("1 / vars.a", "variables: {a: '${vars.b}', b: '${context.zero}'}");
    assert_eq!(case.set(&["context"], json!({"zero": 0})).keys(), "");
}

/// `v0` is `first`, and each later one is `next`, with `@` for the one before it.
fn chain(length: usize, first: &str, next: &str) -> Case {
    let link = |at: usize| next.replace('@', &format!("vars.v{}", at - 1));
    let mut variables: Map<_, _> =
        (1..length).map(|at| (format!("v{at}"), yaml(&link(at)))).collect();
    variables.insert("v0".to_owned(), yaml(first));
    reading(&format!("vars.v{}", length - 1), "").set(&["input", "variables"], variables.into())
}

#[test]
fn a_variable_is_computed_once() {
    assert_eq!(value(&chain(50, "1", "${@ + @}")), 1_u64 << 49);
}

#[test]
fn the_longest_chain_of_the_deepest_expressions_fits_the_stack() {
    let next = format!("${{@{}}}", " + 1".repeat(limits::EXPRESSION_DEPTH - 3));
    assert_eq!(value(&chain(limits::VARIABLES, "0", &next)), 255 * 125);
}

#[test]
fn a_value_that_doubles_with_each_variable_is_refused() {
    assert!(chain(60, "[1]", "{a: '${@}', b: '${@}'}").fatal().contains("work limit"));
}

#[test]
fn whole_numbers_keep_their_digits_inside_text() {
    let input = format!(
        "resources: [{{name: reader, resource: {{{THING}, spec: {{value: \"id-${{int('1234567890123456789')}}\"}}}}}}]"
    );
    assert_eq!(value(&Case::native(&input)), "id-1234567890123456789");
}

fatal! {
    a_whole_number_is_never_rounded: reading("[1234567890123456789]", "") => "would lose its last digits",
    a_loop_is_fatal: reading("1", "variables: {a: '${vars.b}', b: '${vars.a}'}") => "variables.a: these form a loop: vars.a needs vars.b needs vars.a",
    an_unknown_name_is_fatal: reading("vars.sise", "variables: {size: 1}") => "vars has no \"sise\"; did you mean \"size\"?",
    a_computed_name_is_fatal: reading("vars[xr.kind]", "variables: {a: 1}") => "vars has no value as a whole",
    too_many_variables_are_fatal: chain(limits::VARIABLES + 1, "1", "${@}") => "variables: has 257 entries, over the limit of 256",
    a_group_can_not_count_itself: reading("1", &format!("groups: [{{name: a, forEach: '${{groups.a}}', template: {{{THING}}}}}]")) => "groups.a needs groups.a",
    a_group_can_not_come_from_a_pattern_that_may_match_it:
        reading("1", &format!("groups: [{{name: all, members: ['.*']}}, {{name: a, forEach: '${{groups.all}}', template: {{{THING}}}}}]")) => "narrow the pattern",
    a_group_can_not_list_a_rollout_kind:
        reading("groups.all", "groups: [{name: all, members: ['r.*']}], rolloutKinds: [{name: rk, project: my-project, unitKind: u}]") => "can't list the RolloutKind \"rk\"",
}

const NAMES: &str = "groups.web.map(it, it.metadata.name)";

fn stamped() -> Case {
    reading(NAMES, &format!("groups: [{{name: web, forEach: [10, 9], template: {{{THING}}}}}]"))
}

#[test]
fn a_group_lists_its_wanted_members_in_natural_order() {
    assert_eq!(value(&stamped().observed("web-1 web-9 web-10")), json!(["web-9", "web-10"]));
}

#[test]
fn a_missing_member_makes_the_reader_wait() {
    let outcome = stamped().observed("web-9").run();
    assert_eq!(outcome.keys(), "web-10 web-9");
    assert!(
        outcome
            .condition("Sequenced")
            .contains("group \"web\": its member \"web-10\" does not exist yet")
    );
}

#[test]
fn a_terminating_member_makes_the_reader_wait() {
    let mut dying = thing("web-10");
    dying["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    assert_eq!(stamped().observed("web-9").live("web-10", dying).keys(), "web-10 web-9");
}

#[test]
fn an_optional_read_never_gives_a_short_list() {
    let groups = format!("groups: [{{name: web, replicas: 1, template: {{{THING}}}}}]");
    assert_eq!(reading("groups.?web.orValue([])", &groups).keys(), "web-1");
}

fn selected(condition: &str) -> Case {
    let input = format!(
        "{{resources: [{}, {{name: web-own, condition: '{condition}', resource: {{{THING}}}}}], groups: [\
           {{name: web, members: ['web-.*', group/extra]}}, {{name: extra, members: [group/db]}}, \
           {{name: db, replicas: 1, template: {{{THING}}}}}]}}",
        reader(NAMES)
    );
    Case::native(&input).desired("web-1 other").observed("web-1 web-old web-own db-1")
}

#[test]
fn a_group_of_selectors_lists_what_the_rules_see() {
    assert_eq!(value(&selected("true")), json!(["db-1", "web-1", "web-own"]));
    assert_eq!(value(&selected("false")), json!(["db-1", "web-1"]));
}

#[test]
fn a_member_whose_condition_waits_makes_the_reader_wait() {
    assert_eq!(selected("context.on").keys(), "db-1 other web-1 web-own");
}

#[test]
fn a_later_step_waits_for_members_that_an_earlier_one_does_not_know_yet() {
    let first =
        format!("groups: [{{name: web, forEach: '${{context.none}}', template: {{{THING}}}}}]");
    let second = format!(
        "{{conditionPrefix: B, groups: [{{name: web, members: ['web-(eu|us)']}}], resources: [{}]}}",
        reader(NAMES)
    );
    let mut world = World::new(&first, "{}").then(&second);
    world.converge();
    assert_eq!(world.keys(), "");
}

fn listed_world(order: &str) -> World {
    let input = format!(
        "{{{order}: true, variables: {{names: '${{{NAMES}}}'}}, \
          resources: [{{name: lb, resource: {{{THING}, spec: {{of: '${{vars.names}}', image: '${{xr.spec.image}}'}}}}}}], \
          groups: [{{name: web, forEach: '${{xr.spec.webs}}', template: {{{THING}, spec: {{image: '${{xr.spec.image}}'}}}}}}]}}"
    );
    let mut world = World::new(&input, "{webs: [a, b], image: v1}");
    world.converge();
    world
}

#[test]
fn a_reader_is_updated_after_the_group_that_it_reads_through_a_variable() {
    let mut world = listed_world("orderUpdates");
    world.set_spec("image", "v2");
    assert_eq!(world.batches(), ["web-a web-b", "lb"]);
}

#[test]
fn a_member_stays_until_its_reader_has_settled_without_it() {
    let mut world = listed_world("orderRemovals");
    world.set_spec("webs", yaml("[b]"));
    for _ in 0..3 {
        world.reconcile();
    }
    assert_eq!(world.keys(), "lb web-a web-b");
    assert_eq!(world.get("lb")["spec"]["of"], json!([world.get("web-b")["metadata"]["name"]]));
    world.converge();
    assert_eq!(world.keys(), "lb web-b");
}

#[test]
fn a_deleted_member_leaves_its_reader_as_it_is() {
    let mut world = listed_world("orderRemovals");
    let before = world.get("lb")["spec"].clone();
    world.cluster.remove("web-a");
    world.reconcile();
    assert_eq!(world.get("lb")["spec"], before);
}
