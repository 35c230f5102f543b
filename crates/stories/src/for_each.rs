//! `forEach`: members with stable keys.

use rollout_core::kube::names;
use rollout_testkit::{thing, yaml};
use serde_json::json;

use crate::harness::{Case, World};

const THING: &str = "apiVersion: example.org/v1, kind: Thing";

fn group(fields: &str) -> String {
    format!("groups: [{{name: env, {fields}, template: {{{THING}, spec: {{of: '${{item}}'}}}}}}]")
}

fn over(collection: &str, fields: &str) -> Case {
    Case::native(&group(&format!("forEach: '${{xr.spec.envs}}' {fields}")))
        .xr("spec", &format!("{{envs: {collection}}}"))
}

fn member(key: &str) -> serde_json::Value {
    let mut member = thing(key);
    member["metadata"]["labels"] = json!({names::GROUP: "env"});
    member
}

#[test]
fn removing_an_item_deletes_its_member_and_touches_no_other() {
    let mut world =
        World::new(&group("forEach: '${xr.spec.envs}'"), "{envs: [dev, staging, prod]}");
    world.converge();
    let before = (world.get("env-dev"), world.get("env-prod"));
    world.set_spec("envs", yaml("[prod, dev]"));
    world.converge();
    assert_eq!(world.keys(), "env-dev env-prod");
    assert_eq!((world.get("env-dev"), world.get("env-prod")), before);
}

#[test]
fn a_key_defaults_to_the_item_or_to_its_key_in_a_map() {
    assert_eq!(over("[b, 7, 1.5]", "").keys(), "env-1.5 env-7 env-b");
    let of_map = over("{b: {size: 1}, a: null}", "").run();
    assert_eq!(of_map.keys(), "env-a env-b");
    assert_eq!(of_map.body("env-b")["spec"]["of"], json!({"key": "b", "value": {"size": 1}}));
}

#[test]
fn a_collection_may_be_written_out() {
    let case = Case::native(&group("forEach: [a, '${xr.metadata.name}', '${xr.spec.?none}']"));
    assert_eq!(case.keys(), "env-a env-shop");
    assert_eq!(Case::native(&group("forEach: {x: 1}")).keys(), "env-x");
}

#[test]
fn an_empty_collection_has_no_members() {
    assert_eq!(over("[]", "").live("env-a", member("env-a")).keys(), "");
}

#[test]
fn a_member_knows_its_key_and_has_no_index_label() {
    let input = format!(
        "groups: [{{name: env, forEach: [{{zone: b}}], key: 'in-${{item.zone}}', \
         template: {{{THING}, spec: {{at: '${{key}} ${{index}}'}}}}}}]"
    );
    let body = Case::native(&input).run().body("in-b");
    assert_eq!(body["spec"]["at"], "in-b 1");
    assert_eq!(body["metadata"]["labels"], json!({names::GROUP: "env"}));
}

fatal! {
    a_missing_collection_is_fatal: Case::native(&group("forEach: '${xr.spec.envs}'")) => "groups[0].forEach: cannot evaluate",
    an_absent_collection_is_fatal: Case::native(&group("forEach: '${xr.spec.?envs}'")) => "gives nothing; if there may be none",
    a_null_collection_is_fatal: over("null", "") => "must give a list or a map, and gives null",
    a_text_is_no_collection: over("a", "") => "must give a list or a map, and gives string",
    a_repeated_key_is_fatal: over("[a, b, a]", "") => "groups[0].key: two items have the key \"env-a\"",
    a_map_has_no_default_key: over("[a, {b: 1}]", "") => "groups[0].key: is required, since item 2",
    an_empty_key_is_fatal: over("['']", ", key: '${item}'") => "the key of item 1 must have 1 to 253 bytes",
    a_key_is_no_list: over("[[a]]", ", key: '${item}'") => "must be a string, a number or a boolean",
    a_key_is_not_absent: over("[{}]", ", key: '${item.?name}'") => "must be a string, a number or a boolean",
    a_key_of_an_earlier_step_is_fatal: over("[b]", "").desired("env-b") => "already composed by an earlier step",
    too_many_items_are_fatal: over(&format!("{:?}", (0..5001).collect::<Vec<_>>()), "") => "groups[0].forEach: the step would compose more than the limit of 5000",
    replicas_do_not_go_with_it: over("[]", ", replicas: 1") => "groups[0].replicas: does not go with forEach",
    a_key_needs_it: Case::native(&group("key: a")) => "groups[0].key: goes only with forEach",
    only_its_template_has_an_item: Case::native(&group("replicas: 1")) => "there is no variable \"item\"",
}

