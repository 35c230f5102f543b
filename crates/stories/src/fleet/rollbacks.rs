//! With `onFailure: Rollback`, a Fleet gives up a revision that fails.

use rollout_core::kube::names;
use rollout_testkit::assert_has;
use serde_json::{Value as Json, json};

use super::cluster::{Cluster, LEDGER, NOTHING, patches};

const ROLLBACK: &str = "onFailure: Rollback";

/// `x1` has been on `v2-bad`, and is back.
fn rolled_back() -> Cluster {
    let mut cluster = Cluster::enrolled(ROLLBACK, 3);
    assert_eq!(cluster.roll_to("v2-bad"), ["x1", "x1"]);
    cluster
}

/// Runs Operations until `x1` has failed on `v2-bad`, which the Fleet has yet to see.
fn with_failed_canary(settings: &str) -> Cluster {
    let mut cluster = Cluster::enrolled(settings, 3);
    cluster.publish("v2-bad");
    cluster.run();
    cluster.reconcile();
    cluster
}

#[test]
fn every_xr_of_the_change_goes_back_within_the_cap_and_stays() {
    let settings =
        format!("{ROLLBACK}, pacing: {{maxConcurrent: 1, stages: [{{count: 3, approval: true}}]}}");
    let mut cluster = Cluster::enrolled(&settings, 4);
    assert_eq!(cluster.roll_to("v2-bad-for-x3"), ["x1", "x2", "x3", "x3", "x1", "x2"]);
    cluster.now += 86_400;
    assert_eq!((cluster.roll(), cluster.on("v1")), (vec![], "x1 x2 x3 x4".into()));
    assert_has(&cluster.state(), &["RolledBack: 0 of 4 updated", "since ns/x3 failed on it"]);
    assert_eq!(cluster.get(LEDGER.0, LEDGER.1)["metadata"]["labels"][names::STATE], "RolledBack");
    assert_eq!(patches(&cluster.call()), Vec::<Json>::new());
}

#[test]
fn nothing_goes_back_until_the_ledger_says_so() {
    let cluster = with_failed_canary(ROLLBACK);
    assert!(patches(&cluster.call()).iter().all(|patch| patch["kind"] != "App"));
}

#[test]
fn its_token_tries_the_revision_once_more_and_only_on_the_revision() {
    let mut cluster = rolled_back();
    let token = cluster.run()["token"].take();
    cluster.annotate("App", "x1", names::APPROVE, token.clone());
    assert_eq!(cluster.roll(), NOTHING);
    cluster.approve();
    assert_eq!(cluster.roll(), ["x1", "x1"]);
    cluster.assert_state("RolledBack");
    assert_ne!(cluster.run()["token"], token);
}

#[test]
fn a_retry_that_works_takes_the_stages_and_finishes() {
    let mut cluster = Cluster::enrolled(
        &format!("{ROLLBACK}, pacing: {{stages: [{{count: 1, approval: true}}]}}"),
        3,
    );
    cluster.roll_to("v2");
    cluster.set_broken("x1", true);
    assert_eq!(cluster.roll(), ["x1"]);
    cluster.set_broken("x1", false);
    cluster.roll();
    cluster.approve();
    assert_eq!(cluster.roll(), ["x1"]);
    cluster.approve();
    assert_eq!(cluster.roll(), ["x2 x3"]);
    cluster.assert_state("Released");
}

#[test]
fn a_fix_needs_no_token_and_the_bad_revision_stays_given_up() {
    let mut cluster = rolled_back();
    assert_eq!(cluster.roll_to("v1"), NOTHING);
    cluster.assert_state("Released");
    assert_eq!(cluster.roll_to("v3"), ["x1", "x2", "x3"]);
    assert_eq!((cluster.roll_to("v2-bad"), cluster.on("v3")), (vec![], "x1 x2 x3".into()));
}

#[test]
fn it_stays_back_without_its_ledger_or_the_setting() {
    let mishaps: [fn(&mut Cluster); 2] =
        [|it| it.delete(LEDGER.0, LEDGER.1), |it| it.input["onFailure"] = "Pause".into()];
    for mishap in mishaps {
        let mut cluster = rolled_back();
        mishap(&mut cluster);
        assert_eq!(cluster.roll(), NOTHING);
        cluster.assert_state("RolledBack");
        cluster.approve();
        assert_eq!(cluster.roll()[0], "x1");
    }
}

#[test]
fn only_a_failure_that_pauses_the_change_sets_it_off() {
    let mut cluster =
        Cluster::enrolled(&format!("{ROLLBACK}, errorBudget: {{allowedCount: 1}}"), 4);
    cluster.set_broken("x4", true);
    assert_eq!(cluster.roll_to("v2-bad-for-x2"), ["x1", "x2", "x3", "x4"]);
    cluster.set_broken("x1", true);
    assert_eq!((cluster.roll(), cluster.on("v1")), (vec![], String::new()));
}

