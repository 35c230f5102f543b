//! What `plan` shows of data that a change would lose.

use serde_json::{Value as Json, json};

use crate::{
    assert_has,
    changes::change,
    plan::{ours, plan, scenario},
};

fn bucket(key: &str, more: &str) -> String {
    format!(
        "resources: [{{name: {key}, resource: {{apiVersion: s3.aws.upbound.io/v1beta1, kind: Bucket}}}}], {more}"
    )
}

#[test]
fn a_loss_of_data_comes_after_an_approval_and_counts_as_a_removal() {
    let rename = |flags| change(&bucket("old", ""), &bucket("new", ""), &[], flags);
    let ran = rename(&["--fail-on", "remove"]);
    let expected = [
        "! data is lost once someone approves that: old",
        "wait for approval (to lose the data of old)",
        "- old",
    ];
    assert_has(&ran.stdout, &expected);
    assert_eq!(ran.code, 3);
    let json: Json = serde_json::from_str(&rename(&["--output", "json"]).stdout).unwrap();
    assert_eq!(
        (&json["pauses"][0]["data"], &json["changes"][0]["losesData"]),
        (&json!(["old"]), &json!(true))
    );
}

#[test]
fn allow_removal_is_called_out() {
    let ran = change(&bucket("old", ""), "allowRemoval: [old]", &[], &[]);
    assert_has(&ran.stdout, &["! data is lost with no approval: old"]);
}

#[test]
fn a_rename_that_takes_prevent_removal_along_never_happens() {
    let [old, new] = ["old", "new"].map(|key| bucket(key, &format!("preventRemoval: [{key}]")));
    let ran = change(&old, &new, &[], &[]);
    assert_has(
        &ran.stdout,
        &["This plan is incomplete", "Never removed\n  ! old", "allow-deletion=true"],
    );
}

#[test]
fn taking_our_step_out_is_called_out() {
    let old = scenario(&ours(&bucket("data", "")), &[]);
    let sequencer = "{step: other, functionRef: {name: function-sequencer}}";
    let ran = plan(&scenario(sequencer, &[]), &["--from", old.path().to_str().unwrap()]);
    assert_has(
        &ran.stdout,
        &["! no step of ours is left to protect: data", "with no approval: data"],
    );
}
