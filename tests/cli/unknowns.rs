//! A plan either shows a change, or says that it can't tell.

use crate::{
    Ran, assert_has,
    changes::{change, entry},
    plan::{ours, plan, scenario},
    run_in,
};

pub const STRICT: &str = "--fail-on=incomplete";
const DB: &str = "observed.resources.db.resource.status";

pub fn xr(spec: &str) -> String {
    format!("{{apiVersion: x/v1, kind: XR, metadata: {{name: shop}}, spec: {spec}}}")
}

pub fn xrd(fields: &str) -> String {
    format!(
        "spec: {{group: x, names: {{kind: XR}}, claimNames: {{kind: Claim}}, versions: [{{name: v1,
         schema: {{openAPIV3Schema: {{properties: {{spec: {{properties: {fields}}}}}}}}}}}]}}"
    )
}

pub fn beside_db(rest: &str) -> String {
    format!("resources: [{}, {rest}]", entry("db", "1"))
}

pub fn when(key: &str, condition: &str) -> String {
    format!("{{name: {key}, condition: \"{condition}\", resource: {{apiVersion: x/v1, kind: K}}}}")
}

fn each(collection: &str) -> String {
    format!(
        "groups: [{{name: g, forEach: '${{{collection}}}', template: {{apiVersion: x/v1, kind: K, spec: '${{item}}'}}}}]"
    )
}

/// Plans one input from one set of files to another.
fn edit(input: &str, old: &[(&str, &str)], new: &[(&str, &str)]) -> Ran {
    let [old, new] = [old, new].map(|files| scenario(&ours(input), files));
    run_in(&new, &["plan", ".", "--from", old.path().to_str().unwrap(), STRICT], b"")
}

fn edit_xr(input: &str, old: &str, new: &str) -> Ran {
    edit(input, &[("xr.yaml", &xr(old))], &[("xr.yaml", &xr(new))])
}

/// An object as it comes from a cluster.
pub fn live(kind: &str, name: &str, metadata: &str, rest: &str) -> String {
    format!(
        "---\n{{apiVersion: x/v1, kind: {kind}, {rest},
          metadata: {{name: {name}, resourceVersion: '1', {metadata}}}}}\n"
    )
}

pub fn composed(key: &str, metadata: &str, rest: &str) -> String {
    let annotations = format!("annotations: {{crossplane.io/composition-resource-name: {key}}}");
    live("K", key, &format!("{annotations}, {metadata}"), rest)
}

pub fn from_live(input: &str, objects: &[String]) -> Ran {
    plan(&scenario(&ours(input), &[("o.yaml", &objects.concat())]), &["-o", "o.yaml", STRICT])
}

#[test]
fn a_placeholder_follows_all_that_its_expression_reads() {
    for value in [
        format!("{DB}.id + xr.spec.v"),
        format!("{DB}[xr.spec.v]"),
        format!("{DB}.?id.orValue('') + xr.spec.v"),
        "vars.url".to_owned(),
    ] {
        let input = beside_db(&entry("app", &format!("\"${{{value}}}\"")))
            + &format!(", variables: {{url: '${{{DB}.id}}/${{xr.spec.v}}'}}");
        assert_has(&edit_xr(&input, "{v: a}", "{v: b}").stdout, &["1 to change", "~ app"]);
        assert_has(&edit_xr(&input, "{v: a}", "{v: a, w: b}").stdout, &["no changes\n"]);
    }
}

#[test]
fn a_placeholder_follows_a_groups_members_but_not_their_specs() {
    let input = format!(
        "resources: [{}], groups: [{{name: g, replicas: '${{xr.spec.size}}',
         template: {{apiVersion: x/v1, kind: K, spec: '${{xr.spec.v}}'}}}}]",
        entry("app", "'${groups.g.map(it, it.status.id)}'")
    );
    let changes_app = |new| edit_xr(&input, "{size: 1, v: a}", new).stdout.contains("~ app");
    assert_eq!(["{size: 2, v: a}", "{size: 1, v: b}"].map(changes_app), [true, false]);
}

#[test]
fn what_waits_for_an_optional_status_field_is_seen_to_be_removed() {
    for condition in [format!("has({DB}.id)"), format!("{DB}.?id.hasValue()")] {
        let ran = change(&beside_db(&when("user", &condition)), &beside_db(""), &[], &[]);
        assert_has(&ran.stdout, &["1 to remove", "- user"]);
    }
}

