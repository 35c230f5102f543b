//! Outside its windows, or while `suspendWhen` holds, a step starts nothing but a rollback.

use rollout_core::kube::names;
use rollout_simulate::{Act, Interruption};
use rollout_testkit::{assert_has, thing, yaml};
use serde_json::json;

use super::NONE;
use crate::{
    harness::{Case, World},
    paced::{VM, group, settled},
};

/// The simulator starts on Thursday at midnight.
const SATURDAY: &str =
    "windows: [{days: [Sat], from: '02:00', to: '06:00', timeZone: Europe/Berlin}]";
const HOUR: i64 = 3_600;
const UNTIL_OPEN: i64 = 49 * HOUR;
const WEEK: i64 = 7 * 24 * HOUR;

fn paced(pacing: &str) -> World {
    let web = group("web", "'${xr.spec.replicas}'", &format!("pacing: {{{pacing}}}"));
    settled(&format!("{SATURDAY}, groups: [{web}]"))
}

/// With `db` and `app`, which nothing paces.
fn unpaced(rest: &str) -> World {
    settled(&format!(
        "resources: [{{name: db, resource: {VM}}}, {{name: app, resource: {VM}}}], {rest}"
    ))
}

#[test]
fn a_change_waits_for_its_window_and_stops_when_that_shuts() {
    let mut world = paced("maxConcurrent: 2");
    assert_eq!((world.release("v2"), world.state()), (String::new(), "Suspended".into()));
    assert_has(
        &world.sequenced(),
        &["waiting for a window (the next opens at 2026-01-03T01:00:00Z): web-1, "],
    );
    world.cluster.now += UNTIL_OPEN - 1;
    assert!(world.reconcile().changed_nothing());
    assert_eq!(world.wait(1), "web-1 web-2");
    world.cluster.now += 4 * HOUR;
    assert_eq!(world.roll(), NONE);
    assert_has(&world.sequenced(), &["2 of 4 updated", "2026-01-10T01:00:00Z): web-3"]);
    assert_eq!(world.wait(WEEK - 4 * HOUR), "web-3 web-4");
}

#[test]
fn the_ttl_ends_when_the_window_opens() {
    let mut world = unpaced(SATURDAY);
    world.release("v2");
    let xr = world.cluster.xr.to_json().unwrap();
    let case = Case(json!({"input": world.input, "observed": {"composite": {"resource": xr}}}));
    let case = world.cluster.keys().fold(case, |case, key| case.live(key, world.get(key)));
    assert_eq!(case.run_at(world.cluster.now + UNTIL_OPEN - 4, 0).ttl(), 4);
}

#[test]
fn it_holds_every_resource_that_the_step_sees_and_orders_none() {
    let mut world = unpaced(&format!(
        "{SATURDAY}, orderUpdates: false, orderRemovals: false, rules: [{{sequence: [db, app]}}]"
    ));
    world.earlier.extend(["changed", "dropped"].map(|key| (key.into(), thing(key))));
    world.converge();
    world.earlier.remove("dropped");
    world.earlier.get_mut("changed").unwrap()["spec"] = json!({"size": 2});
    world.earlier.insert("new".into(), thing("new"));
    assert_eq!((world.release("v2"), world.removed()), ("new".into(), String::new()));
    assert_has(&world.sequenced(), &["Z): app, changed, db, dropped; "]);
    assert_eq!(
        (world.wait(UNTIL_OPEN), world.keys()),
        ("app changed db".into(), "app changed db new".into())
    );
}

#[test]
fn adding_a_window_to_an_xr_at_rest_holds_nothing_and_brings_no_ledger() {
    let mut world = unpaced("");
    world.input["windows"] = yaml(SATURDAY)["windows"].take();
    world.converge();
    assert_eq!(
        (world.state(), world.cluster.get(names::LEDGER).is_none()),
        ("Released".into(), true)
    );
}

#[test]
fn the_edit_that_adds_a_window_waits_even_if_it_only_drops_a_field() {
    let mut world = unpaced("");
    world.input["windows"] = yaml(SATURDAY)["windows"].take();
    world.input["resources"][0]["resource"]["spec"] = json!({"forProvider": {}});
    world.converge();
    assert_eq!((world.state(), world.on("v1")), ("Suspended".into(), "app db".into()));
}

