//! Changes to an XR that is at rest, with the marks that the function itself has written.

use rollout_core::Function;
use rollout_testkit::{encode_request, from_struct};
use rollout_wire::proto::RunFunctionResponse;
use serde_json::{Value as Json, json};

use crate::{
    objects::as_live,
    support::grpc::{decode, fatal},
};

/// 2027-01-01T00:00:00Z.
const NOW: i64 = 1_798_761_600;

/// Every body changes.
pub fn update_all(request: &mut Json) {
    bring_to_rest(request);
    for resource in request["desired"]["resources"].as_object_mut().unwrap().values_mut() {
        resource["resource"]["spec"]["forProvider"]["machineType"] = "e2-standard-4".into();
    }
}

/// The first tiers exist. The next is created, and the last is withheld.
pub fn create_only(request: &mut Json, tiers: &[&str]) {
    bring_to_rest(request);
    let live = request["observed"]["resources"].as_object_mut().unwrap();
    live.retain(|key, _| tiers.iter().any(|tier| key.starts_with(tier)));
    answer(request, &json!([]));
}

/// All but one tier leave. The last goes, and those between are held.
pub fn remove_all_but(request: &mut Json, tier: &str) {
    bring_to_rest(request);
    request["desired"]["resources"].as_object_mut().unwrap().retain(|key, _| key.starts_with(tier));
    let live = request["observed"]["resources"].as_object().unwrap().values();
    let live: Json = live.map(|resource| resource["resource"].clone()).collect();
    answer(request, &live);
}

/// Applies the function's response until that changes nothing.
pub fn bring_to_rest(request: &mut Json) {
    loop {
        let mut observed = json!({});
        for (key, resource) in answer(request, &json!([])).desired.unwrap().resources {
            let live = as_live(from_struct(&resource.resource.unwrap()), &key);
            observed[key] = json!({"resource": live});
        }
        if observed == request["observed"]["resources"] {
            let wanted = request["desired"]["resources"].as_object().unwrap();
            assert!(wanted.keys().all(|key| observed.get(key).is_some()), "some are withheld");
            return;
        }
        request["observed"]["resources"] = observed;
    }
}

/// Gives the request these objects for each look-up that the function asks for.
fn answer(request: &mut Json, objects: &Json) -> RunFunctionResponse {
    request["requiredResources"] = json!({});
    for name in respond(request).requirements.unwrap_or_default().resources.into_keys() {
        request["requiredResources"][name] = objects.clone();
    }
    respond(request)
}

fn respond(request: &Json) -> RunFunctionResponse {
    let response = decode(Function::default().run(&encode_request(request, 0), NOW).unwrap());
    assert_eq!(fatal(&response), None);
    response
}
