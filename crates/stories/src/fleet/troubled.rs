//! XRs that are unsettled or suspended before their move, up to all of them.

use rollout_core::kube::names;

use super::cluster::{Cluster, NOTHING};

const APPROVED: &str = "pacing: {maxConcurrent: 2, stages: [{count: 1, approval: true}]}, errorBudget: {allowedCount: 0}";

fn in_outage(settings: &str, xrs: usize) -> Cluster {
    let mut cluster = Cluster::enrolled(settings, xrs);
    cluster.set_outage(true);
    cluster
}

#[test]
fn an_edit_during_an_outage_reaches_one_xr_whatever_the_pacing() {
    for settings in ["", "pacing: {}", "pacing: {stages: [{count: 3}]}, errorBudget: {}", APPROVED]
    {
        for revision in ["v2", "v2-bad"] {
            let mut cluster = in_outage(settings, 4);
            assert_eq!(cluster.roll_to(revision), ["x1"], "{revision} with {settings}");
            assert_ne!(cluster.run()["state"], "Released", "{revision} with {settings}");
            assert_eq!(cluster.roll_to("v3-bad"), ["x1"], "{revision} with {settings}");
        }
    }
}

#[test]
fn the_rollout_goes_on_through_its_stages_when_the_outage_ends() {
    let mut cluster = in_outage(APPROVED, 4);
    cluster.roll_to("v2");
    cluster.set_outage(false);
    assert_eq!(cluster.roll(), NOTHING);
    cluster.approve();
    assert_eq!(cluster.roll(), ["x2 x3", "x4"]);
    cluster.assert_state("Released: 4 of 4");
}

#[test]
fn a_stand_in_that_stays_broken_gives_way_by_a_token() {
    let mut cluster = in_outage(APPROVED, 3);
    cluster.set_broken("x1", true);
    cluster.roll_to("v2");
    cluster.assert_state("Paused");
    cluster.set_outage(false);
    cluster.approve();
    assert_eq!(cluster.roll(), ["x2"]);
    cluster.approve();
    assert_eq!(cluster.roll(), ["x3"]);
    assert_eq!(cluster.roll_to("v3"), ["x2"]);
}

#[test]
fn a_stand_in_that_the_move_made_fail_keeps_the_rollout_paused() {
    let mut cluster = in_outage(APPROVED, 3);
    cluster.roll_to("v2-bad");
    cluster.set_outage(false);
    assert_eq!(cluster.roll(), NOTHING);
}

#[test]
fn a_stand_in_that_is_paused_is_not_replaced() {
    let mut cluster = in_outage(APPROVED, 3);
    cluster.roll_to("v2-bad");
    cluster.annotate("App", "x1", names::PAUSED, "true");
    assert_eq!(cluster.roll(), NOTHING);
}

#[test]
fn xrs_that_were_unhealthy_go_last_and_use_no_budget() {
    let mut cluster = in_outage("", 4);
    cluster.set_unready("x2", false);
    assert_eq!(cluster.roll_to("v2-bad-for-x3"), ["x2", "x1", "x3", "x4"]);
    cluster.assert_state("Released: 4 of 4");
}

#[test]
fn unsettled_xrs_that_are_no_worse_stop_nothing_and_are_named() {
    let mut cluster = in_outage(APPROVED, 5);
    cluster.set_unready("x5", false);
    cluster.set_broken("x1", true);
    assert_eq!(cluster.roll_to("v2"), ["x5"]);
    cluster.approve();
    assert_eq!(cluster.roll(), ["x1 x2", "x3 x4"]);
    cluster.assert_state("Released: 5 of 5 updated, 0 in flight, 0 failed; on this revision, and unhealthy or suspended for reasons of their own: ns/x1, ns/x2,");
}

#[test]
fn a_revision_that_failed_within_the_budget_and_worked_nowhere_reaches_no_unsettled_xr() {
    let mut cluster = in_outage("errorBudget: {allowedCount: 1}", 3);
    cluster.set_unready("x3", false);
    assert_eq!(cluster.roll_to("v2-bad"), ["x3"]);
}

#[test]
fn a_recreated_composition_takes_the_stages() {
    let mut cluster = Cluster::enrolled(APPROVED, 4);
    cluster.recreate("v2");
    assert_eq!(cluster.roll(), ["x1"]);
    assert!(cluster.state().contains("pinned to a revision that no longer exists: ns/x2"));
    cluster.approve();
    assert_eq!(cluster.roll(), ["x2 x3", "x4"]);
    cluster.assert_state("Released: 4 of 4");
}

#[test]
fn a_recreated_composition_that_is_bad_stops_at_one_xr() {
    let mut cluster = Cluster::enrolled("pacing: {}, errorBudget: {}", 4);
    cluster.recreate("v2-bad");
    assert_eq!(cluster.roll(), ["x1"]);
    cluster.assert_state("Paused");
    assert_eq!(cluster.roll_to("v3"), ["x1", "x2 x3 x4"]);
}

#[test]
fn a_new_xr_waives_no_approval_in_an_outage() {
    let mut cluster = in_outage(APPROVED, 3);
    cluster.publish("v2");
    cluster.add_xr("new");
    cluster.reconcile();
    assert_eq!(cluster.roll(), ["x1"]);
    cluster.set_unready("x1", false);
    assert_eq!(cluster.roll(), NOTHING);
    cluster.assert_state("AwaitingApproval");
}

#[test]
fn a_suspended_xr_is_no_canary_while_another_can_be() {
    let mut cluster = Cluster::enrolled(APPROVED, 2);
    cluster.annotate("App", "x1", names::SUSPEND, "true");
    assert_eq!(cluster.roll_to("v2"), ["x2"]);
    cluster.approve();
    assert_eq!(cluster.roll(), ["x1"]);
}

/// `x2` and `x3` are unready before their move to `v2`, and after it.
fn excused() -> Cluster {
    let mut cluster = in_outage("errorBudget: {}", 3);
    cluster.set_unready("x1", false);
    cluster.roll_to("v2");
    cluster.assert_state("Released: 3 of 3");
    cluster
}

#[test]
fn an_unsettled_xr_may_be_paused_after_its_move_or_fail_once_it_has_settled() {
    let mut cluster = excused();
    cluster.annotate("App", "x2", names::PAUSED, "true");
    cluster.set_unready("x3", false);
    cluster.roll();
    cluster.set_broken("x3", true);
    cluster.assert_state("Released");
}

#[test]
fn a_stand_in_is_alone_whatever_the_budget() {
    let settings = "pacing: {stages: [{count: 3, approval: true}]}, errorBudget: {allowedCount: 2}";
    let mut cluster = in_outage(settings, 4);
    assert_eq!(cluster.roll_to("v2-bad"), ["x1"]);
    cluster.approve();
    assert_eq!(cluster.roll(), ["x2"]);
}
