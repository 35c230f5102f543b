use serde_json::json;

use crate::{
    testing::{Case, assert_has, yaml},
    wire::proto::Ready,
};

fn judge(settings: &str, object: &str) -> Ready {
    Case::native(&format!("readiness: {settings}"))
        .desired("a")
        .live("a", yaml(object))
        .run()
        .ready("a")
}

#[test]
fn each_kind_is_judged_by_its_own_rule() {
    for row in yaml(include_str!("../../tests/fixtures/readiness.yaml")).as_array().unwrap() {
        for (verdict, expected) in [("ready", Ready::True), ("unready", Ready::Unspecified)] {
            for object in row[verdict].as_array().into_iter().flatten() {
                let mut object = object.clone();
                (object["apiVersion"], object["kind"]) =
                    (row["apiVersion"].clone(), row["kind"].clone());
                assert_eq!(judge("{}", &object.to_string()), expected, "{object}");
            }
        }
    }
}

#[test]
fn an_earlier_steps_mark_stands_and_what_is_not_observed_gets_none() {
    let outcome = Case::native("{}").desired("a- b+ c").observed("a+ b-").run();
    assert_eq!(
        ["a", "b", "c"].map(|key| outcome.ready(key)),
        [Ready::False, Ready::True, Ready::Unspecified]
    );
}

#[test]
fn auto_and_require_synced_narrow_the_default() {
    let unsynced =
        "status: {conditions: [{type: Ready, status: 'True'}, {type: Synced, status: 'False'}]}";
    assert_eq!(judge("{}", unsynced), Ready::True);
    assert_eq!(judge("{auto: false}", unsynced), Ready::Unspecified);
    assert_eq!(judge("{requireSynced: true}", unsynced), Ready::Unspecified);
    assert_eq!(judge("{requireSynced: true}", &unsynced.replace("False", "True")), Ready::True);
    assert_eq!(judge("{requireSynced: true}", "{apiVersion: v1, kind: ConfigMap}"), Ready::True);
}

#[test]
fn the_first_check_that_matches_decides() {
    let checks = "{auto: false, checks: [{match: [b], expression: 'true'},
        {match: [a], expression: object.status.nodes >= 2}, {match: [.*], expression: 'true'}]}";
    assert_eq!(judge(checks, "status: {nodes: 2}"), Ready::True);
    assert_eq!(judge(checks, "status: {nodes: 1}"), Ready::Unspecified);
    assert_eq!(judge(checks, "status: {}"), Ready::Unspecified);
    assert_eq!(judge(checks, "status: {nodes: null}"), Ready::Unspecified);
    let mistyped = Case::native(&format!("readiness: {checks}"))
        .desired("a")
        .live("a", json!({"status": {"nodes": "2"}}));
    let outcome = mistyped.run();
    assert_eq!(outcome.ready("a"), Ready::Unspecified);
    assert_has(
        &outcome.condition("Configured"),
        &["readiness.checks[1].expression", "(string, int)"],
    );
}
