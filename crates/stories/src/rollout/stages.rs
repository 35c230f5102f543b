//! Nothing but a rollback passes a closed gate, or the present location.

use rollout_core::kube::names;
use rollout_simulate::Act;
use rollout_testkit::{assert_has, yaml};

use super::{FAILED, GATE, NONE, PAUSED, awaiting, failed_canary, last_gate, plain, staged};
use crate::{harness::Case, paced::web};

#[test]
fn stages_are_cumulative_round_up_and_keep_the_cap() {
    let mut world = web("pacing: {maxConcurrent: 3, stages: [{count: 1}, {percent: 50}]}");
    world.set_spec("replicas", 9);
    assert_eq!(world.roll(), ["web-5 web-6 web-7", "web-8 web-9"]);
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["web-1", "web-2 web-3 web-4", "web-5", "web-6 web-7 web-8", "web-9"]);
}

#[test]
fn a_soak_and_an_approval_hold_the_next_group_when_no_member_remains() {
    let mut world = last_gate("{count: 1, soak: 10m, approval: true}");
    assert_has(&world.sequenced(), &["prod-1 waits for group canary, which is soaking"]);
    assert_eq!(world.wait(601), "");
    assert_eq!(world.approve(), "prod-1");
    world.annotate(names::APPROVE, "");
    world.roll();
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn the_gates_of_a_stage_that_adds_no_member_still_count() {
    let mut world = last_gate("{count: 1, approval: true}, {count: 5, approval: true}");
    assert_eq!(world.approve(), "");
    assert_eq!(world.approve(), "prod-1");
}

#[test]
fn a_down_member_of_a_later_group_does_not_skip_the_canarys_gates() {
    let mut world = last_gate("{count: 1, approval: true}");
    world.cluster.act("prod-1", Act::Degrade);
    assert_eq!(world.release("v3"), "canary-1");
    assert_eq!(world.after(Act::Finish, "canary-1"), "");
    assert_eq!(world.approve(), "prod-1");
}

#[test]
fn members_are_updated_one_location_at_a_time_and_those_without_one_last() {
    let mut world = web("pacing: {maxConcurrent: 3, oneLocationAtATime: object.spec.zone}");
    world.set_spec("replicas", 5);
    world.set_spec("zones", yaml("{web-2: z10, web-3: z2, web-4: z10, web-5: z2}"));
    world.input["groups"][0]["template"]["spec"]["zone"] = "${xr.spec.zones[?key]}".into();
    world.roll();
    assert_eq!(world.release("v2"), "web-3 web-5");
    assert_has(&world.condition("Configured"), &["oneLocationAtATime", "last"]);
    assert_eq!(world.after(Act::Finish, "web-3"), "");
    assert_eq!(world.roll(), ["web-2 web-4", "web-1"]);
}

#[test]
fn a_bad_stage_or_duration_is_fatal_and_names_its_place() {
    for (pacing, place, why) in [
        ("stages: [{soak: 1m}]", "stages[0]", "count or percent"),
        ("stages: [{count: 1, percent: 5}]", "stages[0]", "count or percent"),
        ("stages: [{count: 0}]", "stages[0].count", "from 1"),
        ("stages: [{percent: 101}]", "stages[0].percent", "at most 100"),
        ("stages: [{count: 2}, {count: 2}]", "stages[1]", "includes those before"),
        (
            "stages: [{percent: 50}, {count: 1}, {percent: 25}]",
            "stages[2]",
            "includes those before",
        ),
        ("stages: [{count: 1, soak: 1d}]", "stages[0].soak", "duration"),
        ("stages: [{count: 1, soak: -1s}]", "stages[0].soak", "negative"),
        ("stages: [{count: 1, soak: '${xr.kind}'}]", "stages[0].soak", "duration"),
        ("stages: [{count: 1, aproval: true}]", "stages[0].aproval", "approval"),
        ("deadline: 0s", "deadline", "above zero"),
        ("oneLocationAtATime: objekt.zone", "oneLocationAtATime", "object"),
    ] {
        let case =
            Case::native(&format!("groups: [{{name: g, members: [a], pacing: {{{pacing}}}}}]"));
        assert_has(&case.desired("a").fatal(), &[&format!("groups[0].pacing.{place}: "), why]);
    }
}

#[test]
fn a_fix_for_a_canary_that_is_down_is_tried_like_any_change() {
    let mut world = last_gate(GATE);
    world.after(Act::Degrade, "canary-1");
    world.set_spec("image", "v3");
    assert_eq!(world.roll(), ["canary-1"]);
    assert_has(&world.sequenced(), &["soaking"]);
    assert_eq!(world.wait(601), "");
    assert_eq!(world.approve(), "prod-1");
}

#[test]
fn a_canary_that_is_deleted_is_tried_again() {
    let mut world = last_gate(GATE);
    world.cluster.now += 500;
    world.cluster.remove("canary-1");
    assert_eq!(world.roll(), ["canary-1"]);
    assert_eq!(world.wait(500), "");
    assert_has(&world.sequenced(), &["soaking"]);
    assert_eq!(world.wait(101), "");
    assert_eq!(world.approve(), "prod-1");
}

#[test]
fn dropping_a_stage_that_is_over_skips_no_gate() {
    let mut world = staged("[{count: 1}, {count: 2, approval: true}, {count: 3}]");
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["web-1", "web-2"]);
    world.input["groups"][0]["pacing"]["stages"] = yaml("[{count: 2, approval: true}, {count: 3}]");
    assert_eq!(world.roll(), NONE);
    assert_eq!(world.approve(), "web-3");
}

