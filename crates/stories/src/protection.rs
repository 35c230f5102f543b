//! Data is kept until a person says otherwise.

mod identity;
mod nested;
mod prevented;
mod steps;

use rollout_core::kube::names;
use rollout_testkit::{assert_has, thing, yaml};
use serde_json::{Value as Json, json};

use crate::harness::{World, join};

pub const DATABASE: &str = "{apiVersion: sql.gcp.upbound.io/v1beta1, kind: DatabaseInstance, spec: {forProvider: {tier: s}}}";

/// At rest, with `database`, `policy` and `app`, which another function composes.
pub fn shop(input: &str) -> World {
    let mut world = World::new(input, "{}");
    world.input["statusField"] = "rollout".into();
    world.earlier.insert("database".into(), yaml(DATABASE));
    world.earlier.extend(["policy", "app"].map(|key| (key.to_owned(), thing(key))));
    world.converge();
    world
}

impl World {
    pub fn rename(&mut self, from: &str, to: &str) {
        let body = self.earlier.remove(from).unwrap();
        self.earlier.insert(to.into(), body);
    }

    pub fn wanted(&mut self, key: &str) -> &mut Json {
        self.earlier.get_mut(key).unwrap()
    }

    /// Converges, and returns what was deleted or abandoned on the way.
    pub fn lost(&mut self) -> String {
        let rounds = self.converge().into_iter();
        let mut keys: Vec<_> = rounds.flat_map(|it| [it.deleted, it.abandoned].concat()).collect();
        keys.sort();
        join(&keys)
    }

    pub fn consent(&mut self) {
        self.annotate(names::APPROVE, &self.token());
    }

    fn guard(&self, key: &str) -> Json {
        self.cluster.get(key).unwrap().label(names::GUARD).unwrap().split('.').nth(1).into()
    }
}

#[test]
fn a_renamed_database_stays_and_gets_no_empty_twin_until_a_token() {
    let mut world = shop("{}");
    world.rename("database", "db");
    world.earlier.remove("policy");
    world.wanted("app")["spec"] = json!({"size": 2});
    assert_eq!((world.lost(), world.keys()), (String::new(), "app database policy".into()));
    assert_eq!(world.get("app")["spec"]["size"], 2);
    assert_has(
        &world.sequenced(),
        &[
            "AwaitingApproval: ",
            "database would be deleted",
            "not creating db meanwhile (if it is a rename, add to moved: {from: database, to: db})",
            "nothing else leaves",
        ],
    );
    assert_eq!(world.status()["token"], world.token());

    world.consent();
    assert_eq!((world.lost(), world.keys()), ("database policy".into(), "app db".into()));
    assert_eq!(
        (world.sequenced(), world.condition("Configured")),
        ("Released: nothing waits".into(), "Valid: there are no warnings".into())
    );
}

#[test]
fn a_revert_restores_everything_and_the_old_token_does_not_fit_again() {
    let mut world = shop("{}");
    let before = world.get("database");
    world.rename("database", "db");
    world.converge();
    let token = world.token();
    world.rename("db", "database");
    world.converge();
    let after = world.get("database");
    assert_eq!(
        (&after["spec"], &after["metadata"]["labels"]),
        (&before["spec"], &before["metadata"]["labels"])
    );

    world.cluster.now += 1;
    world.annotate(names::APPROVE, &token);
    world.rename("database", "db");
    assert_eq!(world.lost(), "");
}

#[test]
fn a_token_lets_go_of_what_it_names_and_no_more() {
    let mut world = shop("rules: [{sequence: [database, replica]}]");
    world.earlier.extend(["replica", "other"].map(|key| (key.to_owned(), yaml(DATABASE))));
    world.roll();
    world.unwant("database replica");
    world.converge();
    world.consent();
    world.reconcile();
    world.unwant("other");
    assert_eq!(world.lost(), "");
    world.earlier.insert("other".into(), yaml(DATABASE));
    assert_eq!(world.removal_waves(), ["replica", "database"]);
}

#[test]
fn a_look_up_that_comes_back_empty_or_a_lost_status_deletes_no_database() {
    let input = format!(
        "{{statusField: rollout, lookups: [{{name: tenants, apiVersion: example.org/v1, kind: Tenant, matchLabels: {{a: b}}}}],
          groups: [{{name: db, forEach: '${{lookups.tenants.map(it, it.metadata.name)}}', template: {DATABASE}}}],
          resources: [{{name: extra, condition: 'xr.?status.on.orValue(false)', resource: {DATABASE}}}]}}"
    );
    let edits: [fn(&mut World); 2] = [
        |world| world.cluster.others.clear(),
        |world| world.cluster.xr.remove(&["status", "on"]).unwrap(),
    ];
    for edit in edits {
        let mut world = World::new(&input, "{}");
        let tenant =
            yaml("{apiVersion: example.org/v1, kind: Tenant, metadata: {name: x, labels: {a: b}}}");
        world.cluster.others.push((&tenant).into());
        world.cluster.xr.set(&["status", "on"], true).unwrap();
        world.converge();
        edit(&mut world);
        assert_eq!((world.lost(), world.keys()), (String::new(), "db-x extra".into()));
        assert_eq!(world.state(), "AwaitingApproval");
    }
}

