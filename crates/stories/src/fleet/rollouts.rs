//! Moving XRs in stages.

use rollout_core::kube::names;
use rollout_testkit::yaml;
use serde_json::json;

use super::cluster::{Cluster, LEDGER, NOTHING};

const STAGED: &str = "pacing: {maxConcurrent: 2, stages: [{count: 1, soak: 1h}, {percent: 50, approval: true}]}, \
                      errorBudget: {allowedCount: 0}";
const APPROVED: &str =
    "pacing: {stages: [{count: 1, approval: true}]}, errorBudget: {allowedCount: 0}";

fn changed(settings: &str, xrs: usize, revision: &str) -> Cluster {
    let mut cluster = Cluster::enrolled(settings, xrs);
    cluster.publish(revision);
    cluster
}

#[test]
fn without_pacing_it_moves_one_at_a_time_in_natural_order() {
    let batches = changed("", 10, "v2").roll();
    assert_eq!(batches, (1..=10).map(|number| format!("x{number}")).collect::<Vec<_>>());
}

#[test]
fn a_good_revision_goes_through_a_soak_and_an_approval() {
    let mut cluster = changed(STAGED, 8, "v2");
    assert_eq!(cluster.roll(), ["x1"]);
    assert!(
        cluster
            .state()
            .starts_with("Soaking: 1 of 8 updated, 0 in flight, 0 failed; stage 1 of 2 is soaking")
    );
    cluster.now += 3_600;
    assert_eq!(cluster.roll(), ["x2 x3", "x4"]);
    assert!(cluster.state().starts_with("AwaitingApproval: 4 of 8 updated"));
    cluster.approve();
    assert_eq!(cluster.roll(), ["x5 x6", "x7 x8"]);
    assert!(cluster.state().starts_with("Released: 8 of 8"));
}

#[test]
fn a_bad_revision_stops_at_its_canary() {
    let mut cluster = changed(STAGED, 4, "v2-bad");
    cluster.roll();
    cluster.now += 86_400;
    cluster.roll();
    assert_eq!(cluster.on("v2-bad"), "x1");
    assert!(
        cluster.state().starts_with(
            "Paused: 0 of 4 updated, 0 in flight, 1 failed; stage 1 of 2; failed: ns/x1"
        )
    );
}

#[test]
fn naming_the_old_revision_rolls_back_past_the_stages() {
    let mut cluster = changed(STAGED, 8, "v2");
    cluster.roll();
    cluster.now += 3_600;
    cluster.roll();
    cluster.add_xr("new");
    cluster.reconcile();
    cluster.roll();
    cluster.input["revision"] = "v1".into();
    assert_eq!(cluster.roll(), ["new x1", "x2 x3", "x4"]);
    assert!(cluster.state().starts_with("Released"));
}

#[test]
fn reverting_the_composition_rolls_back_too_and_a_token_approves_no_second_try() {
    let mut cluster = changed(APPROVED, 3, "v2");
    cluster.roll();
    cluster.approve();
    cluster.publish("v1");
    assert_eq!(cluster.roll(), ["x1"]);
    cluster.publish("v2");
    assert_eq!(cluster.roll(), ["x1"]);
    assert!(cluster.state().contains("awaits approval, and the revision has no token for it"));
}

#[test]
fn going_back_after_a_finished_rollout_takes_the_stages() {
    let mut cluster = changed(APPROVED, 3, "v2");
    cluster.roll();
    cluster.approve();
    cluster.roll();
    cluster.publish("v1");
    assert_eq!(cluster.roll(), ["x1"]);
}

#[test]
fn xrs_that_come_go_and_flap_change_neither_the_stage_nor_its_token() {
    let mut cluster = changed(APPROVED, 5, "v2");
    cluster.set_broken("x4", true);
    cluster.roll();
    cluster.approve();
    cluster.delete("App", "x2");
    cluster.set_broken("x4", false);
    cluster.add_xr("new");
    cluster.reconcile();
    assert_eq!(cluster.roll(), ["x3 x4 x5"]);
}

#[test]
fn a_new_xr_is_no_canary_and_stops_nothing() {
    let mut cluster = changed(APPROVED, 2, "v2");
    cluster.add_xr("new");
    cluster.set_broken("new", true);
    assert_eq!(cluster.roll(), ["x1"]);
    cluster.approve();
    assert_eq!(cluster.roll(), ["x2"]);
}

#[test]
fn an_xr_that_is_unsettled_or_suspended_is_no_canary_takes_no_slot_and_goes_last() {
    let mut cluster = changed(
        "pacing: {maxConcurrent: 1, stages: [{count: 1, approval: true}]}, errorBudget: {}",
        5,
        "v2",
    );
    cluster.set_broken("x1", true);
    cluster.annotate("App", "x2", names::SUSPEND, "true");
    assert_eq!(cluster.roll(), ["x3"]);
    cluster.approve();
    assert_eq!(cluster.roll(), ["x4", "x5", "x1", "x2"]);
    assert!(cluster.state().starts_with("Released: 5 of 5 updated, 0 in flight, 0 failed"));
}

#[test]
fn an_xr_with_a_rollout_of_its_own_is_unsettled() {
    let mut cluster = changed("", 2, "v2");
    let conditions =
        "[{type: Ready, status: 'True'}, {type: Sequenced, status: 'False', reason: Waiting}]";
    cluster.edit("App", "x1", &json!({"status": {"conditions": yaml(conditions)}}));
    cluster.run();
    assert_eq!(cluster.on("v2"), "x2");
}