#[test]
fn a_suspended_revision_stays_paused_for_whoever_looks_at_it() {
    let mut cluster = with_failed_canary(ROLLBACK);
    cluster.annotate("CompositionRevision", "v2-bad", names::SUSPEND, "true");
    assert_eq!(cluster.roll(), NOTHING);
    cluster.assert_state("Paused");
    cluster.annotate("CompositionRevision", "v2-bad", names::SUSPEND, Json::Null);
    assert_eq!(cluster.roll(), ["x1"]);
}

#[test]
fn with_no_base_left_to_go_to_it_pauses() {
    let mut cluster = with_failed_canary(ROLLBACK);
    cluster.delete("CompositionRevision", "v1");
    assert_eq!(cluster.roll(), NOTHING);
    cluster.assert_state("Paused");
}

#[test]
fn a_paused_canary_goes_back_once_it_is_resumed() {
    let mut cluster = with_failed_canary(ROLLBACK);
    cluster.annotate("App", "x1", names::PAUSED, "true");
    assert_eq!(cluster.roll(), NOTHING);
    cluster.assert_state("RolledBack");
    cluster.annotate("App", "x1", names::PAUSED, Json::Null);
    assert_eq!((cluster.roll(), cluster.on("v1")), (vec!["x1".into()], "x1 x2 x3".into()));
}

#[test]
fn an_xr_that_takes_the_revision_itself_goes_back_and_a_new_one_is_named() {
    let mut cluster = rolled_back();
    cluster.edit(
        "App",
        "x2",
        &json!({"spec": {"crossplane": {"compositionUpdatePolicy": "Automatic"}}}),
    );
    cluster.add_xr("x4");
    cluster.reconcile();
    assert_eq!((cluster.roll(), cluster.on("v2-bad")), (vec!["x2".into()], "x4".into()));
    assert_has(&cluster.state(), &["RolledBack: 1 of 4", "since they have no other base: ns/x4"]);
}

#[test]
fn a_revision_stays_given_up_if_the_ledger_is_lost_under_another() {
    let mut cluster = rolled_back();
    cluster.roll_to("v1");
    cluster.delete(LEDGER.0, LEDGER.1);
    cluster.roll();
    assert_eq!(cluster.roll_to("v2-bad"), NOTHING);
    cluster.assert_state("RolledBack");
}

#[test]
fn an_xr_that_misses_the_rollback_never_takes_the_bad_revision_for_its_base() {
    let mut cluster = with_failed_canary(&format!(
        "{ROLLBACK}, pacing: {{stages: [{{count: 1, approval: true}}]}}"
    ));
    cluster.annotate("App", "x1", names::PAUSED, "true");
    cluster.roll();
    cluster.roll_to("v1");
    cluster.annotate("App", "x1", names::PAUSED, Json::Null);
    assert_eq!((cluster.roll(), cluster.on("v1")), (vec!["x1".into()], "x1 x2 x3".into()));
    cluster.assert_state("Released");
}

#[test]
fn it_does_not_go_back_past_a_move_to_a_base_that_would_not_move_it_back() {
    let step = |moved: Json| {
        let input = json!({"apiVersion": "rollout.fn.crossplane.io/v1beta1", "moved": moved});
        json!({"spec": {"pipeline": [{"input": input}]}})
    };
    let mut cluster = with_failed_canary(ROLLBACK);
    cluster.edit("CompositionRevision", "v2-bad", &step(json!([{"from": "data", "to": "db"}])));
    assert_eq!(cluster.roll(), NOTHING);
    assert_has(&cluster.state(), &["Paused", "would delete what has moved: ns/x1"]);
    assert_eq!(cluster.roll_to("v3-bad"), ["x1"]);
    cluster.assert_state("Paused");
    cluster.edit("CompositionRevision", "v1", &step(json!([])));
    assert_eq!(cluster.roll(), ["x1"]);
}

#[test]
fn a_suspension_on_the_ledger_holds_the_next_revision_too() {
    let mut cluster = Cluster::enrolled("", 2);
    cluster.annotate(LEDGER.0, LEDGER.1, names::SUSPEND, "true");
    assert_eq!(cluster.roll_to("v2"), NOTHING);
    assert_has(&cluster.state(), &["Suspended", "function-rollout resume composition/platform"]);
    cluster.annotate(LEDGER.0, LEDGER.1, names::SUSPEND, Json::Null);
    assert_eq!(cluster.roll(), ["x1", "x2"]);
}