#[test]
fn only_the_creations_of_a_change_wait() {
    let mut world = paced("");
    world.set_spec("replicas", 5);
    assert_eq!(world.roll(), ["web-5"]);
    world.set_spec("replicas", 6);
    assert_eq!(world.release("v2"), "");
    world.set_spec("replicas", 2);
    assert_eq!((world.release("v1"), world.removed()), (String::new(), String::new()));
}

#[test]
fn a_rollback_goes_with_what_it_waits_for_unless_the_annotation_suspends_it() {
    let web = group("web", 2, "pacing: {stages: [{count: 1, approval: true}]}");
    let mut world =
        unpaced(&format!("{SATURDAY}, groups: [{web}], rules: [{{sequence: [db, group/web]}}]"));
    world.cluster.now += UNTIL_OPEN;
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["app db", "web-1"]);
    world.cluster.now += 4 * HOUR;
    world.annotate(names::SUSPEND, "true");
    assert_eq!(world.release("v1"), "");
    world.annotate(names::SUSPEND, "false");
    assert_eq!((world.roll(), world.on("v2")), (vec!["db".into(), "web-1".into()], "app".into()));
}

#[test]
fn without_a_group_only_an_update_that_has_not_settled_is_rolled_back() {
    let mut world = unpaced(SATURDAY);
    world.cluster.now += UNTIL_OPEN;
    assert_eq!(world.release("v2"), "app db");
    world.cluster.act("db", Act::Finish);
    world.after(Act::Fail, "app");
    world.cluster.now += 4 * HOUR;
    assert_eq!((world.release("v1"), world.on("v2")), ("app".into(), "db".into()));
}

#[test]
fn a_token_lets_one_change_through_its_stages_and_no_other() {
    let mut world = paced("stages: [{count: 1, approval: true}]");
    world.release("v2");
    let token = world.token();
    assert_eq!((world.approve(), world.roll()), ("web-1".into(), vec![]));
    // This overwrites the first token.
    assert_eq!(
        (world.state(), world.approve()),
        ("AwaitingApproval".into(), "web-2 web-3 web-4".into())
    );
    world.roll();
    world.annotate(names::APPROVE, &token);
    assert_eq!((world.release("v3"), world.state()), (String::new(), "Suspended".into()));
}

#[test]
fn without_a_group_the_token_does_not_fit_the_same_edit_another_time() {
    let mut world = unpaced(&format!("{SATURDAY}, rules: [{{sequence: [db, app]}}]"));
    world.release("v2");
    world.annotate(names::APPROVE, &world.token());
    world.cluster.interruption = Some(Interruption::Before(names::LEDGER.into()));
    world.reconcile();
    assert_eq!((world.on("v2"), world.roll()), (String::new(), vec!["db".into(), "app".into()]));
    world.converge();
    assert!(world.cluster.get(names::LEDGER).is_none());
    world.cluster.now += UNTIL_OPEN;
    world.set_spec("image", "v1");
    assert_eq!(world.roll(), ["db", "app"]);
    world.cluster.now += 4 * HOUR;
    assert_eq!((world.release("v2"), world.roll()), (String::new(), vec![]));
}

#[test]
fn suspend_when_follows_a_look_up() {
    let mut world = unpaced(
        "lookups: [{name: freeze, apiVersion: v1, kind: ConfigMap, matchName: freeze}],
         suspendWhen: \"lookups.?freeze.data.active.orValue('') == 'true'\"",
    );
    let freeze =
        yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: freeze}, data: {active: 'true'}}");
    world.cluster.others.push((&freeze).into());
    assert_eq!(world.release("v2"), "");
    assert_has(&world.sequenced(), &["Suspended: suspended while suspendWhen is true: app, db"]);
    world.cluster.others.clear();
    assert_eq!(world.started(), "app db");
}

