use rollout_core::input::DEFAULT_TTL;
use rollout_simulate::{Act, Step};
use rollout_testkit::{thing, yaml};
use rollout_wire::{
    Document, Response,
    proto::{MatchLabels, Requirements, ResourceSelector, resource_selector::Match},
};
use serde_json::json;

use super::{wanted, world_with_db};
use crate::harness::{World, join};

fn managers(world: &World) -> Vec<String> {
    let entries = world.cluster.get("db").unwrap().list(&["metadata", "managedFields"]).maps();
    let short = |manager: &str| manager.split('/').next().unwrap().to_owned();
    entries.map(|entry| short(&entry.text(&["manager"]).unwrap())).collect()
}

/// `app` uses `db`, through a Usage that the function knows nothing of.
fn world_with_usage(replay: bool) -> World {
    let mut world = world_with_db("{}");
    let usage = format!(
        "{{apiVersion: protection.crossplane.io/v1beta1, kind: ClusterUsage, spec: {{replayDeletion: {replay},
           of: {{apiVersion: sql.gcp.upbound.io/v1, kind: Database, resourceRef: {{name: db}}}},
           by: {{apiVersion: example.org/v1, kind: Thing, resourceRef: {{name: app}}}}}}}}"
    );
    world.earlier.extend([("app".into(), thing("app")), ("usage".into(), yaml(&usage))]);
    world.converge();
    world
}

#[test]
fn a_collected_object_leaves_the_xr_at_once_and_is_still_found_by_label() {
    let mut world = world_with_db("{}");
    wanted(&mut world)["metadata"]["labels"] = json!({"mine": "yes"});
    world.reconcile();
    world.cluster.act("db", Act::Finish);
    world.earlier.clear();
    world.reconcile();
    assert_eq!(world.keys(), "");

    let mut found: Vec<Document> = Vec::new();
    let step: Step = Box::new(|request| {
        found = request.required_resources.get("mine").cloned().unwrap_or_default();
        let labels = [("mine".to_owned(), "yes".to_owned())].into();
        let selector = ResourceSelector {
            api_version: "sql.gcp.upbound.io/v1".into(),
            kind: "Database".into(),
            r#match: Some(Match::MatchLabels(MatchLabels { labels })),
            namespace: None,
        };
        let resources = [("mine".to_owned(), selector)].into();
        Response {
            requirements: Some(Requirements { resources, ..Requirements::default() }),
            ..Response::new(request, request.desired.clone(), DEFAULT_TTL)
        }
    });
    world.cluster.reconcile(&mut [step]).unwrap();
    assert!(found[0].is_being_deleted());
    assert_eq!(
        (found[0].label("mine").as_deref(), found[0].label("crossplane.io/composite")),
        (Some("yes"), None)
    );
}

#[test]
fn another_kind_under_one_key_abandons_the_old_object() {
    let mut world = world_with_db("{}");
    wanted(&mut world)["kind"] = "Other".into();
    assert_eq!(join(&world.reconcile().abandoned), "db");
    world.converge();
    let left: Vec<_> = world.cluster.unreferenced().map(|old| old.type_meta().1).collect();
    assert_eq!(left, ["Database"]);
}

#[test]
fn a_refused_delete_aborts_the_reconcile() {
    let mut world = world_with_usage(false);
    world.earlier.remove("db");
    world.earlier.insert("new".into(), thing("new"));
    assert_eq!(world.reconcile().blocked_by.as_deref(), Some("db"));
    assert_eq!(world.keys(), "app db usage");
}

#[test]
fn a_refused_apply_lets_the_others_go_on() {
    let mut world = world_with_db("{size: 1}");
    world.cluster.refusing.insert("db".into());
    wanted(&mut world)["spec"]["size"] = 2.into();
    world.earlier.insert("new".into(), thing("new"));
    assert_eq!(join(&world.reconcile().created), "new");
    assert_eq!(world.get("db")["spec"]["size"], 1);
}

#[test]
fn an_apply_that_empties_a_map_and_still_owns_it_is_invalid() {
    let mut world = world_with_db("{disk: {size: 1}}");
    wanted(&mut world)["spec"]["disk"] = json!({});
    assert_eq!(join(&world.reconcile().refused), "db");
}

#[test]
fn a_usage_that_leaves_replays_an_old_refused_delete_only_if_told_to() {
    for (replay, left) in [(false, "app db"), (true, "app")] {
        let mut world = world_with_usage(replay);
        assert!(!world.cluster.delete("db").unwrap());
        world.earlier.remove("usage");
        world.reconcile();
        while world.cluster.run_usage_controller() {}
        assert_eq!(world.keys(), left);
    }
}

#[test]
fn a_deleted_usage_that_is_still_composed_waits_for_its_user() {
    let mut world = world_with_usage(false);
    world.cluster.delete("usage").unwrap();
    world.settle_all();
    assert_eq!(world.keys(), "app db usage");
    world.cluster.remove("app");
    world.settle_all();
    assert_eq!(world.keys(), "db");
}

#[test]
fn lost_managed_fields_come_back_through_before_first_apply() {
    let mut world = world_with_db("{size: 1}");
    world.cluster.restore("db");
    world.reconcile();
    assert_eq!(managers(&world), ["apiextensions.crossplane.io", "before-first-apply"]);
    world.reconcile();
    assert_eq!(managers(&world), ["apiextensions.crossplane.io"]);
}

#[test]
fn a_fatal_result_in_a_later_step_turns_its_conditions_unknown() {
    let mut world = World::new("rules: [{sequence: [a, b]}]", "{}")
        .then("{conditionPrefix: Later, rules: [{sequence: [a, b]}]}");
    world.converge();
    world.later_inputs[0]["mistake"] = true.into();
    assert!(world.try_reconcile().is_err());
    assert_eq!(world.condition("LaterSequenced"), "FatalError: ");
    assert_eq!(world.condition("Sequenced"), "Released: nothing waits");
}

#[test]
fn a_lagging_cache_shows_the_old_object_until_it_catches_up() {
    let mut world = world_with_db("{size: 1}");
    let seen =
        |world: &World| world.cluster.observe().get("db").unwrap().body().number(&["spec", "size"]);
    world.cluster.lag("db");
    wanted(&mut world)["spec"]["size"] = 2.into();
    world.reconcile();
    assert_eq!(seen(&world), Some(1.0));
    world.cluster.catch_up();
    assert_eq!(seen(&world), Some(2.0));
}
