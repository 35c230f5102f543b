//! Protection in a pipeline with several steps of ours.

use rollout_core::{input::DEFAULT_TTL, kube::names};
use rollout_simulate::Step;
use rollout_testkit::{assert_has, thing, yaml};
use rollout_wire::{Request, Response};
use serde_json::{Value as Json, json};

use super::DATABASE;
use crate::harness::{FUNCTION, World};

fn composing(key: &str, more: &str) -> String {
    format!("{{resources: [{{name: {key}, resource: {DATABASE}}}], {more}}}")
}

#[test]
fn an_earlier_step_leaves_a_later_ones_database_alone_even_as_it_is_edited() {
    for prefix in ["", "First"] {
        let mut world = World::new(&composing("a", &format!("conditionPrefix: '{prefix}'")), "{}")
            .then(&composing("b", ""));
        world.converge();
        world.input["cacheTTL"] = "2m".into();
        let rounds = world.converge();
        assert!(rounds.iter().all(|round| round.results.is_empty() && round.deleted.is_empty()));
        assert_eq!(world.condition(&format!("{prefix}Sequenced")), "Released: nothing waits");
        assert!(world.reconcile().changed_nothing());
    }
}

#[test]
fn a_later_step_takes_a_key_over_and_retracts_the_report() {
    for prefix in ["", "First"] {
        let first = composing("db", &format!("conditionPrefix: '{prefix}', preventRemoval: [db]"));
        let mut world = World::new(&first, "{}").then("{}");
        world.converge();
        world.later_inputs[0]["resources"] = world.input["resources"].take();
        world.input["preventRemoval"] = Json::Null;
        world.reconcile();
        assert_eq!(world.condition(&format!("{prefix}Sequenced")), "Released: nothing waits");
        assert_eq!(world.lost(), "");

        world.later_inputs[0]["resources"] = Json::Null;
        assert_eq!(world.lost(), "");
        assert_has(&world.sequenced(), &["AwaitingApproval", "preventRemoval"]);
    }
}

#[test]
fn merging_two_steps_and_renaming_at_once_loses_nothing() {
    let mut world = World::new(&composing("a", ""), "{}").then(&composing("b", ""));
    world.converge();
    world.later_inputs.clear();
    let renamed = json!({"name": "c", "resource": yaml(DATABASE)});
    world.input["resources"].as_array_mut().unwrap().push(renamed);
    assert_eq!((world.lost(), world.keys()), (String::new(), "a b".into()));
    assert_has(&world.sequenced(), &["AwaitingApproval", "b would be deleted"]);
}

#[test]
fn while_one_step_keeps_data_the_other_creates_no_twin_and_removes_nothing() {
    for (from, to) in [(0, 1), (1, 0)] {
        let mut inputs = ["{cacheTTL: 1m}".to_owned(), "{cacheTTL: 2m}".to_owned()];
        inputs[from] = composing("old", "");
        let mut world = World::new(&inputs[0], "{}").then(&inputs[1]);
        world.earlier.insert("policy".into(), thing("policy"));
        world.converge();
        let mut inputs = [world.input.take(), world.later_inputs.remove(0)];
        inputs[to]["resources"] = inputs[from]["resources"].take();
        inputs[to]["resources"][0]["name"] = "new".into();
        let [first, later] = inputs;
        (world.input, world.later_inputs) = (first, vec![later]);
        world.earlier.clear();
        assert_eq!((world.lost(), world.keys()), (String::new(), "old policy".into()), "{from}");
        world.consent();
        assert_eq!((world.lost(), world.keys()), ("old policy".into(), "new".into()), "{from}");
    }
}

#[test]
fn while_one_step_keeps_data_a_later_ones_members_keep_their_revisions() {
    let group = "groups: [{name: web, replicas: 2, pacing: {}, template: {apiVersion: v1, kind: ConfigMap}}]";
    let mut world = World::new(&composing("db", ""), "{}").then(group);
    world.converge();
    let before = world.get("web-1");
    world.input["resources"] = Json::Null;
    for _ in 0..3 {
        world.reconcile();
        assert_eq!(world.get("web-1"), before);
    }
}

#[test]
fn allow_removal_in_either_step_counts() {
    for step in [0, 1] {
        let mut world = World::new(&composing("db", ""), "{}").then("{}");
        world.converge();
        world.input["resources"] = Json::Null;
        let input = if step == 0 { &mut world.input } else { &mut world.later_inputs[0] };
        input["allowRemoval"] = json!(["db"]);
        assert_eq!(world.lost(), "db", "{step}");
    }
}

fn name(input: &mut Json, name: Option<&str>) {
    input["resources"][0]["resource"]["metadata"] =
        json!({"annotations": {names::EXTERNAL_NAME: name}});
}

