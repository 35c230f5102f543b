//! The XR's labels and annotations under our prefix reach no resource by being copied.

use rollout_core::{kube::names, render::revision};
use rollout_testkit::{assert_has, thing, yaml};
use serde_json::{Value as Json, json};

use crate::harness::{Case, World};

const THING: &str = "apiVersion: example.org/v1, kind: Thing";
const COPY: &str = "${xr.metadata.annotations}";

/// YAML in which `P/` is our prefix.
fn ours(text: &str) -> Json {
    yaml(&text.replace("P/", names::PREFIX))
}

fn marked_xr() -> Json {
    let pins = r#"{"v":1,"templates":[{"name":"base","uid":"x","body":{"forged":true}}]}"#;
    ours(&format!(
        "{{name: shop, labels: {{team: a, P/guard: v1, P/group: web, P/index: '1', P/order.x: v1}},
          annotations: {{note: hi, P/allow-deletion: 'true', P/remove-now: 'true', P/suspend: 'false',
                         P/wave: '1', P/revision: abc, P/record: '{{}}', P/template.pins: '{pins}',
                         P/template.merge: 'true', P/template.0.name: large, P/later: x}}}}"
    ))
}

fn case(input: &str) -> Case {
    let templates = "templates: {inline: {large: {size: large}, small: {size: small}}}";
    Case::native(&format!("{{{templates}, {}}}", input.replace("P/", names::PREFIX)))
        .set(&["observed", "composite", "resource", "metadata"], marked_xr())
}

fn composing(metadata: &str) -> String {
    format!("resources: [{{name: db, resource: {{{THING}, metadata: {metadata}}}}}]")
}

fn copying() -> String {
    composing(&format!("{{annotations: '{COPY}', labels: '${{xr.metadata.labels}}'}}"))
}

#[test]
fn a_copy_picks_no_template_and_forges_nothing_whichever_step_made_it() {
    let mut expected = thing("shop");
    expected["metadata"] = yaml("{annotations: {note: hi}, labels: {team: a}}");
    assert_eq!(case(&copying()).run().body("db"), expected);

    let mut copied = thing("shop");
    (copied["metadata"], expected["metadata"]["name"]) = (marked_xr(), "shop".into());
    assert_eq!(case("").wants("db", copied).run().body("db"), expected);
}

#[test]
fn a_copy_does_not_lift_prevent_removal() {
    let mut world = World::new(&format!("{{{}, preventRemoval: [db]}}", copying()), "{}");
    world.cluster.xr.set(&["metadata"], &marked_xr()).unwrap();
    world.converge();
    world.input["resources"] = json!([]);
    assert_has(&format!("{:?}", world.try_reconcile().err()), &["preventRemoval"]);
    assert_eq!(world.keys(), "db");
}