#[test]
fn a_field_that_a_real_status_lacks_is_absent() {
    let ready = "spec: 1, status: {conditions: [{type: Ready, status: 'True'}]}";
    let ran = from_live(
        &beside_db(&when("user", &format!("has({DB}.id)"))),
        &[composed("db", "managedFields: []", ready)],
    );
    assert_eq!(ran.stdout, "XR shop: no changes\n");
}

#[test]
fn a_loop_over_a_status_has_one_member_for_all() {
    let old = format!("{}, {}", beside_db(""), each(&format!("{DB}.zones")));
    let ran = change(&old, &beside_db(""), &[], &[]);
    assert_has(&ran.stdout, &["1 to remove", "- g-known-after-apply "]);
}

#[test]
fn a_condition_or_a_count_that_is_made_up_and_may_differ_is_unknown() {
    let counted = format!(
        "{}, groups: [{{name: g, replicas: '${{{DB}.n[xr.spec.v]}}', template: {{apiVersion: x/v1, kind: K}}}}]",
        beside_db("")
    );
    for input in [beside_db(&when("app", &format!("{DB}.state == xr.spec.v"))), counted] {
        let code = |new| edit_xr(&input, "{v: a}", new).code;
        assert_eq!(["{v: b}", "{v: a, w: b}"].map(code), [3, 0], "{input}");
    }
}

#[test]
fn a_placeholder_follows_the_text_of_a_variable() {
    let input = |scheme| {
        beside_db(&entry("app", "'${vars.url}'"))
            + &format!(", variables: {{url: '{scheme}://${{{DB}.host}}'}}")
    };
    assert_has(&change(&input("http"), &input("https"), &[], &[]).stdout, &["~ app"]);
}

#[test]
fn a_guess_is_unknown_only_where_it_keeps_what_exists() {
    let (gated, plain) = (|key| when(key, &format!("{DB}.ha")), |key| when(key, "true"));
    let code = |old: &[String], new: &[String]| {
        change(&beside_db(&old.join(", ")), &beside_db(&new.join(", ")), &[], &[STRICT]).code
    };
    assert_eq!(code(&[gated("a"), plain("b")], &[gated("a"), gated("b")]), 3);
    assert_eq!(code(&[gated("a")], &[gated("b"), gated("a")]), 0);
    assert_eq!(code(&[gated("a")], &[plain("a")]), 0);
}

#[test]
fn a_condition_on_a_status_follows_the_field_of_the_spec_that_it_mirrors() {
    let db = entry("db", "{forProvider: {size: '${xr.spec.size}', tag: '${xr.spec.tag}'}}");
    let input =
        format!("resources: [{db}, {}]", when("app", &format!("{DB}.atProvider.size == 's'")));
    let code = |new| edit_xr(&input, "{size: s, tag: a}", new).code;
    assert_eq!(["{size: l, tag: a}", "{size: s, tag: b}"].map(code), [3, 0]);
}

#[test]
fn another_key_for_a_loop_over_a_status_is_unknown() {
    let input = |field| {
        let group = each(&format!("{DB}.zones"));
        let keyed = group.replace("template", &format!("key: 'g-${{item.{field}}}', template"));
        format!("{}, {keyed}", beside_db(""))
    };
    let ran = change(&input("name"), &input("id"), &[], &[]);
    assert_has(&ran.stdout, &["The change may remove members of g,"]);
}

#[test]
fn a_loop_over_what_is_observed_settles() {
    for list in [
        format!("\"db\" in observed.resources ? {DB}.zones : []"),
        "observed.resources.map(key, observed.resources[key].resource.status.id)".to_owned(),
    ] {
        let input = format!("{}, {}", beside_db(""), each(&list));
        assert_has(&edit_xr(&input, "{}", "{}").stdout, &["XR shop: no changes\n"]);
    }
}

