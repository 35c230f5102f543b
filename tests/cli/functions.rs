//! `plan` calls other functions as Crossplane does.

use std::net::TcpListener;

use rollout_testkit::{from_struct, to_struct};
use rollout_wire::{
    proto,
    proto::{
        Requirements, ResourceSelector, Severity, credentials::Source, resource_selector::Match,
    },
};
use serde_json::{Value as Json, json};

use crate::{
    assert_has,
    changes::entry,
    other_function::{OtherFunction, body, compose},
    plan::{ours, plan, plan_json, resources, scenario, waves},
    support::grpc::{V1, V1BETA1},
};

pub const OTHER: &str = "{step: theirs, functionRef: {name: other}}";
const SETTINGS: &str =
    "{apiVersion: x/v1alpha1, kind: Settings, metadata: {name: shared}, size: 3}";

pub fn thing(spec: &Json) -> Json {
    json!({"apiVersion": "x/v1", "kind": "K", "spec": spec})
}

fn first_field(plan: &Json) -> &Json {
    &plan["changes"][0]["fields"][0]["new"]
}

fn composing_two(path: &'static str) -> OtherFunction {
    OtherFunction::serve(path, |_, response| {
        compose(response, "a", &thing(&json!(1)));
        compose(response, "b", &thing(&json!(2)));
    })
}

#[test]
fn what_another_function_composes_is_ordered() {
    let folder = scenario(&format!("{OTHER}, {}", ours("rules: [{sequence: [a, b]}]")), &[]);
    let json = plan_json(&folder, &[&composing_two(V1).flag()]);
    assert_eq!(
        (&waves(&json, "create"), &json["incomplete"]),
        (&json!([["a"], ["b"]]), &json!(false))
    );
}

#[test]
fn a_function_may_serve_only_the_older_protocol() {
    let json = plan_json(&scenario(OTHER, &[]), &[&composing_two(V1BETA1).flag()]);
    assert_eq!(waves(&json, "create"), json!([["a", "b"]]));
}

#[test]
fn a_development_function_is_dialled_at_its_target() {
    let function = composing_two(V1);
    let file = format!(
        "{{apiVersion: pkg.crossplane.io/v1, kind: Function, metadata: {{name: other, annotations: {{
          render.crossplane.io/runtime: Development,
          render.crossplane.io/runtime-development-target: 'dns:///{}'}}}}}}",
        function.address
    );
    let json = plan_json(&scenario(OTHER, &[("f.yaml", &file)]), &["--functions", "f.yaml"]);
    assert_eq!(waves(&json, "create"), json!([["a", "b"]]));
}

#[test]
fn a_step_that_is_not_run_comes_first_in_each_form_for_people() {
    for form in ["text", "markdown"] {
        let ran = plan(&scenario(OTHER, &[]), &["--output", form]);
        assert_has(ran.stdout.lines().next().unwrap(), &["This plan is incomplete"]);
        assert_has(&ran.stdout, &["Step theirs (other) was not run", "--functions FILE"]);
    }
}

fn requiring(is_deprecated: bool) -> OtherFunction {
    OtherFunction::serve(V1, move |request, response| {
        let selector = ResourceSelector {
            api_version: "x/v1".into(),
            kind: "Settings".into(),
            r#match: Some(Match::MatchName("shared".into())),
            namespace: None,
        };
        let mut wanted = Requirements::default();
        let (asked, answers) = if is_deprecated {
            (&mut wanted.extra_resources, &request.extra_resources)
        } else {
            (&mut wanted.resources, &request.required_resources)
        };
        asked.insert("settings".into(), selector);
        response.requirements = Some(wanted);
        if let Some(found) = answers.get("settings") {
            compose(response, "a", &thing(&body(found.items.first())["size"]));
        }
    })
}

#[test]
fn a_requirement_is_answered_in_the_field_that_asked() {
    for is_deprecated in [false, true] {
        let folder = scenario(OTHER, &[("e.yaml", SETTINGS)]);
        let json = plan_json(&folder, &[&requiring(is_deprecated).flag(), "-e", "e.yaml"]);
        assert_eq!(first_field(&json), 3, "deprecated: {is_deprecated}");
    }
}

