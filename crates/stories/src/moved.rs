//! `moved` gives a live object another key, and changes nothing else of it.

mod conflicts;
mod entries;
mod groups;
mod steps;

use std::collections::BTreeMap;

use rollout_core::kube::names;
use rollout_simulate::Interruption;
use rollout_testkit::{assert_has, thing, yaml};
use serde_json::{Value as Json, json};

use crate::{
    harness::World,
    protection::{DATABASE, shop},
};

const ENTRY: &str = "[{from: database, to: db}]";

/// A stored format, as its fixture has it.
pub fn frozen(name: &str) -> Json {
    yaml(include_str!("../../../tests/fixtures/lifecycle-v1.yaml"))[name].clone()
}

impl World {
    pub fn note(&self, key: &str, annotation: &str) -> Json {
        self.get(key)["metadata"]["annotations"][annotation].clone()
    }

    pub fn uid(&self, key: &str) -> String {
        self.cluster.get(key).unwrap().meta("uid").to_string()
    }

    /// By UID, the name, generation and spec of each object but the ledger.
    fn objects(&self) -> BTreeMap<String, Json> {
        let describe = |key: &str| {
            let live = self.get(key);
            (
                self.uid(key),
                json!([live["metadata"]["name"], live["metadata"]["generation"], live["spec"]]),
            )
        };
        self.keys().split(' ').map(describe).collect()
    }

    fn rename_database(&mut self) {
        self.rename("database", "db");
        self.input["moved"] = yaml(ENTRY);
    }

    fn revert_rename(&mut self) {
        self.rename("db", "database");
        self.input["moved"] = Json::Null;
    }

    /// Converges, and checks that no object has come, gone or changed on the way.
    #[track_caller]
    fn assert_moves_to(&mut self, keys: &str) {
        let before = self.objects();
        assert_eq!((self.lost(), self.keys()), (String::new(), keys.into()));
        assert_eq!(self.objects(), before);
        assert_eq!(self.sequenced(), "Released: nothing waits");
    }
}

#[test]
fn a_renamed_database_keeps_its_object_and_a_revert_moves_it_back() {
    let mut world = shop("{}");
    let uid = world.uid("database");
    world.rename_database();
    world.assert_moves_to("app db policy");
    assert_eq!(world.uid("db"), uid);

    world.revert_rename();
    world.assert_moves_to("app database policy");
    assert_eq!(world.uid("database"), uid);
}

#[test]
fn the_entry_can_go_once_the_move_has_landed() {
    let mut world = shop("{}");
    world.rename_database();
    world.converge();
    world.input["moved"] = Json::Null;
    world.assert_moves_to("app db policy");
    world.revert_rename();
    world.assert_moves_to("app database policy");
}

#[test]
fn an_entry_does_nothing_for_an_xr_that_never_had_the_old_key() {
    let mut world = World::new(&format!("{{moved: {ENTRY}}}"), "{}");
    world.earlier.insert("db".into(), yaml(DATABASE));
    world.converge();
    assert_eq!((world.keys(), world.is_ready()), ("db".into(), true));
}

#[test]
fn nothing_else_happens_until_the_move_has_landed() {
    let mut world =
        shop("{composite: {status: {tier: '${observed.resources.?database.hasValue()}'}}}");
    world.rename_database();
    world.input["composite"] = yaml("{status: {tier: '${observed.resources.?db.hasValue()}'}}");
    world.wanted("app")["spec"] = json!({"size": 2});
    world.earlier.remove("policy");
    world.earlier.insert("cache".into(), thing("cache"));
    let before = world.objects();
    while world.cluster.get("db").is_none() {
        world.reconcile();
        assert_eq!(world.objects(), before);
        assert!(world.is_ready());
        assert_eq!(world.cluster.xr.to_json().unwrap()["status"]["tier"], true);
        assert_has(&world.sequenced(), &["Waiting: moving database to db"]);
        assert_eq!(world.status()["state"], "Waiting");
    }
    assert_eq!((world.lost(), world.keys()), ("policy".into(), "app cache db".into()));
    assert_eq!(world.get("app")["spec"]["size"], 2);
}

#[test]
fn the_object_keeps_its_protection() {
    let mut world = shop("{preventRemoval: [database]}");
    world.rename_database();
    world.assert_moves_to("app db policy");
    world.input["moved"] = Json::Null;
    world.earlier.remove("db");
    assert_eq!(world.lost(), "");
    assert_has(&world.sequenced(), &["preventRemoval has protected", "db would be deleted"]);
}

#[test]
fn its_usages_stay_as_they_are() {
    let mut world =
        shop("{enableDeletionSequencing: true, rules: [{sequence: [policy, database, app]}]}");
    world.rename_database();
    world.input["rules"] = yaml("[{sequence: [policy, db, app]}]");
    world.assert_moves_to("app app-database-usage database-policy-usage db policy");
    assert!(!world.cluster.delete("db").unwrap());
}

#[test]
fn a_chain_is_followed_from_any_of_its_keys() {
    for start in ["a", "b"] {
        let mut world = World::new("{}", "{}");
        world.earlier.insert(start.into(), yaml(DATABASE));
        world.converge();
        world.rename(start, "c");
        world.input["moved"] = yaml("[{from: b, to: c}, {from: a, to: b}]");
        world.assert_moves_to("c");
    }
}

#[test]
fn a_fixed_name_stays_with_the_object() {
    let mut world = shop("{}");
    world.earlier.insert("old".into(), thing("named"));
    world.wanted("old")["metadata"] = json!({"name": "named"});
    world.converge();
    world.rename("old", "new");
    world.input["moved"] = yaml("[{from: old, to: new}]");
    world.assert_moves_to("app database new policy");
}

#[test]
fn a_reconcile_that_stops_anywhere_loses_nothing() {
    for seed in 0..8 {
        let mut world = shop("{}");
        let before = world.objects();
        world.rename_database();
        for round in 0..3 {
            world.cluster.interruption = Some(Interruption::AtRandom(10 * seed + round));
            world.reconcile();
        }
        world.revert_rename();
        world.assert_moves_to("app database policy");
        assert_eq!(world.objects(), before);
    }
}

#[test]
fn an_object_that_is_seen_under_both_keys_is_sent_under_both() {
    for is_reverted in [false, true] {
        let mut world = shop("{}");
        world.cluster.lag("database");
        world.rename_database();
        while world.cluster.get("db").is_none() {
            world.reconcile();
        }
        if is_reverted {
            world.revert_rename();
        }
        let desired = world.reconcile().desired;
        let name = |key| desired.get(key).unwrap().body().meta("name");
        assert_eq!(name("database"), name("db"));
    }
}
