//! Secrets stay out of a plan, and what users write stays text.

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::{
    assert_has,
    changes::{change, entry},
    plan::{ours, plan, scenario},
};

const FORMS: [&str; 5] = ["text", "markdown", "json", "yaml", "mermaid"];
const SECRET: &str = "hunter2-hunter2";

/// Fails unless `--show-secrets` shows the secret in a change to `new`, and no form does without it.
#[track_caller]
fn assert_masked(old: &str, new: &str, files: &[(&str, &str)], flags: &[&str]) {
    let shows = |more: &[&str]| {
        let ran = change(old, new, files, &[flags, more].concat());
        assert_eq!(ran.code, 0, "{ran:?}");
        let all = ran.stdout + &ran.stderr;
        all.contains(SECRET) || all.contains(&STANDARD.encode(SECRET))
    };
    assert!(shows(&["--show-secrets"]));
    for form in FORMS {
        assert!(!shows(&["--output", form]), "{form} shows the secret");
    }
}

fn secret(value: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Secret, metadata: {{name: creds}}, stringData: {{password: {value}}}}}"
    )
}

fn composing(resource: &str) -> String {
    format!("resources: [{{name: a, resource: {resource}}}]")
}

#[test]
fn a_composed_secret_is_masked_before_and_after() {
    let [old, new] = ["other", SECRET].map(|value| composing(&secret(value)));
    assert_masked(&old, &new, &[], &[]);
    assert_masked(&new, &old, &[], &[]);
    assert_has(
        &change(&old, &new, &[], &[]).stdout,
        &["data.password: (sensitive) -> (sensitive)"],
    );
}

#[test]
fn nothing_in_a_plan_tells_one_pin_from_another() {
    let paced = |pin: &str| {
        let pacing = "pacing: {stages: [{count: 1, approval: true}]}";
        format!(
            "statusField: rollout, groups: [{{name: pin, replicas: 2, {pacing},
               template: {{apiVersion: v1, kind: Secret, stringData: {{pin: '{pin}'}}}}}}]"
        )
    };
    for form in FORMS {
        let [one, other] = [("11111", "48213"), ("22222", "90377")]
            .map(|(old, new)| change(&paced(old), &paced(new), &[], &["--output", form]));
        assert_eq!((one.code, one.stdout), (0, other.stdout), "{form}");
    }
}

#[test]
fn a_secret_inside_a_wrapped_object_is_masked() {
    let object = format!(
        "{{apiVersion: x/v1, kind: Object, spec: {{forProvider: {{manifest: {}}}}}}}",
        secret(SECRET)
    );
    assert_masked("", &composing(&object), &[], &[]);
}

#[test]
fn a_looked_up_secret_is_masked_in_the_field_that_it_flows_to() {
    let input = format!(
        "lookups: [{{name: creds, apiVersion: v1, kind: Secret, matchName: creds}}], resources: [{}]",
        entry("a", "'db://app:${string(base64.decode(lookups.creds.data.password))}@host'")
    );
    assert_masked("", &input, &[("e.yaml", &secret(SECRET))], &["-e", "e.yaml"]);
}

fn reading_details() -> String {
    let reader = entry("app", "'${string(observed.resources.db.connection_details.password)}'");
    format!("resources: [{}, {reader}]", entry("db", "{writeConnectionSecretToRef: {name: creds}}"))
}

#[test]
fn a_connection_detail_is_masked_in_the_field_that_it_flows_to() {
    assert_masked("", &reading_details(), &[("e.yaml", &secret(SECRET))], &["-e", "e.yaml"]);
}

#[test]
fn a_connection_detail_that_is_not_given_is_masked_alike() {
    assert_has(&change("", &reading_details(), &[], &[]).stdout, &["+ spec: (sensitive)"]);
}

#[test]
fn a_plans_own_output_shows_no_change_to_what_it_masked() {
    let steps = ours(&composing(&secret(SECRET)));
    let live = plan(&scenario(&steps, &[]), &["--output=yaml"]).stdout;
    let ran = plan(&scenario(&steps, &[("o.yaml", &live)]), &["-o", "o.yaml"]);
    assert_eq!(ran.stdout, "XR shop: no changes\n");
}

#[test]
fn a_secrets_value_that_is_also_the_xrs_name_leaves_the_name_readable() {
    assert_has(
        &change("", &composing(&secret("shop")), &[], &[]).stdout,
        &["XR shop:", "password: (sensitive)"],
    );
}

