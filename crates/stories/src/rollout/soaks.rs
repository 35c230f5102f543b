//! A soak counts only unbroken time in which every member on trial is healthy.

use rollout_simulate::Act;
use rollout_testkit::assert_has;

use super::{last_gate, staged};
use crate::paced::web;

#[test]
fn a_soak_runs_from_the_last_settling_and_its_message_stays_the_same() {
    let mut world = staged("[{count: 2, soak: 10m}]");
    world.release("v2");
    world.after(Act::Finish, "web-1");
    world.cluster.now += 60;
    world.after(Act::Finish, "web-2");
    assert_has(
        &world.sequenced(),
        &["Soaking: ", "stage 1 of 1 is soaking until 2026-01-01T00:11:01Z"],
    );
    world.cluster.now += 600;
    assert!(world.reconcile().changed_nothing());
    assert_eq!(world.wait(1), "web-3 web-4");
}

#[test]
fn the_ttl_grows_with_a_flight_and_ends_no_later_than_a_soak_or_a_deadline() {
    let mut world = web("pacing: {deadline: 5m, stages: [{count: 1, soak: 10m}]}");
    world.release("v2");
    // While a member is in flight, the wait is as long as its flight so far.
    assert_eq!([0, 4, 60, 297].map(|seconds| world.ttl_after(seconds)), [1, 4, 15, 3]);
    world.after(Act::Finish, "web-1");
    assert_eq!([world.ttl_after(0), world.ttl_after(598)], [15, 3]);
    world.input["cacheTTL"] = "0s".into();
    assert_eq!(world.ttl_after(0), 601);
}

#[test]
fn a_soak_starts_again_when_a_member_turns_ready_again() {
    let mut world = last_gate("{count: 1, soak: 10m}");
    world.after(Act::Degrade, "canary-1");
    assert_eq!(world.wait(3600), "");
    assert_eq!(world.after(Act::Finish, "canary-1"), "");
    assert_eq!(world.wait(601), "prod-1");
}

#[test]
fn a_failure_starts_the_soak_again() {
    let mut world = last_gate("{count: 1, soak: 10m}");
    world.after(Act::Fail, "canary-1");
    assert_eq!(world.wait(3600), "");
    assert_eq!(
        (world.after(Act::Finish, "canary-1"), world.wait(600)),
        (String::new(), String::new())
    );
    assert_eq!(world.wait(1), "prod-1");
}

#[test]
fn so_does_one_that_no_call_has_seen() {
    let mut world = last_gate("{count: 1, soak: 10m}");
    world.cluster.now += 590;
    world.cluster.act("canary-1", Act::Fail);
    world.cluster.act("canary-1", Act::Finish);
    assert_eq!((world.wait(600), world.wait(1)), (String::new(), "prod-1".into()));
}
