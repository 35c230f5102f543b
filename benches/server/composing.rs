//! One loop over the XR's list, as each of three functions spells it.

use serde_json::{Value as Json, json};

use crate::{
    objects::{as_live, instance, xr},
    support::API_VERSION,
    workload::Program,
};

/// Every member exists already, as in nearly all of a Composition's reconciles.
pub fn request(program: Program, size: usize) -> Option<Json> {
    let names: Vec<String> = (0..size).map(|n| format!("n{n}")).collect();
    let xr =
        xr(&json!({"instances": names.iter().map(|it| json!({"name": it})).collect::<Json>()}));
    let mut request = json!({"observed": {"composite": {"resource": xr}}});
    for key in names.iter().map(|name| format!("app-{name}")) {
        request["observed"]["resources"][&key] = json!({"resource": as_live(instance(&key), &key)});
    }
    request["input"] = match program {
        Program::Sequencer => return None,
        Program::Rollout => json!({
            "apiVersion": API_VERSION,
            "kind": "Input",
            "groups": [{"name": "app", "forEach": "${xr.spec.instances}", "key": "app-${item.name}", "template": instance("app-${item.name}")}],
        }),
        Program::GoTemplating => go_templating(),
        Program::Kro => {
            add_schemas(&mut request, &xr);
            kro()
        }
    };
    Some(request)
}

fn go_templating() -> Json {
    let mut body = instance("app-{{ .name }}");
    body["metadata"]["annotations"]["gotemplating.fn.crossplane.io/composition-resource-name"] =
        "app-{{ .name }}".into();
    let body = serde_saphyr::to_string(&body).unwrap();
    let template =
        ["{{- range .observed.composite.resource.spec.instances }}", "---", &body, "{{- end }}"];
    json!({
        "apiVersion": "gotemplating.fn.crossplane.io/v1beta1",
        "kind": "GoTemplate",
        "source": "Inline",
        "inline": {"template": template.join("\n")},
    })
}

fn kro() -> Json {
    let mut body = instance("app-${entry.name}");
    body["metadata"]["name"] = "${entry.name}".into();
    json!({
        "apiVersion": "kro.fn.crossplane.io/v1alpha1",
        "kind": "ResourceGraph",
        "resources": [{"id": "app", "forEach": [{"entry": "${schema.spec.instances}"}], "template": body}],
    })
}

/// function-kro checks types. It gets only the fields in use, which is far less than a provider has.
fn add_schemas(request: &mut Json, xr: &Json) {
    request["capabilities"] = json!([1, 2, 5]);
    for object in [xr, &as_live(instance("app"), "app")] {
        let (api_version, kind) = (object["apiVersion"].as_str(), object["kind"].as_str());
        let mut schema = schema_of(object);
        let text = json!({"type": "string"});
        let texts = json!({"type": "object", "additionalProperties": text});
        let fields =
            json!({"name": text, "namespace": text, "labels": texts, "annotations": texts});
        schema["properties"]["metadata"] = json!({"type": "object", "properties": fields});
        request["requiredSchemas"][format!("{}, Kind={}", api_version.unwrap(), kind.unwrap())] =
            schema;
    }
}

fn schema_of(value: &Json) -> Json {
    match value {
        Json::Object(map) => {
            let properties = map.iter().map(|(key, value)| (key.clone(), schema_of(value)));
            json!({"type": "object", "properties": Json::Object(properties.collect())})
        }
        Json::Array(items) => json!({"type": "array", "items": schema_of(&items[0])}),
        Json::Bool(_) => json!({"type": "boolean"}),
        Json::Number(_) => json!({"type": "integer"}),
        Json::String(_) | Json::Null => json!({"type": "string"}),
    }
}