fn hostile(form: &str) -> String {
    let text = r#""x\n```\n# @all <img> \e[2J\u202e\"] --> y""#;
    // Only another function can have made such a key.
    let live = format!(
        "{{apiVersion: x/v1, kind: K, spec: {text},
          metadata: {{name: a, annotations: {{crossplane.io/composition-resource-name: {text}}}}}}}"
    );
    let ran =
        plan(&scenario(&ours(""), &[("live.yaml", &live)]), &["-o", "live.yaml", "--output", form]);
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let text = hostile("text");
    assert_has(&text, &[r"\u{1b}[2J\u{202e}"]);
    assert!(!text.contains(['\u{1b}', '\u{202e}']), "{text}");
}

#[test]
fn markdown_keeps_users_text_inside_a_longer_fence() {
    let text = hostile("markdown");
    let outside: String = text.split("````").step_by(2).collect();
    assert!(
        text.contains("@all") && !outside.contains(['@', '\u{1b}']) && !outside.contains("<img"),
        "{text}"
    );
}

#[test]
fn mermaid_keeps_users_text_inside_its_node() {
    let text = hostile("mermaid");
    assert_eq!((text.lines().count(), text.matches('"').count()), (2, 2), "{text}");
}

#[test]
fn markdown_fits_in_a_comment() {
    let input = format!(
        "groups: [{{name: g, replicas: 200, template: {{apiVersion: x/v1, kind: K, spec: '${{key}}{}'}}}}]",
        "x".repeat(500)
    );
    let text = change("", &input, &[], &["--output=markdown"]).stdout;
    assert!(text.len() < 65_536 && text.contains("more lines; --output text"), "{}", text.len());
}

#[test]
fn a_mistake_in_a_file_of_secrets_does_not_show_its_line() {
    let broken = secret(SECRET).replace("stringData", "data");
    let ran =
        plan(&scenario(&ours(""), &[("c.yaml", &broken)]), &["--function-credentials=c.yaml"]);
    assert_eq!(
        ran.stderr,
        "error: c.yaml:1:1: data[\"password\"] is not base64; put plain text in stringData\n"
    );
}

#[test]
fn a_secrets_line_is_not_shown_whatever_else_its_file_has() {
    let file = format!("{}\n---\nkind: Secret\nstringData:\n  a: {SECRET}: x\n", ours(""));
    let ran = plan(&scenario(&ours(""), &[("c.yaml", &file)]), &["--function-credentials=c.yaml"]);
    assert!(ran.stderr.starts_with("error: c.yaml:5:") && !ran.stderr.contains(SECRET), "{ran:?}");
}

#[test]
fn a_secret_that_is_never_sent_is_masked_where_else_it_stands() {
    let db = entry("db", &format!("{{password: {SECRET}}}"));
    let new = format!(
        "resources: [{db}, {{name: s, resource: {}}}], rules: [{{sequence: [db, s]}}]",
        secret(SECRET)
    );
    assert_masked("", &new, &[], &["--assume-failed=db"]);
}

#[test]
fn a_secret_is_found_wherever_it_is_given() {
    let object = format!(
        "{{apiVersion: x/v1, kind: Object, metadata: {{name: o}}, status: {{manifest: {}}}}}",
        secret(SECRET)
    );
    let reading = |source: &str| {
        let reader = entry("a", &format!("'${{{source}.status.manifest.stringData.password}}'"));
        format!(
            "lookups: [{{name: o, apiVersion: x/v1, kind: Object, matchName: o}}], resources: [{reader}]"
        )
    };
    assert_masked("", &reading("lookups.o"), &[("e.yaml", &object)], &["-e", "e.yaml"]);
    assert_masked("", &reading("context.o"), &[], &[&format!("--context-values=o={object}")]);
}

#[test]
fn the_revision_of_a_body_with_a_secret_is_masked() {
    let input = format!(
        "lookups: [{{name: s, apiVersion: v1, kind: Secret, matchName: creds}}], resources: [{}],
         groups: [{{name: g, members: [a], pacing: {{}}}}]",
        entry("a", "'${lookups.s.data.password}'")
    );
    let folder = scenario(&ours(&input), &[("e.yaml", &secret(SECRET))]);
    let shown =
        |more: &[&str]| plan(&folder, &[&["-e=e.yaml", "--output=yaml"], more].concat()).stdout;
    let clear = shown(&["--show-secrets"]);
    let revision = clear.lines().find_map(|line| line.split_once("/revision: ")).unwrap().1;
    assert!(!shown(&[]).contains(revision.trim_matches('"')));
}