#[test]
fn a_new_name_is_held_whatever_else_happens_to_the_steps() {
    let edits: [fn(&mut World); 3] = [
        |world| {
            world.input["cacheTTL"] = "2m".into();
            name(&mut world.later_inputs[0], Some("other"));
        },
        |world| {
            world.input = world.later_inputs.remove(0);
            name(&mut world.input, None);
        },
        |world| {
            name(&mut world.later_inputs[0], Some("other"));
            world.later_inputs.insert(0, world.input.clone());
        },
    ];
    for (at, edit) in edits.into_iter().enumerate() {
        let mut world = World::new("{}", "{}").then(&composing("db", ""));
        name(&mut world.later_inputs[0], Some("imported"));
        world.converge();
        edit(&mut world);
        world.converge();
        assert_eq!(
            world.get("db")["metadata"]["annotations"][names::EXTERNAL_NAME],
            "imported",
            "{at}"
        );
        assert_has(&world.sequenced(), &["db would be abandoned"]);
    }
}

#[test]
fn a_name_that_a_later_step_adds_is_protected_there_and_no_change_before() {
    let mut world = World::new(&composing("db", ""), "{}").then("{}");
    let run = |world: &mut World, is_named: bool| {
        let ours = |input: &Json| -> Step {
            let input = Some(input.into());
            Box::new(move |request| {
                FUNCTION.respond(&Request { input: input.clone(), ..request.clone() }, 1)
            })
        };
        let naming: Step = Box::new(move |request| {
            let mut response = Response::new(request, request.desired.clone(), DEFAULT_TTL);
            for (_, resource) in response.desired.resources.iter_mut().filter(|_| is_named) {
                resource
                    .body_mut()
                    .set(&["metadata", "annotations", names::EXTERNAL_NAME], "imported")
                    .unwrap();
            }
            response
        });
        let mut steps = [ours(&world.input), naming, ours(&world.later_inputs[0])];
        (0..4).for_each(|_| drop(world.cluster.reconcile(&mut steps).unwrap()));
        world.sequenced()
    };
    assert_eq!(run(&mut world, true), "Released: nothing waits");
    assert_has(&run(&mut world, false), &["db would be abandoned"]);
    world.consent();
    assert_eq!(run(&mut world, false), "Released: nothing waits");
}

#[test]
fn a_step_protects_the_data_of_a_later_one_that_is_taken_out() {
    let mut world = World::new("{}", "{}").then(&composing("db", ""));
    world.converge();
    world.later_inputs.clear();
    world.set_spec("crossplane", json!({"compositionRevisionRef": {"name": "next"}}));
    assert_eq!(world.lost(), "");
    assert_has(&world.sequenced(), &["AwaitingApproval", "db would be deleted"]);
}

#[test]
fn two_steps_with_one_input_are_two_steps() {
    let mut world = World::new("{}", "{}").then("{}").then(&composing("db", ""));
    world.converge();
    assert!(world.get("db")["metadata"]["labels"][names::GUARD].as_str().unwrap().contains(".p2-"));
}

#[test]
fn a_rule_for_only_a_later_steps_data_asks_for_no_approval() {
    let mut world = World::new("{}", "{}").then(&composing("db", ""));
    world.converge();
    world.cluster.update_as("kubectl", "db", &["metadata", "labels", names::GUARD], &Json::Null);
    world.input["rules"] = yaml("[{sequence: [db]}]");
    assert!(world.reconcile().results.iter().all(|result| !result.message.contains("lost")));
}

#[test]
fn allow_removal_ends_once_an_earlier_step_has_withdrawn_it() {
    let mut world = World::new("{}", "{}").then(&composing("db", ""));
    world.converge();
    for allowed in [json!(["db"]), json!([])] {
        world.input["allowRemoval"] = allowed;
        world.reconcile();
    }
    world.later_inputs[0]["resources"] = Json::Null;
    assert_eq!(world.lost(), "");
}

#[test]
fn the_formats_are_frozen() {
    let frozen = yaml(include_str!("../../../../tests/fixtures/step-marks-v1.yaml"));
    let mut world =
        World::new(&frozen["steps"][0].to_string(), "{}").then(&frozen["steps"][1].to_string());
    world.converge();
    world.later_inputs[0]["resources"] = Json::Null;
    world.converge();
    world.consent();
    world.reconcile();
    for (key, marks) in frozen["marks"].as_object().unwrap() {
        let metadata = world.get(key)["metadata"].take();
        for (name, value) in marks.as_object().unwrap() {
            let name = format!("{}{name}", names::PREFIX);
            let written = metadata["labels"].get(&name).or(metadata["annotations"].get(&name));
            assert_eq!(written, Some(value), "{key} {name}: {metadata}");
        }
    }
}