/// The collection is `context.envs`, which is live state.
fn of_context(fields: &str, envs: Option<&str>) -> Case {
    let case = Case::native(&group(&format!("forEach: '${{context.envs}}' {fields}")));
    case.set(&["context"], envs.map_or(json!({}), |envs| json!({"envs": yaml(envs)})))
}

macro_rules! holds {
    ($($name:ident: $case:expr => $message:expr,)*) => {$(
        #[test]
        fn $name() {
            let outcome = $case.live("env-a", member("env-a")).live("env-z", member("env-z")).run();
            assert!(outcome.keys().starts_with("env-a") && outcome.keys().ends_with("env-z"));
            assert_eq!(outcome.body("env-a").get("spec"), None);
            assert!(outcome.condition("Sequenced").contains($message), "{}", outcome.condition("Sequenced"));
        }
    )*};
}

holds! {
    a_collection_that_waits_holds_every_member: of_context("", None) => "no such field \"envs\"",
    a_live_null_holds_every_member: of_context("", Some("null")) => "gives null",
    a_key_that_waits_holds_every_member: of_context(", key: 'env-${item.id}'", Some("[{id: a}, {}]")) => "no such field \"id\"",
    a_live_repeat_holds_every_member: of_context("", Some("[a, a]")) => "two items have the key",
    a_live_key_that_is_taken_holds_every_member: of_context("", Some("[a, b]")).desired("env-b") => "\"env-b\" is already composed",
    too_many_live_items_hold_every_member: of_context("", Some(&format!("{:?}", (0..5001).collect::<Vec<_>>()))) => "the limit of 5000",
}

#[test]
fn before_any_member_has_the_label_all_that_nothing_accounts_for_are_held() {
    assert_eq!(of_context("", None).observed("old+ other+").keys(), "old other");
}

#[test]
fn what_is_held_for_want_of_a_label_neither_blocks_the_collections_source_nor_closes_a_cycle() {
    let rules = yaml("[{sequence: [old-.*, source]}, {sequence: [source, group/env]}]");
    let case =
        of_context("", None).set(&["input", "rules"], rules).desired("source").observed("old-1-");
    assert_eq!(case.keys(), "old-1 source");
}

#[test]
fn a_member_that_is_adopted_but_not_labelled_yet_is_held_too() {
    let case = of_context("", None).live("env-a", member("env-a")).observed("env-b+ unwanted+");
    assert_eq!(case.keys(), "env-a env-b");
}

#[test]
fn a_live_key_never_takes_that_of_a_group_that_the_xr_gives() {
    let input = format!(
        "groups: [{{name: a, forEach: '${{context.envs}}', key: '${{item}}', template: {{{THING}}}}}, \
                  {{name: b, replicas: 1, template: {{{THING}}}}}]"
    );
    let outcome = Case::native(&input).set(&["context"], json!({"envs": ["b-1"]})).run();
    assert_eq!(outcome.body("b-1")["metadata"]["labels"][names::GROUP], "b");
}