#[test]
fn outdated_members_that_are_down_go_first() {
    let mut world = plain(3, "pacing: {maxConcurrent: 1}");
    world.set_conditions("web-3", FAILED);
    world.set_spec("image", "v2");
    assert_eq!(world.started(), "web-3");
}

#[test]
fn bad_fixes_touch_only_the_canary() {
    let mut world = staged("[{count: 1, approval: true}]");
    world.cluster.act("web-3", Act::Degrade);
    for image in ["v2", "v3", "v4", "v5"] {
        assert_eq!(world.release(image), "web-3");
        assert_eq!(world.after(Act::Degrade, "web-1 web-3"), "");
    }
}

#[test]
fn a_fix_keeps_its_room_for_a_canary_that_cannot_take_it_yet() {
    let mut world = failed_canary();
    world.set_conditions("web-1", PAUSED);
    assert_eq!(world.release("v3"), "");
    assert_eq!(world.approve(), "web-2");
}

#[test]
fn being_down_restored_or_missing_passes_no_gate() {
    let mut world = awaiting();
    world.cluster.act("web-2", Act::Fail);
    world.cluster.restore("web-3");
    world.cluster.remove("web-4");
    assert_eq!((world.started(), world.state()), (String::new(), "AwaitingApproval".into()));
    assert_eq!(world.approve(), "web-2 web-3 web-4");
}

#[test]
fn a_member_that_is_down_in_another_location_waits_for_the_present_one() {
    let mut world = web("pacing: {maxConcurrent: 2, oneLocationAtATime: object.spec.zone}");
    world.input["groups"][0]["template"]["spec"]["zone"] = "${index < 4 ? 'a' : 'b'}".into();
    world.roll();
    assert_eq!(world.release("v2"), "web-1 web-2");
    world.cluster.act("web-4", Act::Degrade);
    assert_eq!(world.after(Act::Finish, "web-1 web-2"), "web-3");
    assert_eq!(world.after(Act::Finish, "web-3"), "web-4");
}

#[test]
fn members_without_a_location_go_singly() {
    let mut world = web("pacing: {oneLocationAtATime: object.spec.zone}");
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["web-1", "web-2", "web-3", "web-4"]);
}

#[test]
fn two_groups_with_other_locations_do_not_wait_for_each_other() {
    let by = |label: &str| {
        format!("pacing: {{maxConcurrent: 1, oneLocationAtATime: object.metadata.labels.{label}}}")
    };
    let mut world = web(&by("zone"));
    world.input["groups"][0]["template"]["metadata"] =
        yaml("labels: {zone: \"${index < 3 ? 'a' : 'b'}\", rack: 'r${index % 2}'}");
    let racks = yaml(&format!("{{name: racks, members: [web-.*], {}}}", by("rack")));
    world.roll();
    world.input["groups"].as_array_mut().unwrap().push(racks);
    world.roll();
    world.set_spec("image", "v2");
    world.roll();
    assert_eq!(world.on("v2"), "web-1 web-2 web-3 web-4");
}
