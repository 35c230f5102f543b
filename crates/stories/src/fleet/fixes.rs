//! What follows a move that went wrong, or has not finished: fixes, rollbacks and second tries.

use rollout_core::kube::names;
use rollout_testkit::yaml;
use serde_json::{Value as Json, json};

use super::cluster::{Cluster, NOTHING};

const APPROVED: &str = "pacing: {maxConcurrent: 3, stages: [{count: 1, approval: true}]}, errorBudget: {allowedCount: 0}";
const SOAKED: &str = "pacing: {stages: [{count: 1, soak: 1h}]}, errorBudget: {allowedCount: 0}";

fn past_approval(xrs: usize, revision: &str) -> Cluster {
    let mut cluster = Cluster::enrolled(APPROVED, xrs);
    cluster.roll_to(revision);
    cluster.approve();
    cluster.roll();
    cluster
}

#[test]
fn a_fix_goes_to_the_failed_canary_and_takes_the_stages_again() {
    let mut cluster = Cluster::enrolled(APPROVED, 3);
    cluster.roll_to("v2-bad");
    assert_eq!(cluster.roll_to("v3"), ["x1"]);
    cluster.assert_state("AwaitingApproval");
    assert_eq!(cluster.roll_to("v1"), ["x1"]);
    cluster.assert_state("Released");
}

#[test]
fn a_fix_that_fails_in_the_same_way_stops_at_the_same_xr() {
    let mut cluster = Cluster::enrolled(SOAKED, 3);
    cluster.roll_to("v2-bad-for-x1");
    assert_eq!(cluster.roll_to("v3-bad-for-x1"), ["x1"]);
    cluster.now += 86_400;
    assert_eq!(cluster.roll(), NOTHING);
    cluster.assert_state("Paused: 0 of 3 updated, 0 in flight, 1 failed");
}

#[test]
fn bad_fixes_break_no_other_xr_and_do_not_keep_a_good_one_out() {
    let tolerant = "pacing: {stages: [{count: 1, approval: true}]}, errorBudget: {allowedCount: 1}";
    let no_budget = "pacing: {stages: [{count: 1}]}";
    for settings in ["", "errorBudget: {}", APPROVED, SOAKED, tolerant, no_budget] {
        let mut cluster = Cluster::enrolled(settings, 4);
        for revision in ["v2-bad", "v3-bad", "v4-slow", "v5-bad"] {
            assert_eq!(cluster.roll_to(revision), ["x1"], "{revision} with {settings}");
        }
        assert_eq!(cluster.roll_to("v6")[0], "x1", "{settings}");
    }
}

#[test]
fn a_fix_reaches_the_xrs_that_failed_first_but_within_its_stages() {
    let mut cluster = past_approval(4, "v2-bad-for-x3");
    assert_eq!(cluster.roll_to("v3"), ["x3"]);
    cluster.approve();
    assert_eq!(cluster.roll(), ["x1 x2 x4"]);
}

#[test]
fn xrs_that_wait_for_a_fix_do_not_hide_its_approval() {
    let mut cluster = Cluster::enrolled("pacing: {maxConcurrent: 3}, errorBudget: {}", 4);
    assert_eq!(cluster.roll_to("v2-bad"), ["x1 x2 x3"]);
    cluster.input["pacing"]["stages"] = yaml("[{count: 1, approval: true}]");
    assert_eq!(cluster.roll_to("v3"), ["x1"]);
    cluster.assert_state("AwaitingApproval");
    cluster.approve();
    assert_eq!(cluster.roll(), ["x2 x3 x4"]);
}

#[test]
fn an_edit_while_xrs_are_in_flight_keeps_to_the_stages() {
    let mut cluster = Cluster::enrolled(APPROVED, 4);
    cluster.roll_to("v2");
    cluster.approve();
    cluster.run();
    cluster.run();
    for name in ["x2", "x3", "x4"] {
        cluster.set_unready(name, true);
    }
    assert_eq!(cluster.roll_to("v3-bad"), ["x2"]);
}