#[test]
fn a_live_item_that_lacks_a_field_holds_only_its_member() {
    let input = format!(
        "groups: [{{name: env, forEach: '${{context.envs}}', template: {{{THING}, spec: {{size: '${{item.value.size}}'}}}}}}]"
    );
    let case = Case::native(&input).set(&["context"], json!({"envs": {"a": {"size": 1}, "b": {}}}));
    assert_eq!(case.keys(), "env-a");
}

#[test]
fn what_comes_after_members_that_are_not_known_waits() {
    for step in [
        "group/env",
        "{match: ['env-[a-z]+'], optional: true}",
        r"{match: ['.*-\d'], optional: true}",
    ] {
        let rules = yaml(&format!("[{{sequence: [{step}, lb]}}]"));
        let case =
            |envs| of_context("", envs).set(&["input", "rules"], rules.clone()).desired("lb");
        assert_eq!(case(None).keys(), "", "{step}");
        assert_eq!(case(Some("[]")).keys(), "lb", "{step}");
    }
}

#[test]
fn members_are_paced_in_natural_order() {
    let input = format!(
        "groups: [{{name: env, forEach: '${{xr.spec.envs}}', pacing: {{maxConcurrent: 2, stages: [{{count: 1}}]}}, \
         template: {{{THING}, spec: {{image: '${{xr.spec.image}}'}}}}}}]"
    );
    let mut world = World::new(&input, "{envs: [10, 9, 2, 1], image: v1}");
    assert_eq!(world.batches(), ["env-1 env-2", "env-10 env-9"]);
    world.set_spec("image", "v2");
    assert_eq!(world.batches(), ["env-1", "env-2 env-9", "env-10"]);
}

#[test]
fn prevent_removal_guards_a_member_by_its_group() {
    let case = over("[b]", "").set(&["input", "preventRemoval"], json!(["group/env"]));
    assert!(case.live("env-a", member("env-a")).fatal().contains("\"env-a\" would be deleted"));
}

#[test]
fn a_member_outlives_the_one_that_reads_it_by_a_computed_key() {
    let input = format!(
        "{{orderRemovals: true, groups: [\
           {{name: subnet, forEach: '${{xr.spec.zones}}', template: {{{THING}}}}}, \
           {{name: route, forEach: '${{xr.spec.zones}}', template: {{{THING}, \
             spec: {{of: \"${{observed.resources['subnet-' + item].resource.metadata.name}}\"}}}}}}]}}"
    );
    let mut world = World::new(&input, "{zones: [a, b]}");
    world.converge();
    world.set_spec("zones", yaml("[b]"));
    world.reconcile();
    assert_eq!(world.keys(), "route-b subnet-a subnet-b");
    world.converge();
    assert_eq!(world.keys(), "route-b subnet-b");
}

#[test]
fn a_pattern_for_other_keys_does_not_wait_for_members_that_are_not_known() {
    let rules = yaml("[{sequence: [{match: ['.*-account', env-x], optional: true}, source]}]");
    assert_eq!(
        of_context("", None).set(&["input", "rules"], rules).desired("source").keys(),
        "source"
    );
}

#[test]
fn prevent_removal_guards_a_resource_that_the_group_has_yet_to_adopt() {
    let case = over("[b]", "").set(&["input", "preventRemoval"], json!(["group/env"]));
    assert!(case.observed("env-a+").fatal().contains("\"env-a\" would be deleted"));
}

#[test]
fn a_member_that_is_adopted_gets_its_label_while_it_is_held() {
    let outcome =
        over("[a, b]", ", key: '${item}', pacing: {maxConcurrent: 1}").observed("a+ b+").run();
    let held = outcome.body("b");
    assert_eq!(
        (held.get("spec"), &held["metadata"]["labels"][names::GROUP]),
        (None, &json!("env"))
    );
}

fn named(collection: &str, fields: &str) -> String {
    format!(
        "groups: [{{name: env, forEach: '${{{collection}}}', {fields} template: {{{THING}, metadata: {{name: '${{item}}'}}}}}}]"
    )
}

