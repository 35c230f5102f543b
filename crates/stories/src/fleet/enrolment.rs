//! Whose pins a fleet sets, leaves alone and gives back.

use rollout_base::limits;
use rollout_core::kube::{fleet_mark::FleetMark, names};
use rollout_testkit::yaml;
use rollout_wire::Document;
use serde_json::{Value as Json, json};

use super::cluster::{Cluster, patches};
use crate::harness::Case;

fn writes_to_xrs(cluster: &Cluster) -> Vec<Json> {
    let patches = patches(&cluster.call()).into_iter();
    patches.filter(|patch| patch["kind"].as_str().unwrap().starts_with("App")).collect()
}

#[test]
fn enrolling_writes_only_the_pin_and_the_mark_and_only_to_the_object_as_it_was_read() {
    let cluster = Cluster::new("", 1);
    let mut written = writes_to_xrs(&cluster).remove(0);
    let mark = written["metadata"]["annotations"][names::FLEET_MEMBER].take();
    let live = &cluster.get("App", "x1")["metadata"];
    let metadata = json!({
        "name": "x1", "namespace": "ns", "uid": live["uid"], "resourceVersion": live["resourceVersion"],
        "annotations": {names::FLEET_MEMBER: null},
    });
    let spec =
        yaml("crossplane: {compositionUpdatePolicy: Manual, compositionRevisionRef: {name: v1}}");
    assert_eq!(
        written,
        json!({"apiVersion": "example.org/v1", "kind": "App", "metadata": metadata, "spec": spec})
    );
    assert_eq!(mark, r#"{"v":1,"revision":"v1"}"#);
}

#[test]
fn a_fleet_at_rest_writes_nothing_and_is_never_cached() {
    let mut cluster = Cluster::enrolled("pacing: {stages: [{count: 1, soak: 5s}]}", 3);
    cluster.publish("v2");
    cluster.roll();
    cluster.now += 86_400;
    let outcome = cluster.call();
    assert_eq!((outcome.keys(), outcome.0.results.len(), outcome.ttl()), (String::new(), 0, 0));
    let output = "{revision: v2, total: 3, updated: 3, inFlight: 0, failed: 0, skipped: 0, state: Released, \
                  message: '3 of 3 updated, 0 in flight, 0 failed'}";
    assert_eq!(cluster.run(), yaml(output));
}

#[test]
fn the_target_revision_repeats_the_state_and_an_earlier_one_says_that_it_is_superseded() {
    let mut cluster = Cluster::enrolled("", 1);
    cluster.publish("v2");
    cluster.roll();
    let said =
        |name| &cluster.get("CompositionRevision", name)["metadata"]["annotations"][names::FLEET];
    assert_eq!(said("v2"), "Released: 1 of 1 updated, 0 in flight, 0 failed");
    assert!(said("v1").as_str().unwrap().starts_with("Superseded"));
}

macro_rules! skips {
    ($($name:ident: $patch:expr => $why:expr,)*) => {$(
        #[test]
        fn $name() {
            let mut cluster = Cluster::enrolled("", 2);
            cluster.edit("App", "x1", &yaml($patch));
            cluster.publish("v2");
            cluster.reconcile();
            let before = cluster.get("App", "x1").clone();
            assert_eq!(cluster.roll(), ["x2"]);
            assert_eq!(*cluster.get("App", "x1"), before);
            assert_eq!(cluster.run()["skipped"], 1);
            assert_eq!(cluster.state(), format!("Released: 1 of 2 updated, 0 in flight, 0 failed; skipped, {}: ns/x1", $why));
        }
    )*};
}

skips! {
    a_pin_without_our_mark: "metadata: {annotations: null}" => "pinned by someone else",
    a_pin_that_someone_has_moved: "spec: {crossplane: {compositionRevisionRef: {name: v0}}}" => "pinned by someone else",
    a_selector: "spec: {crossplane: {compositionUpdatePolicy: Automatic, compositionRevisionSelector: {matchLabels: {a: b}}}}" => "selecting revisions by label",
    a_paused_xr: "metadata: {annotations: {crossplane.io/paused: 'true'}}" => "paused",
    a_deleted_xr: "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}" => "being deleted",
    a_corrupt_mark: "metadata: {annotations: {rollout.fn.crossplane.io/fleet.member: '{'}}" => "with a mark that this release can't read",
    a_newer_mark: "metadata: {annotations: {rollout.fn.crossplane.io/fleet.member: '{\"v\": 2}'}}" => "with a mark that this release can't read",
}

#[test]
fn the_xrs_of_another_composition_are_no_members() {
    let mut cluster = Cluster::new("", 2);
    cluster.edit("App", "x1", &yaml("spec: {crossplane: {compositionRef: {name: other}}}"));
    assert_eq!(cluster.run()["total"], 1);
    assert_eq!(cluster.policy_of("x1"), "Automatic");
}

#[test]
fn an_enrolled_xr_that_picks_another_composition_gets_its_policy_back() {
    let mut cluster = Cluster::enrolled("", 2);
    cluster.edit("App", "x1", &yaml("spec: {crossplane: {compositionRef: {name: other}}}"));
    assert_eq!(cluster.run()["total"], 1);
    assert_eq!([cluster.policy_of("x1"), cluster.policy_of("x2")], ["Automatic", "Manual"]);
    cluster.assert_state("Released: 1 of 1");
}

#[test]
fn an_xr_is_pinned_where_it_is_and_not_before_it_has_a_revision() {
    let mut cluster = Cluster::new("", 1);
    cluster.add_xr("new");
    cluster.publish("v2");
    cluster.run();
    assert_eq!([cluster.policy_of("x1"), cluster.revision_of("x1")], ["Manual", "v1"]);
    assert_eq!(cluster.policy_of("new"), "Automatic");
}

#[test]
fn the_filter_keeps_an_xr_enrolled_where_it_is_also_if_it_can_not_judge_it() {
    let mut cluster = Cluster::new("filter: object.spec.tier != 'frozen'", 3);
    cluster.edit("App", "x1", &yaml("spec: {tier: frozen}"));
    cluster.edit("App", "x2", &yaml("spec: {tier: free}"));
    cluster.roll();
    cluster.publish("v2");
    assert_eq!(cluster.roll(), ["x2"]);
    assert!(
        cluster
            .state()
            .contains("outside the filter: ns/x1, ns/x3; warning: filter: cannot evaluate")
    );
}

#[test]
fn a_claim_is_written_in_place_of_its_xr() {
    let mut cluster = Cluster::new("", 0);
    cluster.add_claim("c");
    cluster.reconcile();
    cluster.roll();
    cluster.publish("v2");
    let [written] = &writes_to_xrs(&cluster)[..] else { panic!("not one write") };
    assert_eq!(
        (&written["kind"], &written["spec"]["compositionRevisionRef"]["name"]),
        (&"AppClaim".into(), &"v2".into())
    );
    cluster.run();
    assert_eq!(cluster.run()["inFlight"], 1, "its XR is still healthy on the old revision");
    cluster.roll();
    assert_eq!(cluster.on("v2"), "c");
}

#[test]
fn an_xr_whose_claim_is_missing_is_skipped_and_one_without_a_claim_is_written_itself() {
    let mut cluster = Cluster::new("", 0);
    for name in ["lost", "plain"] {
        cluster.add_claim(name);
        cluster.delete("AppClaim", name);
    }
    cluster.edit("App", "plain", &yaml("spec: {claimRef: null}"));
    cluster.reconcile();
    cluster.roll();
    assert_eq!([cluster.policy_of("lost"), cluster.policy_of("plain")], ["Automatic", "Manual"]);
}

#[test]
fn a_release_frees_those_on_the_newest_revision_and_names_the_others() {
    let mut cluster = Cluster::enrolled("filter: object.metadata.name != 'x2'", 2);
    cluster.publish("v2");
    cluster.roll();
    cluster.input["release"] = true.into();
    cluster.roll();
    assert_eq!([cluster.policy_of("x1"), cluster.policy_of("x2")], ["Automatic", "Manual"]);
    assert!(cluster.state().ends_with("still pinned, since they are not on this revision: ns/x2"));
}

#[test]
fn a_release_waits_for_an_xr_that_is_paused_with_our_pin_and_for_no_other_pin() {
    let mut cluster = Cluster::enrolled("", 2);
    cluster.annotate("App", "x1", names::PAUSED, "true");
    cluster.annotate("App", "x2", names::FLEET_MEMBER, Json::Null);
    cluster.input["release"] = true.into();
    cluster.roll();
    cluster.assert_state("Waiting: 0 of 2 updated, 0 in flight, 0 failed; still pinned, since they are skipped: ns/x1;");
    cluster.annotate("App", "x1", names::PAUSED, Json::Null);
    cluster.roll();
    cluster.assert_state("Released");
    assert_eq!([cluster.policy_of("x1"), cluster.policy_of("x2")], ["Automatic", "Manual"]);
}

#[test]
fn an_xr_that_is_paused_before_its_enrolment_is_pinned_where_it_stands() {
    let mut cluster = Cluster::new("", 1);
    cluster.annotate("App", "x1", names::PAUSED, "true");
    cluster.state();
    assert!(cluster.state().ends_with("paused: ns/x1"));
    cluster.annotate("App", "x1", names::PAUSED, "false");
    assert!(!cluster.state().contains("enrolled"));
}

#[test]
fn a_pin_that_someone_sets_after_a_release_is_theirs() {
    let mut cluster = Cluster::enrolled("", 1);
    cluster.input["release"] = true.into();
    cluster.roll();
    cluster.edit("App", "x1", &yaml("spec: {crossplane: {compositionUpdatePolicy: Manual}}"));
    cluster.input["release"] = false.into();
    cluster.publish("v2");
    assert_eq!(cluster.roll(), [""; 0]);
}

#[test]
fn enrolment_and_moves_go_in_bounded_batches() {
    let mut cluster = Cluster::new("pacing: {}", limits::FLEET_BATCH + 1);
    assert_eq!(writes_to_xrs(&cluster).len(), limits::FLEET_BATCH);
    cluster.roll();
    cluster.publish("v2");
    assert_eq!(writes_to_xrs(&cluster).len(), limits::FLEET_BATCH);
}

#[test]
fn a_field_that_two_managers_keep_is_not_claimed_again() {
    let written = |managers: usize| {
        let mut cluster = Cluster::enrolled("", 1);
        let entry = yaml(
            "fieldsV1: {'f:spec': {'f:crossplane': {'f:compositionUpdatePolicy': {}, 'f:compositionRevisionRef': {'f:name': {}}}}}",
        );
        cluster.edit("App", "x1", &json!({"metadata": {"managedFields": vec![entry; managers]}}));
        cluster.publish("v2");
        writes_to_xrs(&cluster).remove(0)["spec"]["crossplane"].take()
    };
    assert_eq!(
        written(1),
        yaml("{compositionUpdatePolicy: Manual, compositionRevisionRef: {name: v2}}")
    );
    assert_eq!(written(2), yaml("{compositionRevisionRef: {name: v2}}"));
}

#[test]
fn marks_of_version_1_still_open() {
    let fixture = yaml(include_str!("../../../../tests/fixtures/fleet-marks-v1.yaml"));
    for (name, text) in fixture["marks"].as_object().unwrap() {
        let stored: Json = serde_json::from_str(text.as_str().unwrap()).unwrap();
        let object =
            Document::from(&json!({"metadata": {"annotations": {names::FLEET_MEMBER: text}}}));
        let mark = FleetMark::read(&object).unwrap();
        assert_eq!(mark.revision, stored["revision"].as_str().unwrap_or_default(), "{name}");
        assert_eq!(
            mark.has_settled(),
            !["moved", "relapsed", "movedWhileFailing"].contains(&&**name),
            "{name}"
        );
        assert_eq!(
            json!(mark.admission.and_then(|it| it.base)),
            stored["admission"]["base"],
            "{name}"
        );
    }
}

macro_rules! refuses {
    ($($name:ident: $settings:expr, $change:expr => $message:expr,)*) => {$(
        #[test]
        fn $name() {
            let mut cluster = Cluster::new($settings, 1);
            let change: fn(&mut Cluster) = $change;
            change(&mut cluster);
            let outcome = cluster.call();
            assert!(outcome.fatal().unwrap().contains($message), "{:?}", outcome.fatal());
            assert_eq!(outcome.desired().resources.len(), 0);
        }
    )*};
}

refuses! {
    a_missing_composition: "", |it| it.delete("Composition", "platform") => "there is no Composition \"platform\"",
    a_composition_without_revisions: "", |it| it.delete("CompositionRevision", "v1") => "it has no CompositionRevision yet",
    a_missing_revision: "revision: v9", |_| {} => "revision: the Composition has no revision \"v9\"",
    a_revision_of_an_earlier_composition_of_that_name: "revision: v1",
        |it| it.edit("Composition", "platform", &yaml("metadata: {uid: another}")) => "has no revision \"v1\"",
    a_release_at_a_named_revision: "revision: v1, release: true", |_| {} => "revision: does not go with release",
    an_expression_over_an_xr_that_there_is_not: "pacing: {maxConcurrent: '${xr.spec.cap}'}", |_| {} => "there is no variable \"xr\"",
    a_field_of_the_other_kind: "rules: []", |_| {} => "rules: unknown field",
    too_many_xrs: "", |it| (0..limits::FLEET_MEMBERS).for_each(|at| it.add_xr(&at.to_string())) => "over the limit of 10000",
}

#[test]
fn a_fleet_in_a_composition_is_told_where_it_belongs() {
    let fatal = Case::native("{kind: Fleet, composition: platform}").desired("db").fatal();
    assert!(fatal.contains("put it in the pipeline of a CronOperation"), "{fatal}");
}
