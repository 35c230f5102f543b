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

/// All but one tier leave. The last goes, and those between are held.
pub fn remove_all_but(request: &mut Json, tier: &str) {
    bring_to_rest(request);
    request["desired"]["resources"].as_object_mut().unwrap().retain(|key, _| key.starts_with(tier));
    let live = request["observed"]["resources"].as_object().unwrap().values();
    let live: Json = live.map(|resource| resource["resource"].clone()).collect();
    for name in respond(request).requirements.unwrap().resources.into_keys() {
        request["requiredResources"][name] = live.clone();
    }
}

/// Applies the function's response until that changes nothing.
pub fn bring_to_rest(request: &mut Json) {
    loop {
        let mut observed = json!({});
        for (key, resource) in respond(request).desired.unwrap().resources {
            let live = as_live(from_struct(&resource.resource.unwrap()), &key);
            observed[key] = json!({"resource": live});
        }
        if observed == request["observed"]["resources"] {
            return;
        }
        request["observed"]["resources"] = observed;
    }
}

fn respond(request: &Json) -> RunFunctionResponse {
    let response = decode(Function::default().run(&encode_request(request, 0), NOW).unwrap());
    assert_eq!(fatal(&response), None);
    response
}
