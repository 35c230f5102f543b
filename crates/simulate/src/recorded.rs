//! Replays the writes that `tests/e2e/test_apply.py` made to a real API server.

use serde_json::{Value as Json, json};

use crate::object::{ApplyError, Object};

/// What both servers must agree on.
fn comparable(object: &Json) -> Json {
    let metadata = &object["metadata"];
    let entries = metadata["managedFields"].as_array().into_iter().flatten();
    let owners: Json = entries
        .map(|it| (format!("{} {}", it["manager"], it["operation"]), it["fieldsV1"].clone()))
        .collect();
    json!({
        "spec": object["spec"], "labels": metadata["labels"], "annotations": metadata["annotations"],
        "finalizers": metadata["finalizers"], "generation": metadata["generation"], "owners": owners,
    })
}

/// Returns the HTTP status.
fn replay(stored: &mut Object, write: &Json) -> u16 {
    let mut object = stored.clone();
    match perform(&mut object, write) {
        Err(ApplyError::Conflict(_)) => return 409,
        outcome => outcome.unwrap(),
    }
    if object.is_invalid(&write["body"]).unwrap() {
        return 422;
    }
    *stored = object;
    200
}

fn perform(object: &mut Object, write: &Json) -> Result<(), ApplyError> {
    let (manager, body) = (write["manager"].as_str().unwrap(), &write["body"]);
    match write["verb"].as_str().unwrap() {
        "apply" => object.apply(manager, body, write["force"] == true).map(drop),
        "clear" => object.forget_managers(|_| true),
        "forget" => object.forget_managers(|other| other == manager),
        "update" => {
            let path: Vec<&str> =
                write["path"].as_array().unwrap().iter().filter_map(Json::as_str).collect();
            let change = |live: &mut rollout_wire::Document| match body {
                Json::Null => Ok(live.remove(&path)?),
                _ => live.set(&path, body),
            };
            object.update(manager, change).map(drop)
        }
        verb => panic!("unknown verb {verb}"),
    }
}

/// The first write after which the two differ.
fn disagreement(writes: &[Json]) -> Option<String> {
    let manager = writes[0]["manager"].as_str().unwrap();
    let mut object = Object::create(manager, &writes[0]["body"], "uid", 0).unwrap();
    for (at, write) in writes.iter().enumerate() {
        let before = comparable(&object.live.to_json().unwrap());
        let status = if at == 0 { 200 } else { replay(&mut object, write) };
        let (mut ours, mut real) =
            (comparable(&object.live.to_json().unwrap()), comparable(&write["stored"]));
        // The simulator has none of the defaults of Kubernetes' own kinds.
        if write["stored"]["kind"] == "Deployment" {
            (ours, real) = (ours["generation"].take(), real["generation"].take());
        }
        if write["status"] != status || ours != real {
            let mut write = write.clone();
            write["stored"].take();
            return Some(format!(
                "write {at}: {write}\nbefore: {before}\nours ({status}): {ours}\nreal: {real}"
            ));
        }
    }
    None
}

#[test]
#[ignore = "tests/e2e/test_apply.py runs it"]
fn the_simulator_stores_what_a_real_api_server_did() {
    let file = std::fs::read(std::env::var("RECORDED_WRITES").unwrap()).unwrap();
    let cases: Vec<Vec<Json>> = serde_json::from_slice(&file).unwrap();
    let mut failures: Vec<String> = cases.iter().filter_map(|case| disagreement(case)).collect();
    failures.sort_by_key(String::len);
    let shortest = failures[..failures.len().min(3)].join("\n\n");
    assert!(failures.is_empty(), "{} of {} cases differ\n{shortest}", failures.len(), cases.len());
    println!("{} writes agree", cases.iter().map(Vec::len).sum::<usize>());
}
