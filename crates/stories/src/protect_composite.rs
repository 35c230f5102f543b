//! `protectComposite` composes a Usage of the XR, and a parent holds an XR that has one.

use rollout_core::kube::names::PROTECTION;
use rollout_simulate::Release;
use rollout_testkit::{assert_has, thing, yaml};
use serde_json::json;

use crate::{
    harness::{Case, World},
    moved::frozen,
};

fn protected() -> World {
    let input =
        "{protectComposite: '${xr.spec.protected}', labels: {}, rules: [{sequence: ['.*']}]}";
    let mut world = World::new(input, "{protected: true}");
    world.earlier.insert("a".into(), thing("a"));
    world.converge();
    world
}

#[test]
fn the_usage_names_the_xr_and_comes_and_goes_with_the_setting() {
    let mut world = protected();
    let (usage, xr) = (world.get(PROTECTION), world.cluster.xr.to_json().unwrap());
    let of = json!({"apiVersion": xr["apiVersion"], "kind": xr["kind"], "resourceRef": {"name": xr["metadata"]["name"]}});
    assert_eq!(usage["spec"], json!({"of": of, "reason": "the Composition sets protectComposite"}));
    assert!(world.is_ready());
    world.set_spec("protected", false);
    assert_eq!((world.lost(), world.keys()), (PROTECTION.into(), "a".into()));
}

#[test]
fn its_name_is_frozen() {
    assert_eq!(protected().get(PROTECTION)["metadata"]["name"], frozen("protection"));
}

#[test]
fn it_has_the_version_that_crossplane_has() {
    for (release, namespace, api_version, kind) in [
        (Release::Latest, "default", "protection.crossplane.io/v1beta1", "Usage"),
        (Release::Latest, "", "protection.crossplane.io/v1beta1", "ClusterUsage"),
        (Release::First, "", "apiextensions.crossplane.io/v1beta1", "Usage"),
    ] {
        let mut world = World::new("{protectComposite: true}", "{compositionRef: {name: a}}");
        world.cluster.release = release;
        world.cluster.xr.set(&["metadata", "namespace"], namespace).unwrap();
        world.converge();
        let usage = world.get(PROTECTION);
        assert_eq!((&usage["apiVersion"], &usage["kind"]), (&api_version.into(), &kind.into()));
    }
}

#[test]
fn a_setting_that_cannot_be_computed_protects() {
    let mut world = World::new("{protectComposite: '${xr.status.isProduction}'}", "{}");
    world.converge();
    assert_eq!(world.keys(), PROTECTION);
    assert_has(&world.condition("Configured"), &["protectComposite", "it counts as true"]);
}

fatal! {
    a_setting_must_be_true_or_false: Case::native("{protectComposite: \"${'yes'}\"}") => "protectComposite: the expression must give true or false",
}

#[test]
fn a_parent_holds_a_protected_child_and_goes_on_with_the_rest() {
    let child = protected();
    let usage = child.get(PROTECTION);
    let reference = json!({"apiVersion": usage["apiVersion"], "kind": usage["kind"], "name": usage["metadata"]["name"]});
    let xr = child.cluster.xr.to_json().unwrap();
    let body = json!({"apiVersion": xr["apiVersion"], "kind": xr["kind"], "metadata": {"name": xr["metadata"]["name"]}});

    let mut world = World::new("{}", "{}");
    world.earlier.extend([("child".to_owned(), body), ("app".to_owned(), thing("app"))]);
    world.converge();
    let references = ["spec", "crossplane", "resourceRefs"];
    world.cluster.update_as("crossplane", "child", &references, &json!([reference]));
    world.converge();
    world.earlier.remove("child");
    world.wanted("app")["spec"] = yaml("{size: 2}");
    assert_eq!((world.lost(), &world.get("app")["spec"]["size"]), (String::new(), &2.into()));
    assert_has(&world.sequenced(), &["child would be deleted, which protectComposite"]);

    world.cluster.update_as("crossplane", "child", &references, &json!([]));
    assert_eq!(world.lost(), "child");
}
