//! What `validate` says of loops, and of what is written on the XR.

use crate::{ROOT, assert_has, run_in};

fn validate(input: &str) -> (i32, String) {
    let input = format!("apiVersion: rollout.fn.crossplane.io/v1beta1\n{input}");
    let ran = run_in(ROOT, &["validate", "--strict", "-"], input.as_bytes());
    (ran.code, ran.stdout)
}

fn group(fields: &str, value: &str) -> String {
    format!(
        "groups: [{{name: env, {fields}, template: {{apiVersion: v1, kind: ConfigMap, data: {{a: '{value}'}}}}}}]"
    )
}

const SECRETS: &str = "
lookups: [{name: creds, apiVersion: v1, kind: Secret, matchName: creds}]
resources: [{name: own, resource: {apiVersion: v1, kind: Secret}}]
variables: {a: '${vars.b}', b: '${lookups.creds.data.token}'}
";

fn composite(fields: &str) -> String {
    format!("{SECRETS}composite: {{{fields}}}")
}

macro_rules! warns {
    ($($name:ident: $input:expr => $parts:expr,)*) => {$(
        #[test]
        fn $name() {
            let (code, stdout) = validate(&$input);
            assert_has(&stdout, &$parts);
            assert_eq!(code, 1);
        }
    )*};
}

warns! {
    a_loop_by_position: group("replicas: '${size(xr.spec.envs)}'", "${xr.spec.envs[index - 1]}") => ["groups[0].template.data.a", "use forEach"],
    a_key_by_position: group("forEach: '${xr.spec.envs}', key: 'env-${index}'", "a") => ["groups[0].key", "index changes"],
    a_body_by_position: group("forEach: '${xr.spec.envs}'", "${index}") => ["groups[0].template.data.a", "index changes"],
    a_key_that_ignores_the_item: group("forEach: '${xr.spec.envs}', key: env", "a") => ["every member would have this key"],
    a_member_that_reads_its_group: group("replicas: 2", "${size(groups.env)}") => ["would wait for itself"],
    a_secret_in_a_condition: composite("conditions: [{type: A, reason: A, message: '${vars.a}'}]") => ["error: composite.conditions[0].message", "a Secret's data", "nonSensitive"],
    a_whole_resource_in_status: composite("status: {a: '${observed.resources.own}'}") => ["error: composite.status.a", "connection details"],
    a_composed_secret_in_status: composite("status: {a: '${observed.resources.own.resource.data}'}") => ["error: composite.status.a", "a Secret's data"],
}

#[test]
fn a_secrets_name_and_connection_details_are_no_finding() {
    let fields =
        "status: {a: '${lookups.creds.metadata.name}'}, connectionDetails: {a: '${vars.a}'}";
    assert_eq!(validate(&composite(fields)).0, 0);
}

#[test]
fn spreading_replicas_over_another_list_is_no_finding() {
    let value = "${xr.spec.zones[index % size(xr.spec.zones)]}";
    assert_eq!(validate(&group("replicas: '${xr.spec.replicas}'", value)).0, 0);
}
