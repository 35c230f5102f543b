//! Selectors that would not do what they seem to.

use rollout_testkit::{assert_has, thing};
use rollout_wire::proto::Severity;
use serde_json::json;

use crate::harness::Case;

fatal! {
    a_glob_protects_nothing: Case::native("preventRemoval: [db-*]")
        => r#"preventRemoval[0]: "db-*" looks like a shell glob"#,
    a_glob_paces_nothing: Case::native("groups: [{name: web, members: [web-*], pacing: {}}]")
        => r#"write "web-.*""#,
    a_glob_orders_nothing: Case::native("rules: [{sequence: [a, {match: [b], except: ['*-x']}]}]")
        => r#"write ".*-x""#,
}

#[test]
fn a_true_regex_is_no_glob_and_the_sequencer_dialect_knows_none() {
    let native = Case::native("rules: [{sequence: ['db(-x)*', '[a-z]*-app']}]");
    assert_eq!(native.desired("db-x-x my-app").keys(), "db-x-x");
    assert_eq!(Case::sequencer("rules: [{sequence: [db-*, app]}]").desired("db app").keys(), "db");
}

fn warnings(case: &Case) -> String {
    let outcome = case.run();
    assert_eq!(outcome.fatal(), None);
    outcome.messages(Severity::Warning).join("\n")
}

#[test]
fn a_selector_that_is_left_behind_is_a_warning() {
    let case = Case::native(
        "{preventRemoval: [db, database, group/data],
          groups: [{name: web, members: [group/inner, app-.*], pacing: {}}, {name: inner, members: [web-.*]},
                   {name: data, members: [disk]}, {name: unused, members: [none]}]}",
    );
    let warnings = warnings(&case.desired("db app-1"));
    assert_has(
        &warnings,
        &[
            r#"preventRemoval[1]: "database" matches no resource, so it protects nothing"#,
            r#"groups[1].members[0]: "web-.*" matches no resource, so it paces nothing"#,
            r#"groups[2].members[0]: "disk" matches no resource, so it protects nothing"#,
        ],
    );
    assert_eq!(warnings.matches("matches no resource").count(), 3, "{warnings}");
}

#[test]
fn what_the_input_has_switched_off_is_no_warning() {
    let body = json!({"apiVersion": "x/v1", "kind": "Thing"});
    let protecting = |selectors: &str| {
        warnings(&Case::native(&format!(
            "{{preventRemoval: [{selectors}], resources: [{{name: db, condition: 'false', resource: {body}}}],
               groups: [{{name: web, replicas: 0, template: {body}, pacing: {{}}}},
                        {{name: disk, forEach: [], template: {body}}}]}}"
        )))
    };
    assert_eq!(protecting("db, d.*, group/web, web-.*, web-500, disk-a, disk-.*"), "");
    for selector in ["database", "web-main", "web-old-.*", "volume-.*"] {
        assert_has(&protecting(selector), &[selector, "matches no resource"]);
    }
}

#[test]
fn what_an_earlier_step_withholds_is_no_warning() {
    let mut world = crate::harness::World::new("rules: [{sequence: [network, db]}]", "{}")
        .then("{conditionPrefix: Later, preventRemoval: [db]}");
    world.earlier.extend(["network", "db"].map(|key| (key.to_owned(), thing(key))));
    let round = world.reconcile();
    assert_eq!(world.keys(), "network");
    assert!(round.results.iter().all(|it| !it.message.contains("matches no")));
}

#[test]
fn the_step_that_matches_a_strict_subset_keeps_its_resources() {
    let all = "db-main db-user-a";
    for narrow in ["db-user-.*", ".*-a", "group/users"] {
        let case = |sequence: String| {
            let groups = "groups: [{name: users, members: [db-user-.*]}]";
            Case::native(&format!("{{{groups}, rules: [{{sequence: [{sequence}]}}]}}")).desired(all)
        };
        assert_eq!(case(format!("db-.*, {narrow}")).keys(), "db-main");
        assert_eq!(case(format!("db-.*, {narrow}")).observed("db-main+").keys(), all);
        assert_eq!(case(format!("{narrow}, db-.*")).keys(), "db-user-a");
    }
    let sequencer = Case::sequencer("rules: [{sequence: [db-.*, db-user-.*]}]");
    assert_eq!(sequencer.desired(all).keys(), all);
}

#[test]
fn a_resource_keeps_its_step_while_the_wider_one_matches_nothing_else() {
    for (wide, narrow) in
        [("db-.*", "db-user-.*"), (".*-a", ".*-user-a"), ("db-.*", "'db-[a-z-]*'")]
    {
        let case = Case::native(&format!("rules: [{{sequence: [{wide}, proxy, {narrow}]}}]"));
        assert_eq!(case.desired("db-user-a proxy").keys(), "proxy", "{narrow}");
    }
}

#[test]
fn steps_that_only_overlap_leave_a_resource_to_the_first() {
    let case = Case::native("rules: [{sequence: [db-.*, .*-prod]}]");
    assert_eq!(case.desired("app-prod db-dev db-prod").keys(), "db-dev db-prod");
}