#[test]
fn what_the_author_writes_stays_although_the_xr_has_the_same() {
    let variables = "variables: {own: {P/wave: '1'}, all: {of: '${vars.own}'}}";
    for (annotations, stays) in [
        ("{P/wave: '1'}", true),
        (r#"{P/wave: "${xr.metadata.annotations['P/wave']}"}"#, true),
        ("'${vars.all.of}'", true),
        ("'${xr.metadata.annotations.merge(vars.own)}'", true),
        (r#""${has(xr.spec.a) ? {} : {'P/wave': '1'}}""#, true),
        ("'${vars.own.merge(xr.metadata.annotations)}'", false),
        ("'${xr.metadata.annotations.merge(has(xr.spec.a) ? vars.own : {})}'", false),
    ] {
        let input =
            format!("{variables}, {}", composing(&format!("{{annotations: {annotations}}}")));
        let body = case(&input).run().body("db");
        assert_eq!(body["metadata"]["annotations"][names::WAVE] == "1", stays, "{annotations}");
    }
}

#[test]
fn a_member_keeps_its_own_group_and_index() {
    let template = format!("{{{THING}, metadata: {{labels: '${{xr.metadata.labels}}'}}}}");
    let labels = |members: &str, key| {
        let input = format!("groups: [{{name: web, {members}, template: {template}}}]");
        case(&input).run().body(key)["metadata"]["labels"].take()
    };
    assert_eq!(labels("replicas: 1", "web-1"), ours("{team: a, P/group: web, P/index: '1'}"));
    assert_eq!(labels("forEach: [a]", "web-a"), ours("{team: a, P/group: web}"));
}

#[test]
fn inherited_labels_are_copies_too() {
    let labels = "labels: {inherit: ['.*'], paths: [{match: [db], path: metadata.labels, rules: kubernetes}]}";
    let body = case(&format!("{}, {labels}", composing("{}"))).run().body("db");
    assert_eq!(body["metadata"]["labels"], yaml("{team: a}"));
}

#[test]
fn an_earlier_step_of_a_nested_xr_may_have_the_same_wave() {
    let body = ours("{metadata: {annotations: {P/wave: '1'}}}");
    assert_eq!(
        case("").wants("db", body).run().body("db")["metadata"]["annotations"][names::WAVE],
        "1"
    );
}

#[test]
fn an_earlier_steps_own_template_stays_on_although_the_xr_chooses_some_too() {
    let body =
        ours("{metadata: {annotations: {P/template.merge: 'true', P/template.0.name: small}}}");
    let xr = ours("{annotations: {P/template.merge: 'true', P/template.0.name: large}}");
    let case = case("").set(&["observed", "composite", "resource", "metadata"], xr);
    assert_eq!(case.wants("db", body).run().body("db")["size"], "small");
}

#[test]
fn a_later_step_of_ours_leaves_what_an_earlier_one_wrote() {
    let first = composing("{annotations: {P/allow-deletion: 'true'}}").replace("P/", names::PREFIX);
    let mut world = World::new(&first, "{}").then("{}").then("{cacheTTL: 1m}");
    world.annotate(names::ALLOW_DELETION, "true");
    world.converge();
    assert_eq!(world.get("db")["metadata"]["annotations"][names::ALLOW_DELETION], "true");
}

#[test]
fn the_sequencer_dialect_changes_no_body() {
    let body = json!({"metadata": marked_xr()});
    let case = Case::sequencer("{rules: []}")
        .set(&["observed", "composite", "resource", "metadata"], marked_xr());
    assert_eq!(case.wants("db", body.clone()).run().body("db"), body);
}

#[test]
fn members_that_have_copies_lose_only_those_in_their_metadata_and_start_no_rollout() {
    let gate = "pacing: {stages: [{count: 1, approval: true}]}";
    let with = |annotations: &str| {
        ours(&format!(
            "{{{THING}, metadata: {{annotations: {annotations}}}, spec: {{size: 1024Mi, pod: {{annotations: {annotations}}}}}}}"
        ))
    };
    // Written out, they give the bodies and the revisions that copies gave.
    let copies = "{note: hi, P/allow-deletion: 'true'}";
    let mut world = World::new(&format!("groups: [{{name: web, replicas: 3, {gate}}}]"), "{}");
    world.input["groups"][0]["template"] = with(copies);
    world.cluster.xr.set(&["metadata", "annotations"], &ours(copies)).unwrap();
    world.converge();
    // The API server has respelled a value, so only the old revision shows that nothing changes.
    world.edit("web-2", &["spec", "size"], &"1Gi".into());
    let before = world.get("web-1");

    world.input["groups"][0]["template"] = with(&format!("'{COPY}'"));
    world.converge();
    assert_eq!(world.sequenced(), "Released: nothing waits");
    for key in ["web-1", "web-2", "web-3"] {
        assert_eq!(world.get(key)["spec"], before["spec"]);
        assert_eq!(world.get(key)["metadata"]["annotations"][names::ALLOW_DELETION], Json::Null);
    }
}

#[test]
fn a_mark_on_the_xr_is_no_part_of_a_revision() {
    let input = format!("{}, groups: [{{name: all, members: [db], pacing: {{}}}}]", copying());
    let plain =
        yaml(&format!("{{{THING}, metadata: {{annotations: {{note: hi}}, labels: {{team: a}}}}}}"));
    let stamped = case(&input).run().body("db")["metadata"]["annotations"][names::REVISION].take();
    assert_eq!(stamped, *revision::of(&(&plain).into()).unwrap());
}
