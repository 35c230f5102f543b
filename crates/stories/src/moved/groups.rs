//! From `replicas` to `forEach`, at rest and in mid-rollout.

use rollout_simulate::Act;

use super::*;
use crate::paced::web;

const GATED: &str = "pacing: {maxConcurrent: 1, stages: [{count: 1, approval: true}]}";
const LETTERS: &str = "web-a web-b web-c web-d";

fn rekey(world: &mut World) {
    let group = world.input["groups"][0].as_object_mut().unwrap();
    group.remove("replicas");
    group.insert("forEach".into(), yaml("[a, b, c, d]"));
    world.input["moved"] = "${[1, 2, 3, 4].map(n, {'from': 'web-' + string(n), 'to': 'web-' + ['a', 'b', 'c', 'd'][n - 1]})}".into();
}

fn reconcile_until_moved(world: &mut World) {
    let before = world.objects();
    while world.keys() != LETTERS {
        world.reconcile();
    }
    (0..3).for_each(|_| drop(world.reconcile()));
    assert_eq!(world.objects(), before);
}

#[test]
fn losing_and_regaining_the_index_label_is_no_change() {
    let mut world = web(GATED);
    let (input, revision) = (
        world.input.clone(),
        world.get("web-2")["metadata"]["annotations"][names::REVISION].clone(),
    );
    world.converge();
    rekey(&mut world);
    world.assert_moves_to(LETTERS);
    let metadata = &world.get("web-b")["metadata"];
    assert_eq!(
        (&metadata["labels"][names::INDEX], &metadata["annotations"][names::REVISION]),
        (&Json::Null, &revision)
    );
    assert_eq!(world.note("web-a", names::MOVED), frozen("moved"));
    assert!(!world.get(names::LEDGER)["data"].to_string().contains("web-2"));

    world.input = input;
    world.assert_moves_to("web-1 web-2 web-3 web-4");
}

#[test]
fn a_gate_that_was_shut_stays_shut_and_one_that_was_passed_stays_passed() {
    let mut world = web(GATED);
    assert_eq!(
        (world.release("v2"), world.after(Act::Finish, "web-1")),
        ("web-1".into(), String::new())
    );
    let at_the_gate = world.cluster.clone();
    let input = world.input.clone();
    rekey(&mut world);
    reconcile_until_moved(&mut world);
    assert_has(&world.sequenced(), &["AwaitingApproval: web: 1 of 4 updated"]);

    (world.cluster, world.input) = (at_the_gate, input);
    assert_eq!(world.approve(), "web-2");
    rekey(&mut world);
    reconcile_until_moved(&mut world);
    assert_has(&world.sequenced(), &["Waiting: web: 1 of 4 updated, 1 in flight"]);
    assert_eq!(world.roll(), ["web-c", "web-d"]);
}

#[test]
fn a_failure_stands_and_a_revert_is_still_a_rollback() {
    let mut world = web(GATED);
    world.release("bad");
    world.after(Act::Fail, "web-1");
    rekey(&mut world);
    reconcile_until_moved(&mut world);
    assert_has(&world.sequenced(), &["Paused: ", "failed: web-a"]);
    assert_eq!(world.release("v1"), "web-a");
    world.roll();
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn a_run_of_a_check_survives_the_move_of_the_member_that_it_tests() {
    let mut world = web("pacing: {}");
    world.input["checks"] = yaml("[{name: smoke, resource: {apiVersion: batch/v1, kind: Job}}]");
    world.input["groups"][0]["pacing"]["stages"] = yaml("[{count: 1, checks: [smoke]}]");
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["web-1"]);
    let run = world.get(&world.check());
    rekey(&mut world);
    reconcile_until_moved(&mut world);
    assert_eq!(world.get(&world.check()), run);
    assert_eq!(world.pass_check(), "web-b web-c web-d");
}

#[test]
fn reverting_a_move_that_also_renamed_the_group_is_a_rollback() {
    let mut world = web(GATED);
    let input = world.input.clone();
    rekey(&mut world);
    world.input["groups"][0]["name"] = "other".into();
    world.input["groups"][0]["key"] = "web-${item}".into();
    world.set_spec("image", "v2");
    world.converge();
    assert_has(&world.sequenced(), &["AwaitingApproval: other: 1 of 4 updated"]);
    world.input = input;
    world.set_spec("image", "v1");
    world.converge();
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn a_shift_of_every_key_moves_each_object_once_although_its_update_is_held() {
    let mut world = web(GATED);
    let uids = ["web-1", "web-2", "web-3", "web-4"].map(|key| world.uid(key));
    let group = world.input["groups"][0].as_object_mut().unwrap();
    group.remove("replicas");
    group.insert("forEach".into(), yaml("['2', '3', '4', '5']"));
    world.input["moved"] =
        "${[1, 2, 3, 4].map(n, {'from': 'web-' + string(n), 'to': 'web-' + string(n + 1)})}".into();
    world.set_spec("image", "v2");
    world.converge();
    assert_eq!(["web-2", "web-3", "web-4", "web-5"].map(|key| world.uid(key)), uids);

    world.cluster.remove("web-5");
    world.converge();
    assert_eq!(["web-2", "web-3", "web-4"].map(|key| world.uid(key)), uids[..3]);
}