#[test]
fn real_members_of_a_loop_over_a_status_that_is_yet_to_come_are_unknown() {
    let input = format!("{}, {}", beside_db(""), each(&format!("{DB}.zones")));
    let ran = from_live(
        &input,
        &[composed("g-a", "labels: {rollout.fn.crossplane.io/group: g}", "spec: a")],
    );
    assert_eq!(ran.code, 3);
    assert_has(
        &ran.stdout,
        &["groups[0].forEach: it reads a status that only a provider can give."],
    );
}

#[test]
fn what_is_left_out_while_an_update_is_not_seen_is_deleted() {
    let is_seen = format!(
        "{DB}.conditions[0].observedGeneration == observed.resources.db.resource.metadata.generation"
    );
    let input =
        format!("resources: [{}, {}]", entry("db", "'${xr.spec.v}'"), when("app", &is_seen));
    assert_has(&edit_xr(&input, "{v: a}", "{v: b}").stdout, &["! app is deleted and then created"]);
}

#[test]
fn what_is_left_out_while_a_new_resource_is_not_ready_is_deleted() {
    let all_ready = "groups.g.all(it, has(it.status))";
    let input = format!("resources: [{}], {}", when("cluster", all_ready), each("xr.spec.zones"));
    let ran = edit_xr(&input, "{zones: [a]}", "{zones: [a, b]}");
    assert_has(&ran.stdout, &["! cluster is deleted and then created again", "- cluster"]);
}

const LOOKUP: &str = "lookups: [{name: env, apiVersion: x/v1, kind: Env, matchLabels: {a: b}}]";
const ENV: &str = "{apiVersion: x/v1, kind: Env, metadata: {name: eu, labels: {a: b}}}";

fn for_each_env() -> String {
    format!("{LOOKUP}, {}", each("lookups.env.map(it, it.metadata.name)"))
}

#[test]
fn a_look_up_is_unknown_until_objects_are_given() {
    for (given, code) in [(&*xr("{}"), 3), ("", 0), (&ENV.replace("a: b", "a: c"), 0)] {
        let folder = scenario(&ours(&for_each_env()), &[("e.yaml", given)]);
        let ran = plan(&folder, &[STRICT, "-e=e.yaml"]);
        assert_eq!(ran.code, code, "{given}");
        assert_has(&ran.stdout, &["Step ours requires Env (x/v1) labelled a=b"]);
    }
}

#[test]
fn dropping_what_the_old_files_never_create_is_unknown() {
    let old = beside_db("") + ", rules: [{sequence: [elsewhere, db]}]";
    let ran = change(&old, "", &[], &[STRICT]);
    assert_eq!(ran.code, 3);
    assert_has(&ran.stdout, &["The old files never get to create db."]);
}

#[test]
fn from_finds_a_file_that_the_change_deletes_from_a_folder() {
    let [old, new] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    for (root, files) in [(&old, &[("required-resources.yaml", ENV)][..]), (&new, &[])] {
        std::fs::rename(scenario(&ours(&for_each_env()), files), root.path().join("app")).unwrap();
    }
    let ran = run_in(&new, &["plan", "app", "--from", old.path().to_str().unwrap()], b"");
    assert_has(&ran.stdout, &["- g-eu"]);
}

#[test]
fn from_finds_a_file_by_its_path_in_the_folder_or_says_that_it_does_not() {
    let old = scenario(&ours(&for_each_env()), &[("env.yaml", ENV)]);
    let new = scenario(&ours(&for_each_env()), &[("env.yaml", ""), ("more.yaml", "")]);
    let path = |name| new.path().join(name).to_str().unwrap().to_owned();
    let (env, more, from) = (path("env.yaml"), path("more.yaml"), old.path().to_str().unwrap());
    let ran = run_in("/", &["plan", &path(""), "-e", &env, "-e", &more, "--from", from], b"");
    assert_has(&ran.stdout, &["- g-eu", &format!("no counterpart of {more}")]);
}

#[test]
fn a_field_that_the_xrd_drops_is_gone_from_the_xr() {
    let xr = xr("{zones: [a]}");
    let ran = edit(
        &each("xr.spec.?zones.orValue([])"),
        &[("xr.yaml", &xr), ("xrd.yaml", &xrd("{zones: {type: array}}"))],
        &[("xr.yaml", &xr), ("xrd.yaml", &xrd("{regions: {type: array}}"))],
    );
    assert_has(&ran.stdout, &["- g-a", "the XRD lacks spec.zones"]);
}

