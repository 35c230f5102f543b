//! `preventRemoval` is recorded on the object.

use rollout_core::kube::names;
use rollout_testkit::assert_has;
use serde_json::json;

use super::shop;

#[test]
fn it_outlasts_its_selector_and_only_the_annotation_lifts_it() {
    for key in ["database", "policy"] {
        let mut world = shop(&format!("preventRemoval: [{key}]"));
        world.rename(key, "new");
        world.earlier.get_mut("new").unwrap()["metadata"] = json!({});
        world.input["preventRemoval"] = json!(["new"]);
        world.input["allowRemoval"] = json!([".*"]);
        assert_eq!((world.lost(), world.keys()), (String::new(), "app database policy".into()));
        assert_has(
            &world.sequenced(),
            &["AwaitingApproval: preventRemoval", "allow-deletion=true"],
        );
        assert!(!world.sequenced().contains(names::APPROVE));

        world.mark(key, names::ALLOW_DELETION);
        assert_eq!(world.lost(), key);
        assert_eq!(world.guard("new"), "prevented");
    }
}

#[test]
fn taking_the_selector_out_first_lifts_nothing() {
    let mut world = shop("preventRemoval: [policy]");
    world.input["preventRemoval"] = json!([]);
    world.converge();
    world.unwant("policy");
    assert_eq!(world.lost(), "");
}

#[test]
fn a_new_external_name_is_fatal_like_a_removal() {
    let mut world = shop("preventRemoval: [policy]");
    world.wanted("policy")["metadata"]["annotations"][names::EXTERNAL_NAME] = "a".into();
    world.converge();
    world.wanted("policy")["metadata"]["annotations"][names::EXTERNAL_NAME] = "b".into();
    assert_has(&world.try_reconcile().err().unwrap(), &[r#"preventRemoval: "policy""#]);
}

#[test]
fn a_label_that_cannot_be_read_protects_and_is_not_fatal() {
    let mut world = shop("{}");
    world.cluster.update_as(
        "kubectl",
        "app",
        &["metadata", "labels", names::GUARD],
        &json!("v2.x"),
    );
    world.unwant("app");
    assert_eq!((world.lost(), world.state()), (String::new(), "AwaitingApproval".into()));
}
