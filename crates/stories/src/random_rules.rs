//! Random rules under random events. `World` checks on every call that no live resource is dropped,
//! that the rest passes through, that map order plays no part, and that no secret is reported.

use std::collections::BTreeSet;

use proptest::prelude::*;
use rollout_testkit::{json_objects, seeded, thing};
use serde_json::{Value as Json, json};

use crate::{
    combined::without_our_marks,
    harness::{Case, SECRET, World},
};

const TIERS: usize = 5;
const WIDTH: usize = 2;

/// A whole tier by a pattern, or one resource by its name.
type StepShape = (usize, Option<usize>);

#[derive(Clone, Debug)]
enum Event {
    Reconcile,
    Ready(usize),
    Flap(usize),
    StartDeleting(usize),
    Vanish(usize),
    ShuffleRules(u64),
}

/// Every rule goes up the tiers, so the graph has no cycle.
fn acyclic_rules() -> impl Strategy<Value = Vec<Vec<StepShape>>> {
    let rule = prop::collection::btree_map(0..TIERS, prop::option::of(0..WIDTH), 2..4);
    prop::collection::vec(rule.prop_map(Vec::from_iter), 1..5)
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let resource = || 0..TIERS * WIDTH;
    let event = prop_oneof![
        5 => Just(Event::Reconcile),
        8 => resource().prop_map(Event::Ready),
        2 => resource().prop_map(Event::Flap),
        1 => resource().prop_map(Event::StartDeleting),
        1 => resource().prop_map(Event::Vanish),
        1 => any::<u64>().prop_map(Event::ShuffleRules),
    ];
    prop::collection::vec(event, 0..50)
}

fn key(resource: usize) -> String {
    format!("t{}-{}", resource / WIDTH, resource % WIDTH)
}

fn members((tier, only): StepShape) -> impl Iterator<Item = String> {
    (0..WIDTH)
        .filter(move |n| only.is_none_or(|only| only == *n))
        .map(move |n| key(tier * WIDTH + n))
}

fn rules_json(rules: &[Vec<StepShape>]) -> Json {
    let selector =
        |(tier, only): &StepShape| only.map_or(format!("t{tier}-.*"), |n| format!("t{tier}-{n}"));
    rules
        .iter()
        .map(|rule| json!({"sequence": rule.iter().map(selector).collect::<Vec<_>>()}))
        .collect()
}

fn world(rules: &[Vec<StepShape>], is_native: bool) -> World {
    let mut world =
        World::new("{enableDeletionSequencing: true, resetCompositeReadiness: true}", "{}");
    world.input["rules"] = rules_json(rules);
    if !is_native {
        world.input["apiVersion"] = "sequencer.fn.crossplane.io/v1beta1".into();
        world.input.as_object_mut().unwrap().remove("settleTime");
        world.marks_ready = true;
    }
    for key in (0..TIERS * WIDTH).map(key) {
        let mut body = thing(&key);
        body["spec"] = json!({"password": SECRET});
        world.earlier.insert(key, body);
    }
    world
}