#[test]
fn edits_in_a_row_keep_to_the_cap() {
    let mut cluster = Cluster::enrolled("pacing: {maxConcurrent: 2}", 5);
    for revision in ["v2-slow", "v3-slow", "v4-slow"] {
        assert_eq!(cluster.roll_to(revision), ["x1 x2"], "{revision}");
    }
}

#[test]
fn an_xr_that_settled_and_then_went_down_during_the_rollout_tries_the_fix() {
    let mut cluster = Cluster::enrolled("errorBudget: {}", 4);
    cluster.publish("v2");
    cluster.run();
    cluster.reconcile();
    cluster.run();
    cluster.set_unready("x1", true);
    cluster.roll();
    assert_eq!(cluster.roll_to("v3-bad"), ["x1"]);
}

#[test]
fn an_xr_that_went_down_after_the_rollout_is_no_canary_for_the_next() {
    let mut cluster = past_approval(3, "v2");
    cluster.set_broken("x1", true);
    cluster.roll();
    assert_eq!(cluster.roll_to("v3"), ["x2"]);
}

#[test]
fn a_failure_starts_the_soak_again() {
    let mut cluster = Cluster::enrolled(SOAKED, 2);
    cluster.roll_to("v2");
    cluster.set_broken("x1", true);
    cluster.roll();
    cluster.now += 3_600;
    cluster.set_broken("x1", false);
    assert_eq!(cluster.roll(), NOTHING);
    cluster.now += 3_600;
    assert_eq!(cluster.roll(), ["x2"]);
}

#[test]
fn a_revert_after_the_last_xr_has_failed_is_a_rollback() {
    let mut cluster = past_approval(4, "v2-bad-for-x4");
    cluster.roll_to("v1");
    cluster.assert_state("Released: 4 of 4");
}

#[test]
fn a_revert_between_two_stages_without_a_gate_is_a_rollback() {
    let mut cluster = Cluster::enrolled("pacing: {stages: [{count: 1}, {count: 3}]}", 5);
    cluster.publish("v2");
    for _ in 0..3 {
        cluster.run();
        cluster.reconcile();
    }
    assert_eq!(cluster.roll_to("v1"), ["x1 x2 x3"]);
}

#[test]
fn new_xrs_go_back_with_a_rollback() {
    for revision in ["v2-bad-for-x1", "v2-bad"] {
        let mut cluster = Cluster::enrolled(APPROVED, 3);
        cluster.roll_to(revision);
        cluster.add_xr("n1");
        cluster.add_xr("n2");
        cluster.reconcile();
        cluster.roll();
        cluster.roll_to("v1");
        cluster.assert_state("Released: 5 of 5");
    }
}

#[test]
fn a_rollback_keeps_to_the_cap_and_pauses_if_the_base_fails() {
    let mut cluster = Cluster::enrolled("pacing: {}, errorBudget: {}", 3);
    cluster.roll_to("v2-bad");
    cluster.set_broken("x1", true);
    cluster.input["pacing"] = yaml("{maxConcurrent: 1}");
    assert_eq!(cluster.roll_to("v1"), ["x1"]);
    cluster.assert_state("Paused");
    cluster.input["errorBudget"] = yaml("{allowedCount: 1}");
    assert_eq!(cluster.roll(), ["x2", "x3"]);
}

#[test]
fn a_token_approves_no_second_try_after_a_rollback_by_name() {
    let mut cluster = past_approval(3, "v2-bad-for-x3");
    cluster.set_broken("x1", true);
    cluster.set_broken("x2", true);
    cluster.input["revision"] = "v1".into();
    cluster.run();
    cluster.set_broken("x1", false);
    cluster.set_broken("x2", false);
    cluster.roll();
    cluster.assert_state("Released: 3 of 3");
    cluster.input["revision"] = "".into();
    assert_eq!(cluster.roll(), ["x1"]);
    cluster.assert_state("AwaitingApproval");
}

#[test]
fn a_token_approves_no_second_try_when_the_filter_drops_the_first_canary() {
    let mut cluster = Cluster::enrolled(APPROVED, 4);
    cluster.roll_to("v2");
    cluster.approve();
    cluster.input["filter"] = "object.metadata.name != 'x1'".into();
    assert_eq!(cluster.roll(), ["x2"]);
}