#[test]
fn a_stored_default_outlives_a_change_of_the_xrd() {
    let [old, new] = ["a", "b"].map(|zone| xrd(&format!("{{zones: {{default: [{zone}]}}}}")));
    let ran = edit(&each("xr.spec.zones"), &[("xrd.yaml", &old)], &[("xrd.yaml", &new)]);
    assert_eq!(ran.stdout, "XR shop: no changes\n");
}

#[test]
fn an_xr_that_picks_another_composition_is_unknown() {
    let ran = edit_xr(&beside_db(""), "{}", "{crossplane: {compositionRef: {name: small}}}");
    assert_eq!(ran.code, 3);
    assert_has(&ran.stdout, &["compositionRef or compositionSelector does not pick"]);
}

#[test]
fn what_needs_a_resource_that_fails_on_creation_is_never_created() {
    let reader = beside_db(&entry("app", &format!("'${{{DB}.id}}'")));
    let successor = format!(
        "resources: [{{name: db, resource: {{apiVersion: v1, kind: ConfigMap}}}}, {}],
         rules: [{{sequence: [db, app]}}]",
        entry("app", "1")
    );
    for input in [reader, successor] {
        let ran = plan(&scenario(&ours(&input), &[]), &["--assume-failed=db"]);
        assert_has(&ran.stdout, &["FAILS, as assumed", "Never created\n  ! app"]);
    }
}

#[test]
fn a_resource_that_fails_on_an_update_keeps_its_status() {
    let input = |size| {
        format!("resources: [{}, {}]", entry("db", size), entry("app", &format!("'${{{DB}.id}}'")))
    };
    assert_eq!(change(&input("1"), &input("2"), &[], &["--assume-failed=db", STRICT]).code, 0);
}

#[test]
fn a_change_to_the_xrs_connection_details_is_noted_without_their_values() {
    let input = |host| format!("composite: {{connectionDetails: {{host: {host}, port: '1'}}}}");
    let xr = xr("{writeConnectionSecretToRef: {name: c, namespace: team}}");
    let [old, new] = ["here", "there"].map(|it| scenario(&ours(&input(it)), &[("xr.yaml", &xr)]));
    let ran = plan(&new, &["--from", old.path().to_str().unwrap()]);
    assert_has(&ran.stdout, &["The XR's connection details change in host.\n"]);
}

#[test]
fn what_exists_by_the_status_of_a_resource_that_changes_is_in_doubt() {
    let db = "spec: {forProvider: {size: 3}}, status: {atProvider: {size: 3, nodes: [a]}}";
    let objects = [composed("db", "", db), composed("g-a", "", "spec: a")];
    let plan = |size: u8, collection: &str| {
        let db = entry("db", &format!("{{forProvider: {{size: {size}}}}}"));
        from_live(&format!("resources: [{db}], {}", each(collection)), &objects)
    };
    let nodes = format!("{DB}.atProvider.nodes");
    assert_has(
        &plan(1, &nodes).stdout,
        &["may remove members of g, depending on what the provider of db"],
    );
    let mirrored = format!("[{DB}.atProvider.size].map(it, \"a\")");
    assert_eq!([plan(1, &nodes), plan(3, &nodes), plan(1, &mirrored)].map(|it| it.code), [3, 0, 0]);
}

#[test]
fn the_name_of_the_next_revision_is_unknown() {
    let name = "'${xr.spec.?crossplane.compositionRevisionRef.name.orValue(1)}'";
    let ran = from_live(&beside_db(&entry("app", name)), &[composed("db", "", "spec: 1")]);
    assert_has(&ran.stdout, &["reads the XR's compositionRevisionRef"]);
    assert_eq!(ran.code, 3);
}

#[test]
fn a_live_password_is_masked_although_nothing_gives_it_any_more() {
    let spec = "spec: {password: correct-horse, env: [{name: API_TOKEN, value: battery-staple}], user: admin}";
    let shown = from_live(
        &format!("resources: [{}]", entry("db", "{size: 1}")),
        &[composed("db", "", spec)],
    )
    .stdout;
    assert_has(&shown, &["admin", "(sensitive)"]);
    assert!(!shown.contains("horse") && !shown.contains("staple"), "{shown}");
}
