//! `plan` over several XRs.

use std::fs;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::{
    Ran, assert_has,
    changes::{change, entry},
    functions::{OTHER, thing},
    other_function::{OtherFunction, body, compose},
    plan::{ours, plan, scenario},
    run_in,
    support::grpc::V1,
};

fn xr(name: &str, spec: &str) -> String {
    format!("---\n{{apiVersion: x/v1, kind: XR, metadata: {{name: {name}}}, spec: {spec}}}\n")
}

fn regions() -> String {
    [("a", "us"), ("shop", "eu"), ("b", "us"), ("cart", "eu"), ("c", "us")]
        .map(|(name, region)| xr(name, &format!("{{region: {region}}}")))
        .concat()
}

fn database(tier: &str) -> String {
    let spec = format!("{{owner: '${{xr.metadata.name}}', tier: \"${{{tier}}}\"}}");
    ours(&format!("resources: [{}]", entry("db", &spec)))
}

fn edit(old: &TempDir, new: &TempDir, flags: &[&str]) -> Ran {
    plan(new, &[&["--from", old.path().to_str().unwrap()], flags].concat())
}

/// Only the XRs in one region get another tier.
fn regional_change(flags: &[&str]) -> Ran {
    let [old, new] = ["'small'", "xr.spec.region == 'eu' ? xr.metadata.name + '-large' : 'small'"]
        .map(|tier| scenario(&database(tier), &[("xr.yaml", &regions())]));
    edit(&old, &new, flags)
}

fn told(ran: &Ran, field: impl Fn(&Json) -> Json) -> Json {
    let plans: Vec<Json> = serde_json::from_str(&ran.stdout).unwrap();
    plans.iter().map(|plan| json!([plan["xr"], field(plan)])).collect()
}

#[test]
fn plans_that_differ_only_in_the_xrs_name_are_shown_once() {
    let shown = regional_change(&[]).stdout;
    assert_has(
        &shown,
        &["5 XRs: 2 with changes; 3 unchanged\n", "XR shop and 1 like it: 0 to create"],
    );
    insta::assert_snapshot!(shown);
}

#[test]
fn every_form_has_all_the_xrs() {
    let form = |name: &str| regional_change(&["--output", name]);
    insta::assert_snapshot!(form("markdown").stdout + &form("mermaid").stdout);
    assert_eq!(
        told(&form("json"), |plan| plan["summary"]["change"].clone()),
        json!([["XR a", 0], ["XR shop", 1], ["XR b", 0], ["XR cart", 1], ["XR c", 0]])
    );
    assert_eq!(form("yaml").stdout.matches("\nkind: XR\n").count(), 5);
}

#[test]
fn other_values_are_another_plan() {
    let [old, new] = ["'small'", "xr.spec.region"]
        .map(|tier| scenario(&database(tier), &[("xr.yaml", &regions())]));
    assert_has(&edit(&old, &new, &[]).stdout, &["5 XRs: 5 with changes, in 2 ways\n"]);
}

#[test]
fn a_demand_names_the_xrs_that_fail_it() {
    let ran = regional_change(&["--fail-on=change"]);
    assert_eq!(
        (ran.code, &*ran.stderr),
        (3, "error: XR shop, XR cart: --fail-on: the plan changes 1 resource\n")
    );
}

#[test]
fn an_xr_that_fails_hides_no_other() {
    let xrs = [xr("typo", "{regoin: eu}"), xr("''", "{}"), xr("fine", "{region: eu}")].concat();
    let ran = plan(&scenario(&database("xr.spec.region"), &[("xr.yaml", &xrs)]), &[]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.stdout, &["3 XRs: 2 failed; 1 with changes\n", "XR fine: 1 to create"]);
    assert_has(
        &ran.stderr,
        &["XR typo: step \"ours\"", "xr.yaml:4:1: this XR has no metadata.name"],
    );
}

#[test]
fn another_function_is_called_for_each_xr() {
    let function = OtherFunction::serve(V1, |request, response| {
        let xr = body(request.observed.as_ref().unwrap().composite.as_ref());
        compose(response, "db", &thing(&xr["spec"]["region"]));
    });
    let ran =
        plan(&scenario(OTHER, &[("xr.yaml", &regions())]), &[&function.flag(), "--output=json"]);
    assert_eq!(
        told(&ran, |plan| plan["changes"][0]["fields"][0]["new"].clone()),
        json!([
            ["XR a", "us"],
            ["XR shop", "eu"],
            ["XR b", "us"],
            ["XR cart", "eu"],
            ["XR c", "us"]
        ])
    );
}

