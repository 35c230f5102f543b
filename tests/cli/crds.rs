//! Bodies and reads, checked against their CRDs.

use serde_json::json;

use crate::{
    assert_has,
    changes::{change, entry},
    functions::{OTHER, thing},
    other_function::{OtherFunction, compose},
    plan::{ours, plan, scenario},
    run_in,
    support::grpc::V1,
};

const CRD: (&str, &str) = (
    "crd.yaml",
    "{kind: CustomResourceDefinition, spec: {group: x, names: {kind: K}, versions: [{name: v1, schema: {openAPIV3Schema: {properties: {
      spec: {type: object, properties: {
        settings: {type: array, items: {type: object, properties: {size: {type: number}}}},
        public: {type: boolean}, tier: {type: string, enum: [small, large]},
        tags: {type: object, additionalProperties: {type: string}},
        values: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {}},
        port: {x-kubernetes-int-or-string: true}}},
      status: {properties: {atProvider: {properties: {connectionName: {type: string}}}}}}}}}]}}",
);
const STATUS: &str = "observed.resources.db.resource.status.atProvider";

fn with_app(spec: &str) -> String {
    format!("resources: [{},\n{}]", entry("db", "{}"), entry("app", spec))
}

#[test]
fn a_mistake_is_an_error_at_its_line_in_both_commands() {
    for (spec, said) in [
        ("{setings: []}", r#"spec.setings: its CRD has no such field; did you mean "settings"?"#),
        ("{public: 'true'}", "takes the type boolean, and this has the type string"),
        ("{settings: [{size: big}]}", "spec.settings[0].size: its CRD takes the type number"),
        ("{tags: {a: 1}}", "spec.tags.a: its CRD takes the type string"),
        ("{tier: huge}", r#"takes only "small", "large""#),
        (
            &format!("{{tier: '${{{STATUS}.conectionName}}'}}"),
            r#"no field "conectionName" in status.atProvider; did you mean "connectionName"?"#,
        ),
    ] {
        let folder = scenario(&ours(&with_app(spec)), &[CRD]);
        let validated = run_in(&folder, &["validate", "composition.yaml", "--crds=crd.yaml"], b"");
        for ran in [plan(&folder, &["--crds=crd.yaml"]), validated] {
            assert_eq!(ran.code, 1, "{ran:?}");
            assert_has(&(ran.stdout + &ran.stderr), &["composition.yaml:4:", said]);
        }
    }
}

#[test]
fn what_the_crd_allows_or_only_a_provider_can_tell_passes() {
    let spec = format!(
        "{{settings: [{{size: 1}}, {{size: 1.5}}], values: {{any: 1}}, port: 80, gone: null,
          public: '${{{STATUS}.connectionName}}', tags: {{a: '${{observed.resources.db.resource.metadata.name}}'}}}}"
    );
    let ran = plan(&scenario(&ours(&with_app(&spec)), &[CRD]), &["--crds=crd.yaml"]);
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn what_is_computed_or_comes_from_another_function_is_checked_too() {
    let function = OtherFunction::serve(V1, |_, response| {
        compose(response, "app", &thing(&json!({"public": 1})));
    });
    let computed = scenario(&ours(&with_app("{public: '${1}'}")), &[CRD]);
    for ran in [
        plan(&computed, &["--crds=crd.yaml"]),
        plan(&scenario(OTHER, &[CRD]), &["--crds=crd.yaml", &function.flag()]),
    ] {
        assert_eq!(ran.code, 1);
        assert_has(
            &ran.stderr,
            &[r#"resource "app": spec.public: its CRD takes the type boolean"#],
        );
    }
}

#[test]
fn the_fix_of_a_mistake_can_be_planned() {
    let ran = change(
        &with_app("{pubic: true}"),
        &with_app("{public: true}"),
        &[CRD],
        &["--crds=crd.yaml"],
    );
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn a_composed_xr_may_have_the_fields_that_crossplane_adds() {
    let xrd = CRD.1.replace("CustomResourceDefinition", "CompositeResourceDefinition");
    let input = ours(&with_app("{crossplane: {compositionRef: {name: small}}}"));
    let code = |definition| {
        plan(&scenario(&input, &[("crd.yaml", definition)]), &["--crds=crd.yaml"]).code
    };
    assert_eq!([code(&xrd), code(CRD.1)], [0, 1]);
}