#[test]
fn what_cannot_be_computed_suspends_the_step_and_says_why() {
    for (schedule, value, why) in [
        ("suspendWhen: xr.spec.when == 'UTC1'", None, "suspendWhen: cannot evaluate"),
        (
            "windows: [{}, {timeZone: '${xr.spec.when}'}]",
            Some("Mars/Olympus"),
            "windows[1].timeZone: the expression must give an IANA",
        ),
    ] {
        let mut world = unpaced(schedule);
        if let Some(value) = value {
            world.set_spec("when", value);
        }
        assert_eq!(world.release("v2"), "");
        assert_has(&world.sequenced(), &["Suspended: ", why]);
        assert_has(&world.condition("Configured"), &[why, "meanwhile changes wait"]);
        world.set_spec("when", "UTC");
        assert_eq!(world.started(), "app db");
    }
}

#[test]
fn a_later_step_is_not_bound_by_it() {
    let later = format!("{{groups: [{}]}}", group("web", "'${xr.spec.replicas}'", "pacing: {}"));
    let mut world = unpaced(SATURDAY).then(&later);
    world.converge();
    assert_eq!(world.sequenced(), "Released: nothing waits");
    world.set_spec("replicas", 3);
    assert_eq!(world.removed(), "web-4");
    assert_eq!(world.release("v2"), "web-1 web-2 web-3");
}

#[test]
fn each_of_two_steps_has_its_own_token() {
    let mut world = unpaced(SATURDAY).then("{suspendWhen: 'true'}");
    world.converge();
    assert_eq!((world.release("v2"), world.approve()), (String::new(), String::new()));
    assert_has(&world.sequenced(), &["in a later step: suspended while suspendWhen is true"]);
    assert_eq!(world.approve(), "app db");
}

const FROZEN: &str = "suspendWhen: 'xr.spec.?frozen.orValue(false)'";

#[test]
fn a_member_that_a_later_step_holds_keeps_its_slot_and_does_not_fail() {
    let web = group("web", 3, "pacing: {maxConcurrent: 1}, errorBudget: {allowedCount: 2}");
    let mut world = settled(&format!("groups: [{web}]")).then(&format!("{{{FROZEN}}}"));
    world.converge();
    world.set_spec("frozen", true);
    assert_eq!((world.release("v2"), world.wait(2 * HOUR)), (String::new(), String::new()));
    world.cluster.now += 2 * HOUR;
    assert!(world.reconcile().changed_nothing());
    world.set_spec("frozen", false);
    assert_eq!(world.roll(), ["web-1", "web-2", "web-3"]);
}

#[test]
fn a_rollback_passes_the_freeze_of_an_earlier_or_a_later_step() {
    let resources =
        format!("resources: [{{name: a, resource: {VM}}}, {{name: b, resource: {VM}}}]");
    let pace =
        "groups: [{name: all, members: [a, b], pacing: {stages: [{count: 1, approval: true}]}}]";
    for (first, second) in [(FROZEN, pace), (pace, FROZEN)] {
        let mut world = settled(&format!("{resources}, {first}")).then(&format!("{{{second}}}"));
        world.converge();
        world.set_spec("image", "v2");
        assert_eq!(world.roll(), ["a"]);
        world.set_spec("frozen", true);
        assert_eq!((world.release("v3"), world.release("v1")), (String::new(), "a".into()));
        world.roll();
        assert_eq!(world.release("v2"), "");
    }
}

fatal! {
    a_bad_day: Case::native("windows: [{days: [Sat, Sunny]}]")
        => "windows[0].days: got [\"Sat\",\"Sunny\"]; want days of the week",
    a_bad_opening: Case::native("windows: [{from: '24:00'}]") => "windows[0].from: got \"24:00\"; want a time from",
    a_bad_closing: Case::native("windows: [{to: '6:60'}]") => "windows[0].to: got \"6:60\"; want a time from",
    a_bad_zone: Case::native("windows: [{timeZone: Berlin}]") => "windows[0].timeZone: got \"Berlin\"; want an IANA",
    the_unknown_zone: Case::native("windows: [{timeZone: Etc/Unknown}]") => "windows[0].timeZone: got",
    a_secret_that_the_state_would_show: Case::native(
        "{lookups: [{name: s, apiVersion: v1, kind: Secret, matchName: s}], suspendWhen: lookups.s.data.pin == xr.spec.guess}"
    ) => "can publish a Secret's data",
}