#[test]
fn a_suspension_on_the_revision_starts_no_move_but_enrols() {
    let mut cluster = changed("", 2, "v2");
    cluster.annotate("CompositionRevision", "v2", names::SUSPEND, "true");
    cluster.set_broken("x2", true);
    cluster.add_xr("new");
    assert_eq!(cluster.roll(), NOTHING);
    assert_eq!(cluster.policy_of("new"), "Manual");
    assert!(cluster.state().starts_with("Suspended"));
}

#[test]
fn a_revision_that_crossplane_finds_invalid_gets_no_canary() {
    let mut cluster = changed("", 1, "v2");
    let invalid = yaml("status: {conditions: [{type: ValidPipeline, status: 'False'}]}");
    cluster.edit("CompositionRevision", "v2", &invalid);
    assert_eq!(cluster.roll(), NOTHING);
    assert!(
        cluster
            .state()
            .starts_with("Paused: 0 of 1 updated, 0 in flight, 0 failed; Crossplane finds")
    );
}

#[test]
fn one_location_is_finished_before_the_next() {
    let mut cluster = Cluster::new("pacing: {oneLocationAtATime: object.spec.region}", 4);
    for (name, region) in [("x1", "us"), ("x2", "eu"), ("x3", "us"), ("x4", "eu")] {
        cluster.edit("App", name, &json!({"spec": {"region": region}}));
    }
    cluster.roll();
    cluster.publish("v2");
    assert_eq!(cluster.roll(), ["x2 x4", "x1 x3"]);
}

#[test]
fn an_xr_that_never_reports_fails_at_its_deadline() {
    let mut cluster = changed("pacing: {maxConcurrent: 1, deadline: 1m}, errorBudget: {}", 2, "v2");
    cluster.run();
    assert_eq!(cluster.run()["inFlight"], 1);
    cluster.now += 60;
    assert_eq!(cluster.run()["state"], "Paused");
}

#[test]
fn updated_when_judges_only_the_xrs_that_have_moved() {
    let mut cluster =
        changed("pacing: {maxConcurrent: 1, updatedWhen: has(object.spec.checked)}", 2, "v2");
    assert_eq!(cluster.roll(), ["x1"]);
    cluster.edit("App", "x1", &yaml("spec: {checked: true}"));
    assert_eq!(cluster.roll(), ["x2"]);
}

#[test]
fn failed_when_judges_an_xr_and_the_budget_lets_it_go_on() {
    let settings = "pacing: {maxConcurrent: 1}, errorBudget: {allowedCount: 1}, \
                    failedWhen: \"object.spec.crossplane.compositionRevisionRef.name == 'v2'\"";
    assert_eq!(changed(settings, 4, "v2").roll(), ["x1", "x2"]);
}

#[test]
fn a_failure_long_after_the_rollout_pauses_nothing() {
    let mut cluster = changed("errorBudget: {}", 2, "v2");
    cluster.roll();
    cluster.set_broken("x1", true);
    assert!(cluster.state().starts_with("Released: 2 of 2 updated, 0 in flight, 0 failed"));
}

#[test]
fn an_xr_that_turns_unready_after_the_rollout_is_named() {
    let mut cluster = changed("errorBudget: {}", 2, "v2");
    cluster.roll();
    cluster.set_unready("x1", true);
    cluster.assert_state("Released: 2 of 2 updated, 0 in flight, 0 failed; on this revision, and unhealthy or suspended for reasons of their own: ns/x1");
}

#[test]
fn an_owner_who_edits_the_mark_opens_no_gate_even_for_a_new_ledger() {
    for loses_ledger in [false, true] {
        let mut cluster = changed(APPROVED, 3, "v2");
        cluster.roll();
        let admission = yaml(
            "{change: 9, since: 9, base: v1, stage: 1, scope: {size: 3, digest: d, left: '0'}}",
        );
        let forged = json!({"v": 1, "revision": "v2", "admission": admission, "moved": 1, "settled": 1, "passed": true});
        cluster.annotate("App", "x1", names::FLEET_MEMBER, forged.to_string());
        if loses_ledger {
            cluster.delete(LEDGER.0, LEDGER.1);
        }
        assert_eq!(cluster.roll(), NOTHING);
        cluster.assert_state("AwaitingApproval");
    }
}

#[test]
fn the_marks_from_before_the_ledger_seed_it_and_are_then_cut_down() {
    let mut cluster = changed(APPROVED, 3, "v2");
    cluster.roll();
    let admission = yaml(
        "{change: 1, since: 1, base: v1, stage: 0, gated: true, scope: {size: 3, digest: d, left: '5'}}",
    );
    let mark = json!({"v": 1, "revision": "v2", "admission": admission, "moved": 1, "settled": 1});
    cluster.annotate("App", "x1", names::FLEET_MEMBER, mark.to_string());
    cluster.delete(LEDGER.0, LEDGER.1);
    assert_eq!(cluster.roll(), NOTHING);
    assert_eq!(
        cluster.get("App", "x1")["metadata"]["annotations"][names::FLEET_MEMBER],
        r#"{"v":1,"revision":"v2"}"#
    );
    assert_eq!(cluster.clone().roll_to("v1"), ["x1"]);
    cluster.approve();
    assert_eq!(cluster.roll(), ["x2 x3"]);
}

#[test]
fn an_xr_must_stay_healthy_for_a_minute_by_default() {
    let mut cluster = changed("settleTime: ''", 2, "v2");
    assert_eq!(cluster.roll(), ["x1"]);
    cluster.now += 60;
    assert_eq!(cluster.roll(), ["x2"]);
}
