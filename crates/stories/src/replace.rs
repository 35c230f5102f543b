//! `replace` deletes an object, and creates it again once it is gone.

mod bystanders;
mod doubts;
mod jobs;
mod paced;
mod usages;

use rollout_core::kube::names;
use rollout_simulate::Act;
use rollout_testkit::{assert_has, yaml};
use serde_json::{Value as Json, json};

use crate::{
    harness::{Case, World},
    moved::frozen,
    protection::shop,
};

const ZONAL: &str = "{apiVersion: compute.gcp.m.upbound.io/v1beta1, kind: Instance,
    spec: {forProvider: {zone: '${xr.spec.zone}', size: '${xr.spec.size}'}}}";
const ENTRY: &str = "[{match: ['vm.*'], when: [spec.forProvider.zone]}]";

/// At rest with `net`, `vm` and `dns`, each of which has the zone and the size.
fn world(input: &str) -> World {
    let resources = ["net", "vm", "dns"].map(|key| format!("{{name: {key}, resource: {ZONAL}}}"));
    let mut world = World::new(
        &format!("{{resources: [{}], {input}}}", resources.join(", ")),
        "{zone: a, size: s}",
    );
    world.roll();
    world
}

fn replacing(input: &str) -> World {
    world(&format!("replace: {ENTRY}, {input}"))
}

impl World {
    /// Reconciles a few times while no controller acts. Returns what was deleted, and then created.
    fn turnover(&mut self) -> [String; 2] {
        let rounds: Vec<_> = (0..5).map(|_| self.reconcile()).collect();
        assert!(!rounds.iter().any(rollout_simulate::Reconciled::is_aborted));
        let join = |keys: Vec<_>| crate::harness::join(&keys);
        [
            join(rounds.iter().flat_map(|it| it.deleted.clone()).collect()),
            join(rounds.iter().flat_map(|it| it.created.clone()).collect()),
        ]
    }

    fn zone(&self, key: &str) -> Json {
        self.get(key)["spec"]["forProvider"]["zone"].clone()
    }
}

#[test]
fn the_new_object_waits_until_the_old_one_is_gone() {
    for input in ["", "orderRemovals: false, orderUpdates: false"] {
        let mut world = replacing(input);
        let uid = world.uid("vm");
        world.set_spec("zone", "b");
        assert_eq!(world.turnover(), ["vm", ""]);
        assert_has(&world.sequenced(), &["not creating vm yet, because of the old vm"]);
        world.cluster.finish_deletions();
        assert_eq!(world.turnover(), ["", "vm"]);
        assert!(world.uid("vm") != uid && world.zone("vm") == "b");
        assert_eq!(
            (world.lost(), world.sequenced()),
            (String::new(), "Released: nothing waits".into())
        );
    }
}

#[test]
fn another_field_is_updated_in_place_even_if_the_live_value_differs() {
    let mut world = replacing("");
    world.cluster.update_as("webhook", "vm", &["spec", "forProvider", "zone"], &"A".into());
    world.set_spec("size", "l");
    assert_eq!(world.turnover(), ["", ""]);
    assert_eq!(world.get("vm")["spec"]["forProvider"]["size"], "l");
}

#[test]
fn writing_out_the_value_that_it_has_replaces_nothing() {
    let mut world = world("replace: [{match: [vm], when: [spec.forProvider.disk]}]");
    world.cluster.late_initialize("vm", &["spec", "forProvider", "disk"], &"ssd".into());
    world.input["resources"][1]["resource"]["spec"]["forProvider"]["disk"] = "ssd".into();
    world.set_spec("size", "l");
    assert_eq!(world.turnover(), ["", ""]);
}

#[test]
fn adding_the_entry_replaces_only_what_changes_with_it() {
    for (zone, deleted) in [("a", ""), ("b", "vm")] {
        let mut world = world("groups: [{name: all, members: [vm], pacing: {}}]");
        world.input["replace"] = yaml(ENTRY);
        world.set_spec("zone", zone);
        world.set_spec("size", "l");
        assert_eq!(world.turnover()[0], deleted);
    }
}

#[test]
fn a_restore_replaces_nothing() {
    let mut world = replacing("");
    world.cluster.late_initialize("vm", &["spec", "forProvider", "disk"], &"ssd".into());
    world.cluster.restore("vm");
    world.set_spec("size", "l");
    assert_eq!(world.turnover(), ["", ""]);
}

#[test]
fn the_note_is_version_1() {
    assert_eq!(replacing("").note("vm", names::REPLACE), frozen("replace"));
}

#[test]
fn it_has_its_place_in_the_order() {
    let mut world = replacing("rules: [{sequence: [net, vm, dns]}]");
    world.set_spec("zone", "b");
    assert_eq!((world.turnover(), world.zone("net")), ([""; 2].map(String::from), "b".into()));
    world.cluster.act("net", Act::Finish);
    assert_eq!(world.turnover(), ["vm", ""]);
    world.cluster.finish_deletions();
    assert_eq!((world.turnover()[1].as_str(), world.zone("dns")), ("vm", "a".into()));
    assert_eq!(world.after(Act::Finish, "vm"), "dns");
}