#[test]
fn an_xr_that_only_one_side_has_is_created_or_deleted() {
    let bucket =
        "resources: [{name: b, resource: {apiVersion: s3.aws.upbound.io/v1beta1, kind: Bucket}}]";
    let ran = change(bucket, bucket, &[("xr.yaml", &xr("other", "{}"))], &["--fail-on=remove"]);
    assert_eq!(ran.code, 3);
    let deleted = "XR shop: a deleted XR; 0 to create, 0 to change, 1 to remove";
    assert_has(&ran.stdout, &["XR other: a new XR; 1 to create", deleted, "with no approval: b"]);
}

#[test]
fn an_xr_of_another_api_group_is_another_xr() {
    let [old, new] = [(); 2].map(|()| scenario(&database("'small'"), &[]));
    for name in ["xr.yaml", "composition.yaml"] {
        let text = fs::read_to_string(new.path().join(name)).unwrap();
        fs::write(new.path().join(name), text.replace("x/v1, kind: XR", "z/v1, kind: XR")).unwrap();
    }
    assert_eq!(
        told(&edit(&old, &new, &["--output=json"]), |plan| plan["xrAction"].clone()),
        json!([["XR shop", "create"], ["XR shop", "remove"]])
    );
}

#[test]
fn a_folder_is_searched_and_xrs_of_other_compositions_are_named() {
    let folder = scenario(&database("xr.spec.region"), &[]);
    fs::create_dir_all(folder.path().join("xrs/eu")).unwrap();
    for (name, text) in [
        ("a.yaml", xr("shop", "{region: us}")),
        ("eu/a.yaml", xr("shop", "{region: eu}")),
        ("other.yaml", xr("far", "{compositionRef: {name: another}}")),
        ("settings.yaml", "{apiVersion: v1, kind: ConfigMap}".to_owned()),
    ] {
        fs::write(folder.path().join("xrs").join(name), text).unwrap();
    }
    let ran = run_in(&folder, &["plan", "xrs", "composition.yaml", "--output=json"], b"");
    assert_eq!(
        told(&ran, |plan| plan["changes"][0]["fields"][1]["new"].clone()),
        json!([["XR shop", "us"], ["XR shop (xrs/eu/a.yaml)", "eu"]])
    );
    assert_has(&ran.stderr, &["another Composition: XR far (xrs/other.yaml)"]);
}

#[test]
fn each_xr_gets_its_own_observed_resources() {
    let in_namespace =
        |name: &str| xr(&format!("shop, namespace: {name}"), &format!("{{region: {name}}}"));
    let xrs = in_namespace("eu") + &in_namespace("us") + &regions();
    let old = scenario(
        &database("xr.spec.region"),
        &[("xr.yaml", &xrs.replace("{name: shop}", "{name: d}"))],
    );
    let live = plan(&old, &["--output=yaml"]).stdout;
    let edited = xrs.replace("{name: shop}", "{name: d}").replacen("region: us", "region: asia", 1);
    let new = scenario(&database("xr.spec.region"), &[("xr.yaml", &edited), ("o.yaml", &live)]);
    assert_has(
        &plan(&new, &["-o", "o.yaml"]).stdout,
        &[
            "7 XRs: 1 with changes; 6 unchanged",
            "XR us/shop: 0 to create, 1 to change",
            r#""us" -> "asia""#,
        ],
    );
}

#[test]
fn a_key_is_assumed_to_fail_where_it_exists() {
    let input =
        ours(&format!("resources: [{}]", crate::unknowns::when("db", "xr.spec.region == 'eu'")));
    let folder = scenario(&input, &[("xr.yaml", &regions())]);
    let ran = plan(&folder, &["--assume-failed=db", "--output=json"]);
    assert_eq!(told(&ran, |plan| plan["assumedFailed"].clone())[1], json!(["XR shop", ["db"]]));
    assert_eq!([ran.code, plan(&folder, &["--assume-failed=dbb"]).code], [0, 2]);
}

