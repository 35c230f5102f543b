//! The simulated Upjet reports what the real one was recorded to.

use rollout_simulate::Act;
use rollout_testkit::yaml;
use serde_json::{Value as Json, json};

use super::wanted;
use crate::harness::World;

/// The simulator has no operation that outlasts the spec that it was started for.
const NOT_SIMULATED: [&str; 2] = ["fix-during-a-retry", "revert-in-mid-update"];

/// A status in the fixture's form, without what has changed.
fn status(world: &World) -> Json {
    let Some(live) = world.cluster.get("db").map(|it| it.to_json().unwrap()) else {
        return json!({"gone": true});
    };
    let age = |seen: &Json, present: &Json| match seen {
        Json::Null => "none",
        _ if seen == present => "new",
        _ => "old",
    };
    let describe = |it: &Json| {
        let generation = age(&it["observedGeneration"], &live["metadata"]["generation"]);
        json!({"type": it["type"], "status": it["status"], "reason": it["reason"], "generation": generation})
    };
    let mut conditions: Vec<Json> =
        live["status"]["conditions"].as_array().unwrap().iter().map(describe).collect();
    conditions.sort_by_key(|it| it["type"].to_string());
    json!({"atProvider": age(&live["status"]["atProvider"]["image"], &live["spec"]["forProvider"]["image"]), "conditions": conditions})
}

fn recorded(step: &Json) -> Vec<Json> {
    let mut statuses = step["statuses"].as_array().unwrap().clone();
    for conditions in statuses.iter_mut().filter_map(|it| it.get_mut("conditions")?.as_array_mut())
    {
        for condition in conditions {
            condition.as_object_mut().unwrap().remove("changed");
        }
    }
    statuses
}

fn play(fixture: &Json, name: &str) -> World {
    let story = &fixture[name];
    let mut world =
        story["after"].as_str().map_or_else(|| World::new("{}", "{}"), |it| play(fixture, it));
    for step in story["steps"].as_array().unwrap() {
        let (event, statuses) = (step["when"].as_str().unwrap(), recorded(step));
        let mut set = |image: String| {
            wanted(&mut world)["spec"]["forProvider"]["image"] = image.into();
            world.reconcile();
        };
        match event {
            "it is created" => {
                let body = yaml(
                    "{apiVersion: x.upbound.io/v1, kind: Vm, spec: {forProvider: {image: first}}}",
                );
                world.earlier.insert("db".into(), body);
                world.reconcile();
            }
            "the spec is reverted" => set("first".into()),
            "it is deleted" => assert!(world.cluster.delete("db").unwrap()),
            _ if event.starts_with("the spec") => set(format!("{name}, {event}")),
            _ => {}
        }
        let act = match event {
            "the cloud finishes" => Act::Finish,
            "the cloud refuses" => Act::Fail,
            _ => Act::Start,
        };
        let before =
            world.cluster.get("db").unwrap().get("status").is_some().then(|| status(&world));
        world.cluster.act("db", act);
        if act == Act::Fail && statuses.len() > 1 {
            assert_eq!(status(&world), statuses[0], "{name}: {event}");
            world.cluster.act("db", Act::Start);
        }
        assert_eq!(Some(status(&world)), statuses.last().cloned().or(before), "{name}: {event}");
    }
    world
}

#[test]
fn each_step_ends_in_the_recorded_status() {
    let fixture = yaml(include_str!("../../../../tests/fixtures/upjet-statuses.yaml"));
    let names =
        fixture.as_object().unwrap().keys().filter(|name| !NOT_SIMULATED.contains(&name.as_str()));
    let played: Vec<World> = names.map(|name| play(&fixture, name)).collect();
    assert_eq!(played.len(), 9);
}