#[test]
fn nothing_is_deleted_while_its_successor_could_not_be_created() {
    let mut world = replacing("rules: [{sequence: [net, vm]}]");
    world.input["resources"][0]["resource"]["spec"]["forProvider"]["zone"] = "a".into();
    world.cluster.act("net", Act::Degrade);
    world.set_spec("zone", "b");
    assert_eq!(world.turnover(), ["", ""]);
}

#[test]
fn a_suspension_holds_the_deletion_but_not_the_creation() {
    let mut world = replacing("");
    world.annotate(names::SUSPEND, "true");
    world.set_spec("zone", "b");
    assert_eq!(world.turnover(), ["", ""]);
    world.annotate(names::SUSPEND, "false");
    assert_eq!(world.turnover(), ["vm", ""]);
    world.annotate(names::SUSPEND, "true");
    world.cluster.finish_deletions();
    assert_eq!(world.turnover(), ["", "vm"]);
}

#[test]
fn data_is_replaced_only_with_a_token_for_that_change() {
    let mut world = shop("{replace: [{match: [database], when: [spec.forProvider.tier]}]}");
    world.wanted("database")["spec"]["forProvider"]["tier"] = "m".into();
    assert_eq!(world.lost(), "");
    assert_has(&world.sequenced(), &["AwaitingApproval: ", "database would be replaced"]);
    let token = world.token();
    world.wanted("database")["spec"]["forProvider"]["tier"] = "l".into();
    world.annotate(names::APPROVE, &token);
    assert_eq!(world.lost(), "");
    world.consent();
    assert_eq!((world.lost(), world.keys()), ("database".into(), "app database policy".into()));
}

#[test]
fn prevent_removal_makes_it_fatal() {
    let mut world = replacing("preventRemoval: [vm]");
    world.set_spec("zone", "b");
    assert_has(
        &world.try_reconcile().map(drop).unwrap_err(),
        &["\"vm\" would be deleted or replaced"],
    );
}

#[test]
fn a_later_step_lets_it_go_only_in_its_own_order() {
    let mut world = replacing("").then("{rules: [{sequence: [net, vm]}]}");
    world.converge();
    world.set_spec("zone", "b");
    assert_eq!(world.turnover(), ["", ""]);
    assert_eq!((world.lost(), world.zone("vm")), ("vm".into(), "b".into()));
}

#[test]
fn a_providers_refusal_suggests_the_entry_and_only_the_entry_replaces() {
    let mut world = world("rules: [{sequence: [vm, dns]}]");
    world.set_spec("zone", "b");
    world.reconcile();
    let refusal =
        "{type: Synced, status: 'False', message: 'the following update requires replacing it'}";
    world.set_conditions("vm", &format!("[{{type: Ready, status: 'True'}}, {refusal}]"));
    assert_eq!(world.turnover(), ["", ""]);
    let entry = r#"{match: ["vm"], when: ["spec.forProvider.zone"]}"#;
    assert_has(&world.condition("Configured"), &[&format!("add to replace: {entry}")]);

    let refused = world.cluster.clone();
    world.input["replace"] = json!([yaml(entry)]);
    assert_eq!(world.turnover()[0], "vm");

    world.cluster = refused;
    world.set_spec("zone", "a");
    assert_eq!(world.turnover(), ["", ""], "the cloud still has that zone");
}

#[test]
fn a_kind_without_known_fields_needs_when() {
    let world = world("replace: [{match: [vm]}]");
    assert_has(&world.condition("Configured"), &["replace[0]: the kind of \"vm\" has no fields"]);
}

fatal! {
    an_entry_needs_a_selector: Case::native("{replace: [{when: [spec.a]}]}") => "replace[0].match: is required",
    a_path_must_parse: Case::native("{replace: [{match: [a], when: ['spec..a']}]}") => "replace[0].when[0]: \"spec..a\" is not a path",
    the_status_replaces_nothing: Case::native("{replace: [{match: [a], when: [status.a]}]}") => "replace[0].when[0]: \"status.a\" can't cause",
    nor_does_the_name: Case::native("{replace: [{match: [a], when: [metadata.name]}]}") => "can't cause a replacement",
}

#[test]
fn a_value_that_upjet_has_refused_is_taken_back_before_the_deletion() {
    let mut world = world("rules: [{sequence: [vm, dns]}]");
    world.set_spec("zone", "b");
    world.reconcile();
    let refusal = "{type: LastAsyncOperation, status: 'False', message: requires replacing}";
    world.set_conditions("vm", &format!("[{{type: Ready, status: 'True'}}, {refusal}]"));
    world.input["replace"] = yaml(ENTRY);
    let mut last_zone = json!("b");
    for _ in 0..5 {
        let Some(live) = world.cluster.get("vm").filter(|it| !it.is_being_deleted()) else { break };
        last_zone = live.str(&["spec", "forProvider", "zone"]).into();
        world.reconcile();
    }
    world.converge();
    assert_eq!([&last_zone, &world.get("vm")["spec"]["forProvider"]["zone"]], ["a", "b"]);
}

