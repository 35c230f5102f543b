//! A kind's schema from a document that the API server publishes under `/openapi/v3`.

use serde_json::{Value as Json, json};

/// With its references written out, as Crossplane hands it to a function.
pub fn schema(document: &Json, api_version: &str, kind: &str) -> Option<Json> {
    let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
    let wanted = json!({"group": group, "version": version, "kind": kind});
    let is_wanted = |schema: &&Json| {
        schema["x-kubernetes-group-version-kind"].as_array().is_some_and(|it| it.contains(&wanted))
    };
    let found = document["components"]["schemas"].as_object()?.values().find(is_wanted)?;
    Some(inlined(found, document, &mut Vec::new()))
}

/// `within` holds the references that lead here. One that leads back is a bare object.
fn inlined<'d>(schema: &'d Json, document: &'d Json, within: &mut Vec<&'d str>) -> Json {
    let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
    if let Some(reference) = reference {
        let target = document.pointer(reference.trim_start_matches('#'));
        let Some(target) = target.filter(|_| !within.contains(&reference)) else {
            return json!({"type": "object"});
        };
        within.push(reference);
        let target = inlined(target, document, within);
        within.pop();
        return target;
    }
    match schema {
        Json::Object(map) => {
            map.iter().map(|(name, value)| (name, inlined(value, document, within))).collect()
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use rollout_testkit::yaml;

    use super::schema;

    #[test]
    fn references_are_written_out_until_one_leads_back() {
        let document = yaml(
            "components: {schemas: {
               Node: {properties: {next: {$ref: '#/components/schemas/Node'}}},
               Pod: {x-kubernetes-group-version-kind: [{group: '', version: v1, kind: Pod}],
                     properties: {spec: {allOf: [{$ref: '#/components/schemas/Node'}]}}}}}",
        );
        let spec = &schema(&document, "v1", "Pod").unwrap()["properties"]["spec"];
        assert_eq!(*spec, yaml("properties: {next: {type: object}}"));
    }
}