#[test]
fn a_requirement_that_nothing_matches_is_named() {
    let ran = plan(&scenario(OTHER, &[]), &[&requiring(false).flag()]);
    assert_has(&ran.stdout, &[r#"Step theirs requires Settings (x/v1) named "shared""#]);
}

#[test]
fn what_the_composition_requires_for_a_step_comes_with_the_first_call() {
    let function = OtherFunction::serve(V1, |request, response| {
        let schema = from_struct(request.required_schemas["s"].openapi_v3.as_ref().unwrap());
        let size = &body(request.required_resources["r"].items.first())["size"];
        compose(response, "a", &thing(&json!([size, schema["type"]])));
    });
    let step = "{step: theirs, functionRef: {name: other}, requirements: {
        requiredResources: [{requirementName: r, apiVersion: x/v1, kind: Settings, name: shared}],
        requiredSchemas: [{requirementName: s, apiVersion: x/v1, kind: K}]}}";
    let crd = "{kind: CustomResourceDefinition, spec: {group: x, names: {kind: K},
        versions: [{name: v1, schema: {openAPIV3Schema: {type: object}}}]}}";
    let folder = scenario(step, &[("e.yaml", SETTINGS), ("crd.yaml", crd)]);
    let json = plan_json(&folder, &[&function.flag(), "-e", "e.yaml", "--crds", "crd.yaml"]);
    assert_eq!(*first_field(&json), json!([3, "object"]));
}

#[test]
fn the_input_and_the_context_pass_from_step_to_step() {
    let function = OtherFunction::serve(V1, |request, response| {
        let [input, context] =
            [&request.input, &request.context].map(|it| from_struct(it.as_ref().unwrap()));
        response.context = Some(to_struct(&json!({"both": [input["n"], context["given"]]})));
    });
    let reader = ours(
        "resources: [{name: a, resource: {apiVersion: x/v1, kind: K, spec: '${context.both}'}}]",
    );
    let steps = format!(
        "{{step: theirs, functionRef: {{name: other}}, input: {{n1: 0, 'n': 1}}}}, {reader}"
    );
    let json = plan_json(&scenario(&steps, &[]), &[&function.flag(), "--context-values=given=2"]);
    assert_eq!(*first_field(&json), json!([1, 2]));
}

