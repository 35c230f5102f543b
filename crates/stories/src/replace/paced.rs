//! A replacement is one operation in the cap and the stages.

use rollout_simulate::Interruption;

use super::*;

fn group(pacing: &str) -> World {
    let group = format!("{{name: vm, replicas: 3, template: {ZONAL}, pacing: {pacing}}}");
    let mut world =
        World::new(&format!("{{replace: {ENTRY}, groups: [{group}]}}"), "{zone: a, size: s}");
    world.roll();
    world.set_spec("zone", "b");
    world
}

#[test]
fn a_member_keeps_its_slot_from_its_deletion_until_the_new_object_has_settled() {
    let mut world = group("{maxConcurrent: 1}");
    for key in ["vm-1", "vm-2", "vm-3"] {
        assert_eq!(world.turnover(), [key, ""]);
        let ledger = yaml(world.get(names::LEDGER)["data"]["ledger"].as_str().unwrap());
        let entry = &ledger["groups"]["vm"]["members"][key];
        assert_eq!(
            json!({"part": entry["part"], "replacing": entry["replacing"]}),
            frozen("replacing")
        );
        world.cluster.finish_deletions();
        assert_eq!(world.turnover(), ["", key]);
        world.cluster.act(key, Act::Finish);
    }
    assert_eq!(
        (world.lost(), world.sequenced()),
        (String::new(), "Released: nothing waits".into())
    );
}

#[test]
fn the_canary_is_replaced_and_a_revert_replaces_only_the_canary() {
    let mut world = group("{stages: [{count: 1, approval: true}]}");
    assert_eq!(world.lost(), "vm-1");
    assert_has(&world.sequenced(), &["AwaitingApproval: vm: 1 of 3 updated"]);
    world.set_spec("zone", "a");
    assert_eq!((world.lost(), world.zone("vm-1")), ("vm-1".into(), "a".into()));
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn nothing_is_deleted_before_the_ledger_shows_it() {
    let mut world = group("{maxConcurrent: 1}");
    for _ in 0..3 {
        world.cluster.interruption = Some(Interruption::Before(names::LEDGER.into()));
        assert!(world.reconcile().deleted.is_empty());
    }
}

#[test]
fn what_is_deleted_is_created_under_a_suspension_a_pause_or_another_target() {
    let disturbances: [fn(&mut World); 3] = [
        |world| world.annotate(names::SUSPEND, "true"),
        |world| world.cluster.now += 7_200,
        |world| world.set_spec("zone", "c"),
    ];
    for disturb in disturbances {
        let mut world = group("{maxConcurrent: 1, stages: [{count: 1, approval: true}]}");
        assert_eq!(world.turnover(), ["vm-1", ""]);
        disturb(&mut world);
        assert_eq!(world.turnover(), ["", ""]);
        world.cluster.finish_deletions();
        assert_eq!(world.turnover(), ["", "vm-1"]);
    }
}

#[test]
fn a_new_object_that_fails_pauses_the_change() {
    let mut world = group("{maxConcurrent: 1}");
    world.turnover();
    world.cluster.finish_deletions();
    world.turnover();
    world.cluster.act("vm-1", Act::Fail);
    assert_eq!(world.turnover(), ["", ""]);
    assert_has(&world.sequenced(), &["Paused: "]);
}

#[test]
fn a_member_that_has_no_object_when_its_key_moves_keeps_its_slot() {
    let mut world = group("{maxConcurrent: 1}");
    assert_eq!(world.turnover(), ["vm-1", ""]);
    world.input["groups"][0]["namePattern"] = "vm{0}".into();
    world.input["moved"] =
        yaml("[{from: vm-1, to: vm1}, {from: vm-2, to: vm2}, {from: vm-3, to: vm3}]");
    (0..3).for_each(|_| assert_eq!(world.turnover(), ["", ""]));
    world.cluster.finish_deletions();
    assert_eq!(world.turnover(), ["", "vm1"]);
}

#[test]
fn it_waits_for_a_window_and_creates_what_it_has_deleted_when_that_shuts() {
    let mut world = group("{maxConcurrent: 1}");
    world.input["windows"] = yaml("[{from: '02:00', to: '02:10'}]");
    assert_eq!(world.turnover(), ["", ""]);
    world.cluster.now += 7_200;
    assert_eq!(world.turnover(), ["vm-1", ""]);
    world.cluster.now += 600;
    world.cluster.finish_deletions();
    assert_eq!(world.turnover(), ["", "vm-1"]);
    world.cluster.act("vm-1", Act::Finish);
    assert_eq!(world.turnover(), ["", ""]);
    assert_has(&world.sequenced(), &["Suspended: ", "waiting for a window"]);
}