/// Reconciles once, and compares what is created with a plain reading of the rules.
fn reconcile_and_check(world: &mut World, rules: &[Vec<StepShape>], is_native: bool) {
    let is_complete = |key: String| {
        world.cluster.get(&key).is_some_and(|live| {
            live.condition_is_true("Ready") && !(is_native && live.is_being_deleted())
        })
    };
    let mut expected: BTreeSet<String> =
        world.earlier.keys().filter(|key| world.cluster.get(key).is_none()).cloned().collect();
    let missing = expected.len();
    for rule in rules {
        let blocked = rule.iter().skip_while(|step| members(**step).all(is_complete)).skip(1);
        for key in blocked.flat_map(|step| members(*step)) {
            expected.remove(&key);
        }
    }
    let round = world.reconcile();
    let is_resource = |key: &String| !key.ends_with("-usage");
    let created: BTreeSet<String> =
        round.created.iter().map(ToString::to_string).filter(is_resource).collect();
    assert_eq!(created, expected);
    assert!(
        round.deleted.iter().all(|key| !is_native && key.ends_with("-usage")),
        "{:?}",
        round.deleted
    );
    assert!(missing == 0 || !world.is_ready(), "the XR is Ready with resources to come");
    for (key, resource) in
        round.desired.resources.iter().filter(|(key, _)| !key.ends_with("-usage"))
    {
        assert_eq!(without_our_marks(&resource.body().to_json().unwrap()), world.earlier[&**key]);
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn every_acyclic_graph_is_created_in_order_and_settles(
        rules in acyclic_rules(),
        events in events(),
        is_native: bool,
        orders_only_creations: bool,
    ) {
        let mut world = world(&rules, is_native);
        if is_native && orders_only_creations {
            world.input["orderUpdates"] = false.into();
            world.input["orderRemovals"] = false.into();
        }
        for event in events {
            let is_live = |resource| world.cluster.get(&key(resource)).is_some();
            match event {
                Event::Reconcile => reconcile_and_check(&mut world, &rules, is_native),
                Event::Ready(r) if is_live(r) => world.set_conditions(&key(r), "[{type: Ready, status: 'True'}]"),
                Event::Flap(r) if is_live(r) => {
                    world.set_conditions(&key(r), &format!("[{{type: Ready, status: 'False', message: {SECRET}}}]"));
                }
                Event::StartDeleting(r) if is_live(r) => world.edit(&key(r), &["metadata", "deletionTimestamp"], &json!("now")),
                Event::Vanish(r) => world.cluster.remove(&key(r)),
                Event::ShuffleRules(seed) => {
                    fastrand::Rng::with_seed(seed).shuffle(world.input["rules"].as_array_mut().unwrap());
                }
                _ => {}
            }
        }
        for _ in 0..TIERS + 2 {
            world.settle_all();
            reconcile_and_check(&mut world, &rules, is_native);
        }
        world.converge();
        prop_assert!(world.earlier.keys().all(|key| world.cluster.get(key).is_some()) && world.is_ready());
        let settled = world.reconcile();
        prop_assert!(settled.changed_nothing() && settled.results.is_empty());
    }

    #[test]
    fn the_order_of_the_rules_changes_nothing_cycles_included(
        mut rules in prop::collection::vec(prop::collection::vec((0..TIERS, prop::option::of(0..WIDTH)), 2..4), 2..5),
        states in prop::collection::vec(prop::sample::select(vec!["", "+", "-"]), TIERS * WIDTH),
        seed: u64,
    ) {
        let keys = |wanted: fn(&str) -> bool| {
            let marked = states.iter().enumerate().filter(|(_, state)| wanted(state));
            marked.map(|(resource, state)| key(resource) + state).collect::<Vec<_>>().join(" ")
        };
        let before = rules_json(&rules);
        fastrand::Rng::with_seed(seed).shuffle(&mut rules);
        let run = |case: Case| {
            let case = case.desired(&keys(|_| true)).observed(&keys(|state| state == "-"));
            [before.clone(), rules_json(&rules)].map(|rules| case.clone().set(&["input", "rules"], rules).run())
        };
        let [first, second] = run(Case::native("enableDeletionSequencing: true"));
        prop_assert_eq!(first, second);
        let [first, second] = run(Case::sequencer("enableDeletionSequencing: true"));
        prop_assert_eq!(first.desired(), second.desired());
    }

    #[test]
    fn any_value_in_any_field_gets_an_answer_that_drops_nothing_live(
        field in prop::sample::select(vec![
            "/rules", "/rules/0", "/rules/0/sequence/0", "/groups/0", "/groups/0/pacing", "/labels",
            "/labels/defaults", "/templates/inline/t", "/templates/apply", "/statusField",
        ]),
        value in json_objects(),
        body in json_objects(),
    ) {
        let mut case = Case::native(
            "{rules: [{sequence: [a, b]}], groups: [{name: g, members: [.*], pacing: {}}], statusField: s,
              labels: {defaults: {k: v}, paths: [{match: [.*], path: a.b}]},
              templates: {inline: {t: {a: {c: 1}}}, apply: [{match: [.*], names: [t]}]}}",
        );
        *case.0["input"].pointer_mut(field).unwrap() = value["a"].clone();
        let odd = json!({"metadata": body["b"], "status": body["c"], "a": body["a"]});
        let outcome = case.desired("a b").observed("b").wants("b", odd.clone()).live("a", odd).run();
        prop_assert!(["a", "b"].iter().all(|key| outcome.desired().resources.contains_key(*key)));
    }
}
