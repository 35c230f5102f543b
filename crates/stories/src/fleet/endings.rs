//! When a rollout is over, and when it only looks so.

use super::cluster::{Cluster, NOTHING};

const APPROVED: &str = "pacing: {maxConcurrent: 1, stages: [{count: 1, approval: true}]}, errorBudget: {allowedCount: 0}";

fn add_xrs(cluster: &mut Cluster, names: &[&str]) -> Vec<String> {
    for name in names {
        cluster.add_xr(name);
    }
    cluster.reconcile();
    cluster.roll()
}

fn finished_with_a_new_xr() -> Cluster {
    let mut cluster = Cluster::enrolled(APPROVED, 3);
    cluster.roll_to("v2");
    cluster.approve();
    cluster.roll();
    add_xrs(&mut cluster, &["y"]);
    cluster
}

/// `x1` and `x2` fail on `v2` while `x3`, the last, is in flight. Then that settles.
fn relapsed(budget: &str) -> Cluster {
    let mut cluster = Cluster::enrolled(&format!("pacing: {{maxConcurrent: 1}}, {budget}"), 3);
    cluster.publish("v2");
    for _ in 0..3 {
        cluster.reconcile();
        cluster.run();
    }
    cluster.set_broken("x1", true);
    cluster.set_broken("x2", true);
    cluster.run();
    cluster.reconcile();
    cluster.roll();
    cluster
}

#[test]
fn going_back_takes_the_stages_after_the_last_moved_xr_is_deleted() {
    let mut cluster = finished_with_a_new_xr();
    cluster.delete("App", "x3");
    assert_eq!(cluster.roll_to("v1"), ["x1"]);
    cluster.assert_state("AwaitingApproval");
}

#[test]
fn a_revert_is_a_rollback_after_the_filter_drops_the_last_moved_xr() {
    let mut cluster = finished_with_a_new_xr();
    cluster.input["filter"] = "object.metadata.name != 'x3'".into();
    cluster.roll_to("v3-bad");
    assert_eq!(cluster.roll_to("v2"), ["x1"]);
    cluster.assert_state("Released");
}

#[test]
fn failures_during_the_rollout_keep_it_paused_until_they_end() {
    let mut cluster = relapsed("errorBudget: {}");
    cluster.assert_state("Paused: 1 of 3 updated, 0 in flight, 2 failed");
    cluster.set_broken("x1", false);
    cluster.set_broken("x2", false);
    cluster.roll();
    cluster.assert_state("Released: 3 of 3");
    cluster.set_broken("x1", true);
    cluster.roll();
    cluster.assert_state("Released: 3 of 3");
}

#[test]
fn an_xr_that_failed_during_the_rollout_tries_the_fix_after_the_last_has_settled() {
    assert_eq!(relapsed("errorBudget: {}").roll_to("v3-bad"), ["x1"]);
}

#[test]
fn failures_within_the_budget_let_it_end() {
    relapsed("errorBudget: {allowedCount: 2}").assert_state("Released: 1 of 3");
}

#[test]
fn without_a_budget_one_failure_pauses_it() {
    let mut cluster = Cluster::enrolled("pacing: {}", 3);
    cluster.roll_to("v2-bad");
    cluster.assert_state("Paused: 0 of 3 updated, 0 in flight, 3 failed");
    relapsed("").assert_state("Paused: 1 of 3 updated, 0 in flight, 2 failed");
}

#[test]
fn a_release_that_is_taken_back_has_not_forgotten_a_failed_canary() {
    let mut cluster = Cluster::enrolled(APPROVED, 3);
    cluster.roll_to("v2-bad");
    for is_on in [true, false] {
        cluster.input["release"] = is_on.into();
        assert_eq!(cluster.roll(), NOTHING);
    }
    cluster.assert_state("Paused");
}

#[test]
fn a_release_frees_failed_xrs_if_none_is_left_to_follow() {
    let mut cluster = Cluster::enrolled("pacing: {}", 2);
    cluster.roll_to("v2-bad");
    cluster.input["release"] = true.into();
    cluster.roll();
    cluster.assert_state("Released");
}

#[test]
fn new_xrs_go_back_to_a_named_revision_without_stages() {
    for newest in ["v2", "v2-bad"] {
        for has_canary in [true, false] {
            let mut cluster = Cluster::enrolled(APPROVED, 2);
            cluster.publish(newest);
            if has_canary {
                cluster.roll();
            }
            cluster.input["revision"] = "v1".into();
            cluster.roll();
            assert_eq!(add_xrs(&mut cluster, &["n1", "n2"]), ["n1", "n2"], "{newest}");
            assert_eq!(add_xrs(&mut cluster, &["n3", "n4"]), ["n3", "n4"], "{newest}");
            cluster.assert_state("Released: 6 of 6");
            cluster.input["revision"] = "".into();
            assert_eq!(cluster.roll(), ["n1"], "{newest}");
        }
    }
}

#[test]
fn a_fleet_that_starts_with_an_older_revision_named_takes_the_stages() {
    let mut cluster = Cluster::new(APPROVED, 3);
    cluster.publish("v2");
    cluster.reconcile();
    cluster.input["revision"] = "v1".into();
    assert_eq!(cluster.roll(), ["x1"]);
    cluster.assert_state("AwaitingApproval");
}