#[test]
fn a_canary_that_is_taken_from_the_fleet_is_not_replaced_until_a_token() {
    let edits: [Json; 2] = [
        json!({"metadata": {"annotations": {names::PAUSED: "true"}}}),
        yaml("spec: {crossplane: {compositionRevisionRef: {name: v1}}}"),
    ];
    for edit in &edits {
        for (settings, revision) in [(APPROVED, "v2"), (APPROVED, "v2-bad"), ("", "v2-bad")] {
            let mut cluster = Cluster::enrolled(settings, 3);
            cluster.roll_to(revision);
            cluster.edit("App", "x1", edit);
            assert_eq!(cluster.roll(), NOTHING, "{edit} on {revision}");
            cluster.assert_state("Paused");
            cluster.approve();
            assert_eq!(cluster.roll(), ["x2"], "{edit} on {revision}");
        }
    }
}

#[test]
fn a_failed_canary_that_is_unpinned_is_enrolled_again_as_the_canary() {
    let mut cluster = Cluster::enrolled(APPROVED, 3);
    cluster.roll_to("v2-bad");
    cluster.edit("App", "x1", &yaml("spec: {crossplane: {compositionUpdatePolicy: Automatic}}"));
    assert_eq!(cluster.roll(), NOTHING);
    assert_eq!(cluster.policy_of("x1"), "Manual");
}

#[test]
fn a_claims_xr_does_not_fail_a_fix_that_it_has_yet_to_get() {
    let mut cluster = Cluster::new(APPROVED, 0);
    cluster.add_claim("c");
    cluster.reconcile();
    cluster.roll();
    cluster.roll_to("v2-bad");
    cluster.publish("v3");
    cluster.run();
    cluster.assert_state("Waiting: 0 of 1 updated, 1 in flight, 0 failed");
}

#[test]
fn a_fix_keeps_to_one_location_and_a_rollback_of_failed_xrs_does_not() {
    let mut cluster = Cluster::enrolled("pacing: {}, errorBudget: {}", 3);
    cluster.roll_to("v2-bad");
    cluster.input["pacing"] = yaml("{oneLocationAtATime: object.metadata.name}");
    assert_eq!(cluster.clone().roll_to("v3-bad"), ["x1"]);
    assert_eq!(cluster.clone().roll_to("v3"), ["x1", "x2", "x3"]);
    assert_eq!(cluster.roll_to("v1"), ["x1 x2 x3"]);
}

#[test]
fn a_failed_canary_that_is_deleted_or_filtered_out_keeps_it_paused() {
    let delete: fn(&mut Cluster) = |it| it.delete("App", "x1");
    let filter: fn(&mut Cluster) = |it| it.input["filter"] = "object.metadata.name != 'x1'".into();
    for edit in [delete, filter] {
        let mut cluster = Cluster::enrolled(APPROVED, 3);
        cluster.roll_to("v2-bad");
        edit(&mut cluster);
        assert_eq!(cluster.roll(), NOTHING);
        cluster.assert_state("Paused");
        cluster.approve();
        assert_eq!(cluster.roll(), ["x2"]);
    }
}

#[test]
fn a_failed_canary_that_is_suspended_still_gets_the_fix_alone() {
    let mut cluster = Cluster::enrolled(APPROVED, 3);
    cluster.roll_to("v2-bad");
    cluster.annotate("App", "x1", names::SUSPEND, "true");
    assert_eq!(cluster.roll_to("v3"), ["x1"]);
}

#[test]
fn a_canary_that_was_pinned_back_does_not_fail_the_fix() {
    let mut cluster = Cluster::enrolled(APPROVED, 3);
    assert_eq!(cluster.roll_to("v2-bad"), ["x1"]);
    cluster.edit("App", "x1", &yaml("spec: {crossplane: {compositionRevisionRef: {name: v1}}}"));
    assert_eq!(cluster.roll_to("v3"), ["x2"]);
}