#[test]
fn what_it_has_deleted_is_created_although_a_predecessors_update_is_held() {
    let ordered = "rules: [{sequence: [net, vm]}], suspendWhen: \"xr.spec.size == 'frozen'\"";
    for is_annotated in [false, true] {
        let mut world = replacing(ordered);
        world.input["resources"][1]["resource"]["spec"]["forProvider"]["zone"] = "b".into();
        assert_eq!(world.turnover(), ["vm", ""]);
        assert_eq!(world.get(names::LEDGER)["data"]["ledger"], frozen("replacingLedger"));
        if is_annotated {
            world.annotate(names::SUSPEND, "true");
        }
        world.set_spec("size", if is_annotated { "l" } else { "frozen" });
        world.cluster.finish_deletions();
        assert_eq!(world.turnover(), ["", "vm"]);
        assert_eq!(world.get("net")["spec"]["forProvider"]["size"], "s");
    }
}

#[test]
fn what_it_has_deleted_is_created_behind_a_gate_but_not_beside_an_update_in_flight() {
    let mut world = replacing(
        "rules: [{sequence: [net|dns, vm]}],
         groups: [{name: g, members: [net, dns], pacing: {stages: [{count: 1, approval: true}]}}]",
    );
    world.input["resources"][1]["resource"]["spec"]["forProvider"]["zone"] = "b".into();
    assert_eq!(world.turnover(), ["vm", ""]);
    world.set_spec("size", "l");
    world.cluster.finish_deletions();
    assert_eq!(world.turnover(), ["", ""]);
    world.converge();
    assert_has(&world.sequenced(), &["AwaitingApproval"]);
    assert_eq!(world.zone("vm"), "b");
}

#[test]
fn what_it_has_deleted_is_created_beside_a_move_that_is_stuck() {
    let mut world = replacing("");
    world.input["resources"][1]["resource"]["spec"]["forProvider"]["zone"] = "b".into();
    assert_eq!(world.turnover(), ["vm", ""]);
    world.input["resources"][2]["name"] = "names".into();
    world.input["moved"] = yaml("[{from: dns, to: typo}]");
    world.cluster.finish_deletions();
    assert_eq!(world.turnover(), ["", "vm"]);
}

#[test]
fn an_object_that_a_shift_of_keys_has_moved_is_not_moved_on_to_be_replaced() {
    let mut world = replacing("rules: [{sequence: [vm2, vm]}]");
    let uid = world.uid("net");
    world.input["resources"][0]["name"] = "vm".into();
    world.input["resources"][1]["name"] = "vm2".into();
    world.input["resources"][1]["resource"]["spec"]["forProvider"]["zone"] = "b".into();
    world.input["replace"][0]["match"] = json!(["vm2"]);
    world.input["moved"] = yaml("[{from: net, to: vm}, {from: vm, to: vm2}]");
    world.set_spec("size", "l");
    world.converge();
    assert_eq!(
        (world.uid("vm"), world.zone("vm"), world.zone("vm2")),
        (uid, "a".into(), "b".into())
    );
}

#[test]
fn a_revert_across_a_move_waits_for_the_object_that_is_being_replaced() {
    let mut world = replacing("");
    let input = world.input.clone();
    world.input["resources"][1]["name"] = "vm2".into();
    world.input["resources"][1]["resource"]["spec"]["forProvider"]["zone"] = "b".into();
    world.input["moved"] = yaml("[{from: vm, to: vm2}]");
    while world.cluster.get("vm").or(world.cluster.get("vm2")).is_some() {
        world.reconcile();
    }
    world.input = input;
    assert_eq!(world.turnover(), ["", ""]);
    world.cluster.finish_deletions();
    assert_eq!(world.turnover(), ["", "vm"]);
}

#[test]
fn a_ledger_that_is_lost_halfway_costs_no_second_member() {
    let mut world = world(
        "replace: [{match: ['.*'], when: [spec.forProvider.zone]}],
         groups: [{name: g, members: ['.*'], pacing: {maxConcurrent: 2, stages: [{count: 1, approval: true}]}}]",
    );
    world.set_spec("zone", "b");
    assert_eq!(world.turnover(), ["dns", ""]);
    world.cluster.remove(names::LEDGER);
    assert_eq!(world.turnover(), ["", ""]);
    world.converge();
    assert_eq!(["dns", "net", "vm"].map(|key| world.zone(key)), ["b", "a", "a"]);
    assert_has(&world.sequenced(), &["AwaitingApproval"]);
}

#[test]
fn what_it_has_deleted_is_created_under_a_new_key_in_spite_of_a_suspension() {
    let mut world = replacing("rules: [{sequence: [net, 'vm.*']}]");
    world.input["resources"][1]["resource"]["spec"]["forProvider"]["zone"] = "b".into();
    assert_eq!(world.turnover(), ["vm", ""]);
    world.annotate(names::SUSPEND, "true");
    world.set_spec("size", "l");
    world.input["resources"][1]["name"] = "vm2".into();
    world.input["moved"] = yaml("[{from: vm, to: vm2}]");
    world.cluster.finish_deletions();
    assert_eq!(world.turnover(), ["", "vm2"]);
}