#[test]
fn a_live_item_that_gives_no_valid_name_holds_only_its_member() {
    let case = Case::native(&named("context.envs", ""))
        .set(&["context"], json!({"envs": ["a", "Team_B"]}));
    assert_eq!(case.keys(), "env-a");
}

#[test]
fn a_live_item_with_the_name_of_a_live_resource_holds_only_its_member() {
    let db = json!([{"name": "db", "resource": {"apiVersion": "example.org/v1", "kind": "Thing", "metadata": {"name": "db"}, "spec": {"a": 1}}}]);
    let case = Case::native(&named("context.envs", "")).set(&["context"], json!({"envs": ["db"]}));
    let outcome = case.set(&["input", "resources"], db).observed("db+").run();
    assert_eq!((outcome.keys(), &outcome.body("db")["spec"]["a"]), ("db".to_owned(), &json!(1)));
}

#[test]
fn a_new_key_is_not_applied_onto_the_object_of_one_that_is_leaving() {
    let fields = "key: 'env-${item}-${xr.spec.image}', pacing: {maxConcurrent: 1},";
    let mut world = World::new(
        &format!("{{orderRemovals: true, {}}}", named(r#"["a"]"#, fields)),
        "{image: v1}",
    );
    world.converge();
    world.set_spec("image", "v2");
    world.converge();
    assert_eq!(world.keys(), "env-a-v1");
    assert!(
        world
            .condition("Sequenced")
            .contains("\"env-a-v1\" is leaving, and still has its metadata.name")
    );
}

#[test]
fn an_approval_stays_the_same_while_the_members_are_not_known() {
    let input = format!(
        "groups: [{{name: env, forEach: '${{context.envs}}', pacing: {{stages: [{{count: 1, approval: true}}]}}, \
         template: {{{THING}, spec: {{image: '${{xr.spec.image}}'}}}}}}]"
    );
    let mut world = World::new(&input, "{image: v1}");
    world.cluster.context = Some((&json!({"envs": ["a", "b"]})).into());
    world.converge();
    world.set_spec("image", "v2");
    world.batches();
    let asked = world.condition("Sequenced");
    assert!(asked.starts_with("AwaitingApproval"), "{asked}");
    let context = world.cluster.context.take();
    world.converge();
    assert!(world.condition("Sequenced").starts_with(&asked), "{}", world.condition("Sequenced"));
    world.cluster.context = context;
    world.converge();
    assert_eq!(world.condition("Sequenced"), asked);
}

#[test]
fn a_new_key_does_not_take_the_name_that_a_live_resource_no_longer_asks_for() {
    let named =
        |key, name| format!("{{name: {key}, resource: {{{THING}, metadata: {{name: {name}}}}}}}");
    let resources = [named("db", "renamed"), named("scratch", "db")].join(", ");
    assert_eq!(Case::native(&format!("resources: [{resources}]")).observed("db+").keys(), "db");
}

#[test]
fn a_new_key_does_not_take_the_name_of_an_earlier_steps_live_resource() {
    let case = Case::native(&named(r#"["db"]"#, "")).desired("db").observed("db+");
    assert_eq!(case.keys(), "db");
}

#[test]
fn a_new_key_waits_until_the_old_object_with_its_name_has_terminated() {
    let group = named(r#"["a"]"#, "key: 'env-${xr.spec.image}',");
    let net = format!("resources: [{{name: net, resource: {{{THING}}}}}]");
    let mut world = World::new(
        &format!(
            "{{orderRemovals: true, rules: [{{sequence: [net, group/env]}}], {net}, {group}}}"
        ),
        "{image: v1}",
    );
    world.converge();
    world.cluster.undeletable.insert("env-v1".into());
    world.set_spec("image", "v2");
    world.converge();
    assert_eq!(world.keys(), "net");
    world.cluster.undeletable.clear();
    world.converge();
    assert_eq!(world.keys(), "env-v2 net");
}