#[test]
fn credentials_reach_their_step_and_stay_out_of_the_plan() {
    let function = OtherFunction::serve(V1, |request, response| {
        let Some(Source::CredentialData(given)) = &request.credentials["api"].source else {
            panic!()
        };
        compose(
            response,
            "a",
            &thing(&json!(format!("Bearer {}", String::from_utf8_lossy(&given.data["token"])))),
        );
    });
    let step = "{step: theirs, functionRef: {name: other},
        credentials: [{name: api, source: Secret, secretRef: {namespace: ns, name: api}}]}";
    let secret = "{apiVersion: v1, kind: Secret, metadata: {namespace: ns, name: api}, stringData: {token: t0ken-of-ours}}";
    let folder = scenario(step, &[("c.yaml", secret)]);
    let flags = [&function.flag(), "--function-credentials=c.yaml", "--show-secrets"];
    assert_eq!(first_field(&plan_json(&folder, &flags)), "Bearer t0ken-of-ours");
    assert_eq!(first_field(&plan_json(&folder, &flags[..2])), "(sensitive)");
    assert_has(&plan(&folder, &flags[..1]).stderr, &[r#"step "theirs" needs the Secret ns/api"#]);
}

#[test]
fn a_status_field_that_an_input_reads_gets_a_placeholder() {
    let function = OtherFunction::serve(V1, |request, response| {
        compose(response, "role", &thing(&json!({"forProvider": {}})));
        let role = body(request.observed.as_ref().unwrap().resources.get("role"));
        if let Some(arn) = role["status"]["atProvider"]["arn"].as_str() {
            compose(response, "policy", &thing(&json!(arn.split(':').nth(4))));
        }
    });
    for template in [
        "{{ $role.status.atProvider.arn }}",
        "{{ $at := $role.status.atProvider }}{{ $at.arn }}",
        r#"{{ $at := dig "status" "atProvider" dict $role }}{{ $at.arn }}"#,
    ] {
        let step = format!(
            "{{step: theirs, functionRef: {{name: other}}, input: {{template: '{template}'}}}}"
        );
        let json = plan_json(&scenario(&step, &[]), &[&function.flag()]);
        assert_eq!(waves(&json, "create"), json!([["role"], ["policy"]]), "{template}");
        assert_eq!(json["changes"][1]["fields"][0]["new"], "000000000000");
    }
}

#[test]
fn a_fatal_result_names_its_step() {
    let function = OtherFunction::serve(V1, |_, response| {
        let (severity, message) = (Severity::Fatal.into(), "no region".into());
        response.results.push(proto::Result { severity, message, ..proto::Result::default() });
    });
    let ran = plan(&scenario(OTHER, &[]), &[&function.flag()]);
    assert_eq!((ran.code, &*ran.stderr), (1, "error: step \"theirs\": no region\n"));
}

#[test]
fn an_unreachable_function_names_its_step() {
    let ran = plan(&scenario(OTHER, &[]), &["--function=other=unix://absent.sock"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.stderr, &[r#"step "theirs": other cannot be reached at "unix://absent.sock""#]);
}

#[test]
fn a_function_that_never_answers_names_its_step() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let flag = format!("--function=other={}", silent.local_addr().unwrap());
    let ran = plan(&scenario(OTHER, &[]), &[&flag, "--function-timeout=50ms"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.stderr, &[r#"step "theirs": other gave no answer in 0.05s"#]);
}

#[test]
fn a_function_that_no_step_calls_is_wrong_use() {
    let ran = plan(&scenario(OTHER, &[]), &["--function=othre=localhost:1"]);
    assert_eq!(ran.code, 2);
    assert_has(&ran.stderr, &[r#"did you mean "other"?"#]);
}

#[test]
fn renders_output_is_said_to_lack_what_was_withheld() {
    let rendered =
        format!("{{apiVersion: x/v1, kind: XR, metadata: {{name: shop}}}}\n{}", resources("a"));
    let steps = format!("{OTHER}, {}", ours("rules: [{sequence: [a, b]}]"));
    let json = plan_json(&scenario(&steps, &[("d.yaml", &rendered)]), &["--desired=d.yaml"]);
    assert_has(&json["warnings"].to_string(), &["lacks all that was withheld"]);
}

#[test]
fn a_port_that_reads_the_same_status_changes_nothing() {
    let original = OtherFunction::serve(V1, |request, response| {
        let db = body(request.observed.as_ref().unwrap().resources.get("db"));
        let reported = &db["status"]["atProvider"];
        compose(response, "db", &thing(&json!({"forProvider": {}})));
        if reported.is_object() {
            let spec = json!({"role": reported["arn"], "port": reported["port"]});
            compose(response, "app", &thing(&spec));
        }
    });
    let reads = "input: {template: '.status.atProvider.arn .status.atProvider.port'}";
    let old = scenario(&OTHER.replace("}}", &format!("}}, {reads}}}")), &[]);
    let changes = |field: &str| {
        let read =
            |field| format!("'${{observed.resources.db.resource.status.atProvider.{field}}}'");
        let spec = format!("{{role: {}, port: {}}}", read(field), read("port"));
        let entries = [entry("db", "{forProvider: {}}"), entry("app", &spec)].join(", ");
        let new = scenario(&ours(&format!("resources: [{entries}]")), &[]);
        let plan = plan_json(&new, &["--from", old.path().to_str().unwrap(), &original.flag()]);
        plan["changes"].as_array().unwrap().len()
    };
    assert_eq!([changes("arn"), changes("id"), changes("name")], [0, 1, 1]);
}