#[test]
fn a_comment_fits_however_many_plans_differ() {
    let xrs: String =
        (0..150).map(|n| xr(&format!("xr{n}"), &format!("{{region: r{n:0>600}}}"))).collect();
    let [old, new] =
        ["'small'", "xr.spec.region"].map(|it| scenario(&database(it), &[("xr.yaml", &xrs)]));
    let comment = edit(&old, &new, &["--output=markdown"]).stdout;
    assert!(comment.len() < 65_536);
    assert_has(
        &comment,
        &["150 with changes, in 150 ways", "more plans; --output text has them all"],
    );
}

#[test]
fn files_that_have_moved_can_be_named() {
    let old = scenario(&database("'small'"), &[]);
    let new = scenario(&database("'large'"), &[]);
    let moved = old.path().join("moved.yaml");
    fs::rename(old.path().join("composition.yaml"), &moved).unwrap();
    assert_has(&edit(&old, &new, &[]).stderr, &["name the old file with --from-composition"]);

    let named = ["--from-composition", moved.to_str().unwrap()];
    for ran in [edit(&old, &new, &named), plan(&new, &named)] {
        assert_has(&ran.stdout, &[r#""small" -> "large""#]);
    }
}

#[test]
fn an_example_that_changes_with_its_composition_is_said_to_hide_the_old_xr() {
    let old = scenario(&database("xr.spec.size"), &[("xr.yaml", &xr("shop", "{size: large}"))]);
    let tier = "xr.spec.?tier.orValue('small')";
    let new = scenario(&database(tier), &[("xr.yaml", &xr("shop", "{tier: large}"))]);
    let old_xr = old.path().join("xr.yaml").display().to_string();
    assert_has(
        &edit(&old, &new, &[]).stdout,
        &["no changes", &format!("give {old_xr} as the XR and as --from-xr")],
    );

    let from = old.path().to_str().unwrap();
    let advised = ["plan", &old_xr, "composition.yaml", "--from", from, "--from-xr", &old_xr];
    assert_has(&run_in(&new, &advised, b"").stdout, &[r#""large" -> "small""#]);
}

#[test]
fn an_observed_resource_must_name_its_xr() {
    let files = [("xr.yaml", &*regions()), ("o.yaml", &crate::plan::resources("db"))];
    let ran = plan(&scenario(&database("'small'"), &files), &["-o", "o.yaml"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.stderr, &["o.yaml:2:1: this resource names none of the XRs"]);
}

#[test]
fn examples_of_one_name_are_paired_by_their_files() {
    let xr = |region| {
        format!(
            "{{apiVersion: x/v1, kind: XR, metadata: {{name: shop}}, spec: {{region: {region}}}}}"
        )
    };
    let body =
        ours("resources: [{name: db, resource: {apiVersion: x/v1, kind: K, spec: '${xr.spec}'}}]");
    let (old, new) = (scenario(&body, &[]), scenario(&body, &[]));
    for (folder, regions) in [(&old, &["us"][..]), (&new, &["eu", "us"])] {
        std::fs::create_dir(folder.path().join("xrs")).unwrap();
        for region in regions {
            std::fs::write(folder.path().join(format!("xrs/{region}.yaml")), xr(region)).unwrap();
        }
    }
    let from = old.path().to_str().unwrap();
    let ran = crate::run_in(
        &new,
        &["plan", "xrs", "composition.yaml", "--from", from, "--output=json"],
        b"",
    );
    let told = told(&ran, |plan| json!([plan["xrAction"], plan["summary"]["change"]]));
    assert_eq!(told, json!([["XR shop", ["create", 0]], ["XR shop (xrs/us.yaml)", [null, 0]]]));
}

#[test]
fn an_xr_that_the_composition_no_longer_fits_is_no_deletion() {
    let other = "---\n{apiVersion: x/v1, kind: Other, metadata: {name: cart}}";
    let xrs = format!("{{apiVersion: x/v1, kind: XR, metadata: {{name: shop}}}}\n{other}");
    let [old, new] = [(); 2].map(|()| scenario(&ours(""), &[("xr.yaml", &xrs)]));
    let file = new.path().join("composition.yaml");
    std::fs::write(
        &file,
        std::fs::read_to_string(&file).unwrap().replace("kind: XR", "kind: Other"),
    )
    .unwrap();
    let ran = edit(&old, &new, &[]);
    assert_eq!((ran.code, ran.stdout.contains("a deleted XR")), (1, false));
    assert_has(
        &ran.stderr,
        &["XR shop: the new files still have this XR", "Left out 1 XR of another"],
    );
}

#[test]
fn an_xrd_that_has_moved_with_its_composition_must_be_named() {
    let xrd = |size| {
        format!(
        "{{apiVersion: apiextensions.crossplane.io/v1, kind: CompositeResourceDefinition, spec: {{group: x, names: {{kind: XR}},
          versions: [{{name: v1, schema: {{openAPIV3Schema: {{properties: {{spec: {{properties: {{{size}: {{type: string}}}}}}}}}}}}}}]}}}}"
    )
    };
    let body = ours(
        "resources: [{name: db, resource: {apiVersion: x/v1, kind: K, spec: {size: '${xr.spec.?size}'}}}]",
    );
    let xr =
        ("xr.yaml", "{apiVersion: x/v1, kind: XR, metadata: {name: shop}, spec: {size: large}}");
    let old = scenario(&body, &[xr, ("was.yaml", &xrd("size"))]);
    let new = scenario(&body, &[xr, ("is.yaml", &xrd("tier"))]);
    let [composition, was] =
        ["composition.yaml", "was.yaml"].map(|it| old.path().join(it).display().to_string());
    let flags = ["--xrd=is.yaml", "--from-composition", &composition];
    assert_has(
        &edit(&old, &new, &flags).stdout,
        &["incomplete", "Name the old XRD with --from-xrd"],
    );
    let named = edit(&old, &new, &[&flags[..], &["--from-xrd", &was]].concat()).stdout;
    assert!(named.starts_with("XR shop: 0 to create, 1 to change"), "{named}");
}

#[test]
fn an_xr_that_looks_up_what_the_plan_of_another_changes_is_incomplete() {
    let flags = |value: &str| {
        format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: flags}}, data: {{a: '{value}'}}}}"
        )
    };
    let xrs = xr("hub", "{}") + &xr("spoke", "{}");
    let [old, new] = ["1", "2"].map(|value| {
        let input = format!(
            "lookups: [{{name: flags, apiVersion: v1, kind: ConfigMap, matchName: flags}}],
             resources: [{{name: flags, condition: \"xr.metadata.name == 'hub'\", resource: {}}}]",
            flags(value)
        );
        scenario(&ours(&input), &[("xr.yaml", &xrs), ("given.yaml", &flags("1"))])
    });
    let unknowns = |old| {
        told(&edit(old, &new, &["-e=given.yaml", "--output=json"]), |plan| plan["unknowns"].clone())
    };
    let doubt = "It may look up the ConfigMap flags, which the plan of XR hub changes.";
    assert_eq!(unknowns(&old), json!([["XR hub", []], ["XR spoke", [doubt]]]));
    assert_eq!(unknowns(&new), json!([["XR hub", []], ["XR spoke", []]]));
}

#[test]
fn a_file_that_does_not_parse_hides_no_other_xr_and_deletes_none() {
    let [old, new] =
        [("'small'", xr("b", "{}")), ("'large'", "a: [".to_owned())].map(|(tier, second)| {
            let folder = scenario(&database(tier), &[]);
            fs::create_dir(folder.path().join("xrs")).unwrap();
            fs::write(folder.path().join("xrs/a.yaml"), xr("a", "{}")).unwrap();
            fs::write(folder.path().join("xrs/b.yaml"), second).unwrap();
            folder
        });
    let from = old.path().to_str().unwrap();
    let ran = run_in(&new, &["plan", "xrs", "composition.yaml", "--from", from], b"");
    assert_has(&ran.stdout, &["2 XRs: 1 failed; 1 with changes"]);
    assert_has(&ran.stderr, &["b.yaml:1:", "may be in a file that can't be read"]);
    assert_eq!(ran.code, 1);
}

#[test]
fn piped_xrs_serve_both_sides_of_a_change() {
    let [old, new] = ["'small'", "'large'"].map(|tier| scenario(&database(tier), &[]));
    let former = old.path().join("composition.yaml");
    let arguments =
        ["plan", "-", "composition.yaml", "--from-composition", former.to_str().unwrap()];
    assert_has(&run_in(&new, &arguments, regions().as_bytes()).stdout, &["5 XRs: 5 with changes"]);
}

#[test]
fn json_controls_no_terminal() {
    let folder =
        scenario(&database("xr.spec.tier"), &[("xr.yaml", &xr("a", r#"{tier: "\x9b\u202e"}"#))]);
    assert_has(&plan(&folder, &["--output=json"]).stdout, &[r"\u009b\u202e"]);
}
