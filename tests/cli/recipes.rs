//! Each recipe of docs/recipes.md does what it says. `tests/e2e/test_steering.py` has the one for a page.

use rollout_testkit::yaml;
use serde_json::{Value as Json, json};

use crate::{
    other_function::{OtherFunction, compose},
    output,
    plan::{plan_json, scenario},
    read,
    support::{API_VERSION, grpc::V1},
};

/// The first block of code under a heading.
fn recipe(heading: &str) -> String {
    let page = read("docs/recipes.md");
    let block = page.split_once(&format!("\n## {heading}\n")).unwrap().1.split("```").nth(1);
    block.unwrap().split_once('\n').unwrap().1.to_owned()
}

fn step(name: &str, mut input: Json) -> String {
    input["apiVersion"] = API_VERSION.into();
    json!({"step": name, "functionRef": {"name": "function-rollout"}, "input": input}).to_string()
}

fn database() -> Json {
    json!({"apiVersion": "sql.gcp.m.upbound.io/v1beta1", "kind": "DatabaseInstance", "spec": {"forProvider": {}}})
}

fn server(zone: &str) -> Json {
    json!({"apiVersion": "compute.gcp.m.upbound.io/v1beta1", "kind": "Instance", "spec": {"forProvider": {"zone": zone}}})
}

/// Plans a change of what an earlier step composes, by key, under the recipe.
fn plan(heading: &str, [old, new]: [Json; 2], others: &str) -> Json {
    let folder = |bodies: Json, own: Json| {
        let entry = |(key, body)| json!({"name": key, "resource": body});
        let resources: Json = bodies.as_object().unwrap().iter().map(entry).collect();
        let steps = [step("compose", json!({"resources": resources})), step("rollout", own)];
        scenario(&steps.join(", "), &[("others.yaml", others)])
    };
    let own = yaml(&recipe(heading));
    // These two come with the edit.
    let is_new = own.get("moved").or(own.get("orphan")).is_some();
    let old = folder(old, if is_new { json!({}) } else { own.clone() });
    plan_json(&folder(new, own), &["--from", old.path().to_str().unwrap(), "-e", "others.yaml"])
}

fn story(plan: &Json) -> Vec<String> {
    let line =
        |it: &Json| format!("{} {} {}", it["order"], it["action"], it["key"]).replace('"', "");
    plan["changes"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn rename() {
    let sides = [json!({"database": database()}), json!({"db": database()})];
    assert_eq!(story(&plan("Rename a resource", sides, "")), ["1 move db"]);
}

#[test]
fn adopt() {
    let steps = step("rollout", yaml(&recipe("Adopt what exists in the cloud")));
    let (old, new) = (scenario(&steps, &[]), scenario(&steps, &[]));
    let xr = new.path().join("xr.yaml");
    let mut managed = yaml(&std::fs::read_to_string(&xr).unwrap());
    managed["spec"] = json!({"managed": true});
    std::fs::write(xr, managed.to_string()).unwrap();
    let plan = plan_json(&new, &["--from", old.path().to_str().unwrap()]);
    assert_eq!((story(&plan), &plan["pauses"]), (vec!["1 change legacy".to_owned()], &json!([])));
    let fields = plan["changes"][0]["fields"].to_string();
    assert!(fields.contains("managementPolicies") && !fields.contains("external-name"), "{fields}");
}

#[test]
fn let_go() {
    let plan = plan("Let a resource go", [json!({"database": database()}), json!({})], "");
    assert_eq!((story(&plan), &plan["pauses"]), (vec!["1 orphan database".to_owned()], &json!([])));
}

#[test]
fn change_an_immutable_field() {
    let sides = ["a", "b"].map(|zone| json!({"app": server(zone)}));
    assert_eq!(story(&plan("Change an immutable field", sides, "")), ["1 replace app"]);
}

#[test]
fn migrate() {
    let job = |image| json!({"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": {"containers": [{"name": "migrate", "image": image}]}}}});
    let sides = ["a", "b"].map(|it| json!({"migrate": job(it), "app": server(it)}));
    let plan = plan("Migrate before a release", sides, "");
    assert_eq!(story(&plan), ["1 replace migrate", "2 change app"]);
}

#[test]
fn gate() {
    let sides = ["a", "b"].map(|it| json!({"web-1": server(it), "web-2": server(it)}));
    let plan = plan("Gate on a smoke test or a metric", sides, "");
    assert_eq!(story(&plan), ["1 change web-1", "2 change web-2"]);
    let checks =
        plan["pauses"].as_array().unwrap().iter().map(|it| [&it["afterOrder"], &it["check"]]);
    assert_eq!(json!(checks.collect::<Vec<_>>()), json!([[1, null], [1, "errors"], [1, "smoke"]]));
}

#[test]
fn freeze() {
    let pauses = |active: &str| {
        let freeze = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "freeze", "namespace": "platform"}, "data": {"active": active}});
        let sides = ["a", "b"].map(|zone| json!({"app": server(zone)}));
        plan("Freeze", sides, &freeze.to_string())["pauses"].as_array().unwrap().len()
    };
    assert_eq!([pauses("true"), pauses("false")], [1, 0]);
}

#[test]
fn test_a_composition() {
    let command = recipe("Test a Composition").replace('\\', "");
    let [before, assertion, after] = command.split('"').collect::<Vec<_>>()[..] else { panic!() };
    let words =
        before.split_whitespace().skip(1).chain([assertion]).chain(after.split_whitespace());
    assert!(output(&words.collect::<Vec<_>>()).contains("4 to change"));
}

#[test]
fn keep_another_function() {
    let theirs = OtherFunction::serve(V1, |_, response| {
        compose(response, "database", &database());
        compose(response, "web-1", &server("a"));
    });
    let own = step("rollout", yaml(&recipe("Keep KCL, Python or any other function")));
    let folder = scenario(&format!("{}, {own}", crate::functions::OTHER), &[]);
    let plan = plan_json(&folder, &[&theirs.flag()]);
    assert_eq!(story(&plan), ["1 create database", "2 create web-1"]);
}