#[test]
fn each_way_to_opt_out_needs_no_token() {
    let ways: [fn(&mut World); 5] = [
        |world| world.input["allowRemoval"] = json!(["data.*"]),
        |world| world.mark("database", names::ALLOW_DELETION),
        |world| {
            world.wanted("database")["spec"]["deletionPolicy"] = "Orphan".into();
            world.converge();
        },
        |world| {
            world.wanted("database")["spec"]["managementPolicies"] = json!(["Observe"]);
            world.converge();
        },
        |world| {
            world.input["allowRemoval"] = json!(["database"]);
            world.converge();
            world.input["allowRemoval"] = json!([]);
        },
    ];
    for (at, way) in ways.into_iter().enumerate() {
        let mut world = shop("{}");
        way(&mut world);
        world.unwant("database");
        assert_eq!(world.lost(), "database", "{at}");
    }
}

#[test]
fn neither_remove_now_nor_turning_the_order_off_lets_data_go() {
    let mut world = shop("{orderRemovals: false, orderUpdates: false}");
    world.mark("database", names::REMOVE_NOW);
    world.mark("policy", names::REMOVE_NOW);
    world.earlier.clear();
    assert_eq!((world.lost(), world.keys()), ("policy".into(), "app database".into()));
}

#[test]
fn a_nested_xr_holds_the_data_of_its_resources() {
    let mut world = shop("{}");
    let references = yaml("[{apiVersion: s3.aws.m.upbound.io/v1beta1, kind: Bucket, name: b}]");
    world.cluster.update_as(
        "crossplane",
        "app",
        &["spec", "crossplane", "resourceRefs"],
        &references,
    );
    world.converge();
    world.unwant("app");
    assert_eq!((world.lost(), world.state()), (String::new(), "AwaitingApproval".into()));
}

#[test]
fn a_member_that_an_older_release_left_unmarked_is_known_by_its_group() {
    let mut world =
        World::new(&format!("groups: [{{name: db, replicas: 2, template: {DATABASE}}}]"), "{}");
    world.converge();
    world.cluster.update_as("kubectl", "db-2", &["metadata", "labels", names::GUARD], &Json::Null);
    world.input["groups"] = json!([]);
    world.mark("db-1", names::ALLOW_DELETION);
    assert_eq!(world.lost(), "");
    assert_has(&world.sequenced(), &["lost: db-2 would be deleted"]);
}

#[test]
fn the_label_is_no_part_of_a_revision() {
    let mut world = shop("rules: [{sequence: [database, app]}]");
    for (field, level) in [("allowRemoval", "allowed"), ("preventRemoval", "prevented")] {
        world.input[field] = json!(["database"]);
        assert_eq!((world.started(), world.guard("database")), (String::new(), json!(level)));
    }
}

#[test]
fn an_allowance_lapses_when_a_protected_resource_of_that_kind_comes() {
    for (selectors, lost) in [("[]", ""), ("[db]", "database")] {
        let mut world = shop("{allowRemoval: [database]}");
        world.rename("database", "db");
        world.input["allowRemoval"] = yaml(selectors);
        assert_eq!(world.lost(), lost);
    }
    let mut world = shop("{allowRemoval: [database]}");
    world.rename("database", "db");
    world.input["allowRemoval"] = json!([]);
    world.converge();
    world.consent();
    assert_eq!(world.lost(), "database");
}

#[test]
fn an_xrs_spec_or_a_look_up_lifts_no_protection() {
    let annotations = json!({names::ALLOW_DELETION: "true"});
    let mut world =
        shop("{lookups: [{name: env, apiVersion: v1, kind: ConfigMap, matchName: env}]}");
    let env = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "env"}, "data": annotations});
    world.cluster.others = vec![(&env).into()];
    let mut own = yaml(DATABASE);
    own["metadata"]["annotations"] = "${lookups.env.data}".into();
    world.input["resources"] = json!([{"name": "own", "resource": own}]);
    world.converge();
    assert_eq!(world.note("own", names::ALLOW_DELETION), Json::Null);

    world.set_spec("annotations", annotations.clone());
    world.wanted("database")["metadata"]["annotations"] = annotations;
    world.converge();
    world.unwant("database");
    assert_eq!(world.lost(), "");
}
