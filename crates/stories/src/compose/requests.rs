//! RolloutKinds through provider-http. Its jq programs are tested end to end.

use rollout_testkit::{assert_has, yaml};
use rollout_wire::proto::Ready;
use serde_json::{Value as Json, json};

use super::rollout_kinds::{REQUEST, STORE, change, input, live_world};
use crate::harness::{Case, World, join};

const NAME: &str = "projects/acme/locations/us-central1/rolloutKinds/mine";
const EVERY_FIELD: &str = "rolloutKindId: mine, labels: {Team: A B}, annotations: {note: ''},
    rolloutOrchestrationStrategy: Google.Cloud.Simple.AllAtOnce, unitFilter: 'true',
    updateUnitKindStrategy: UPDATE_UNIT_KIND_STRATEGY_NEVER, errorBudget: {allowedCount: 0, allowedPercentage: 5},
    unitUpdatePacing: {maxConcurrentOperationsCount: 3, maxConcurrentOperationsPercent: {value: 12.5}}";

fn case(fields: &str) -> Case {
    Case::native(&input(&format!("{REQUEST}, {fields}")))
}

fn composed(case: &Case) -> Json {
    let outcome = case.run();
    outcome.body(&outcome.keys())
}

fn payload(request: &Json) -> Json {
    request["spec"]["forProvider"]["payload"]["body"].as_str().unwrap().parse().unwrap()
}

/// The provider has got this answer. Returns how the next response marks the Request.
fn answer(world: &mut World, method: &str, code: u16, body: &Json) -> Ready {
    let key = world.keys();
    world.edit(&key, &["status", "requestDetails", "method"], &method.into());
    world.edit(
        &key,
        &["status", "response"],
        &json!({"statusCode": code, "body": body.to_string()}),
    );
    world.reconcile().desired.get(&key).unwrap().ready()
}

#[test]
fn all_data_is_in_the_payload_and_the_rest_is_constant() {
    let mut request = composed(&case(EVERY_FIELD));
    let expected = json!({
        "name": NAME, "unitKind": STORE, "annotations": {"note": ""}, "unitFilter": "true",
        "labels": {"team": "a-b", "crossplane-composite": "shop", "crossplane-resource": case(EVERY_FIELD).keys()},
        "rolloutOrchestrationStrategy": "Google.Cloud.Simple.AllAtOnce",
        "updateUnitKindStrategy": "UPDATE_UNIT_KIND_STRATEGY_NEVER",
        "errorBudget": {"allowedCount": 0, "allowedPercentage": 5},
        "unitUpdatePacing": {"maxConcurrentOperationsCount": 3, "maxConcurrentOperationsPercent": {"value": "12.5"}},
    });
    assert_eq!(payload(&request), expected);
    assert_eq!(
        request["spec"]["forProvider"]["payload"].take()["baseUrl"],
        "http://127.0.0.1:1/v1"
    );

    let mut other = composed(&Case::native(&input("target: {kind: Request}")));
    let base_url = other["spec"]["forProvider"]["payload"].take()["baseUrl"].take();
    assert_eq!(base_url, "https://saasservicemgmt.googleapis.com/v1");
    assert_eq!(request["spec"], other["spec"]);
}

#[test]
fn the_payload_has_only_what_the_entry_sets_though_that_be_nothing() {
    let fields = |entry| {
        payload(&composed(&case(entry))).as_object().unwrap().keys().cloned().collect::<Vec<_>>()
    };
    assert_eq!(fields(""), ["labels", "name", "unitKind"]);
    assert_eq!(
        fields("annotations: {}, unitFilter: '', unitUpdatePacing: {}"),
        ["annotations", "labels", "name", "unitFilter", "unitKind", "unitUpdatePacing"]
    );
}

#[test]
fn it_follows_the_xrs_scope() {
    let lifecycle = |metadata: &str| {
        let mut body = composed(
            &case("deletionPolicy: Orphan, providerConfigRef: {name: gcp}")
                .xr("metadata", metadata),
        );
        body["spec"].as_object_mut().unwrap().remove("forProvider");
        json!([body["apiVersion"], body["spec"]])
    };
    let cluster =
        "[http.crossplane.io/v1alpha2, {deletionPolicy: Orphan, providerConfigRef: {name: gcp}}]";
    assert_eq!(lifecycle("name: a"), yaml(cluster));
    let namespaced = "[http.m.crossplane.io/v1alpha2, {managementPolicies: [Observe, Create, Update, LateInitialize],
                       providerConfigRef: {kind: ClusterProviderConfig, name: gcp}}]";
    assert_eq!(lifecycle("{name: a, namespace: team}"), yaml(namespaced));

    let wrong =
        Case::native(&input("target: {apiVersion: http.crossplane.io/v1alpha2, kind: Request}"));
    assert_has(
        &wrong.xr("metadata", "{name: a, namespace: team}").fatal(),
        &["target.apiVersion", "http.m."],
    );
}

#[test]
fn an_endpoint_is_a_plain_url() {
    for endpoint in [
        "${xr.spec.url}",
        "https://${xr.spec.host}",
        "example.com",
        "ftp://example.com",
        "https://a@b",
        "https://a/?b",
        "",
    ] {
        let case =
            Case::native(&input(&format!("target: {{kind: Request, endpoint: '{endpoint}'}}")));
        assert_has(&case.fatal(), &["rolloutKinds[0].target.endpoint"]);
    }
    let case = Case::native(&input("target: {kind: Request, endpoint: 'https://proxy:8443/gcp/'}"));
    assert_eq!(
        composed(&case)["spec"]["forProvider"]["payload"]["baseUrl"],
        "https://proxy:8443/gcp/v1"
    );
}

fn with_note(key: &str, note: &str) -> Case {
    let notes = json!({"notes": {key: note}});
    case("annotations: '${xr.spec.notes}'")
        .set(&["observed", "composite", "resource", "spec"], notes)
}

#[test]
fn text_stays_text() {
    for note in [
        r#"" + env.HOME + "\(.)"#,
        "{{ .Values.image }}",
        "{ {token:ns:key}}",
        "{\"a\": null}",
        "a\n  b",
    ] {
        assert_eq!(payload(&composed(&with_note("note", note)))["annotations"]["note"], note);
    }
}

#[test]
fn text_that_could_spell_a_secrets_placeholder_is_refused_and_not_shown() {
    for (key, note) in [
        ("note", "{{token:ns:key}}"),
        ("note", "see {{{  token:ns:key }}}"),
        ("note", "{{token\n:ns:key}}"),
        ("{{token", "ns:key"),
        ("note", "{{token:ns:key"),
    ] {
        let fatal = with_note(key, note).fatal();
        assert_has(&fatal, &["annotations", "Secret"]);
        assert!(!fatal.contains("token"), "{fatal}");
    }
    assert_has(
        &case(r#"unitFilter: "unit.name == '{{a:b:c}}'""#).fatal(),
        &["unitFilter", "Secret"],
    );
}

#[test]
fn such_text_from_live_state_holds_the_request_as_it_is() {
    let mut world = live_world(REQUEST);
    let spec = world.get(&world.keys())["spec"].take();
    world.cluster.context = Some((&json!({"note": "{{a:b:c}}"})).into());
    change(&mut world, "annotations", json!({"note": "${context.note}"}));
    world.reconcile();
    assert_eq!(world.get(&world.keys())["spec"], spec);
    assert_has(&world.condition("Sequenced"), &["can't be computed", "Secret"]);
}

#[test]
fn it_is_ready_only_after_a_read_of_matching_fields() {
    let mut world = live_world(&format!("{REQUEST}, {EVERY_FIELD}"));
    let wanted = payload(&world.get(&world.keys()));
    for (method, code) in
        [("POST", 200), ("POST", 409), ("PATCH", 200), ("PATCH", 400), ("GET", 401)]
    {
        assert_eq!(answer(&mut world, method, code, &wanted), Ready::False, "{method} {code}");
    }
    for field in wanted.as_object().unwrap().keys() {
        let mut drifted = wanted.clone();
        drifted[field].take();
        assert_eq!(answer(&mut world, "GET", 200, &drifted), Ready::False, "{field}");
    }
    let mut respelt = wanted.clone();
    respelt["unitKind"] = STORE.replace("acme", "1234").into();
    respelt["errorBudget"] = json!({"allowedPercentage": 5});
    respelt["unitUpdatePacing"]["maxConcurrentOperationsPercent"]["value"] = "1.25E+1".into();
    respelt["labels"]["goog-managed"] = "true".into();
    assert_eq!(answer(&mut world, "GET", 200, &respelt), Ready::True);
}

#[test]
fn a_refused_write_is_a_failure_that_pauses_a_paced_group() {
    let mut world = live_world(REQUEST);
    world.input["groups"] = yaml("[{name: kinds, members: [wave], pacing: {}, errorBudget: {}}]");
    world.converge();
    change(&mut world, "unitFilter", "true");
    world.reconcile();
    world.settle_all();
    world.edit(&world.keys(), &["status", "failed"], &1.into());
    answer(&mut world, "PATCH", 400, &json!({}));
    assert_has(&world.condition("Sequenced"), &["Paused", "1 failed"]);
}

#[test]
fn the_status_has_the_outputs_and_an_adopted_strategy() {
    let mut world = live_world(&format!("rolloutKindId: mine, {REQUEST}"));
    let read = json!({"uid": "u", "etag": "e", "createTime": "c", "updateTime": "t", "rolloutOrchestrationStrategy": "Theirs"});
    answer(&mut world, "GET", 200, &read);
    let mut expected = json!({
        "name": NAME, "rolloutKindId": "mine", "project": "acme", "location": "us-central1",
        "unitKind": STORE, "unitKindId": "store",
    });
    expected.as_object_mut().unwrap().extend(read.as_object().unwrap().clone());
    assert_eq!(world.status()["rolloutKinds"]["wave"], expected);
}

#[test]
fn an_orphaning_workspace_hands_its_rollout_kind_to_a_request() {
    let mut world = live_world("location: europe-west1, deletionPolicy: Orphan");
    let workspace = world.get("wave")["spec"].take();
    change(&mut world, "target", yaml(REQUEST)["target"].take());
    change(&mut world, "deletionPolicy", Json::Null);
    let created = join(&world.reconcile().created);
    let id = workspace["forProvider"]["varmap"]["rollout_kind_id"].as_str().unwrap();
    assert_eq!(
        payload(&world.get(&created))["name"],
        format!("projects/acme/locations/europe-west1/rolloutKinds/{id}")
    );
    world.reconcile();
    assert_eq!(world.get("wave")["spec"], workspace);
    world.converge();
    assert_eq!(world.keys(), created);
}

#[test]
fn a_mistaken_unit_kind_can_be_corrected_while_the_request_owns_nothing() {
    let mut world = World::new(&input(&format!("{REQUEST}, rolloutKindId: mine")), "{}");
    world.reconcile();
    let mistaken = world.keys();
    answer(&mut world, "POST", 409, &json!({}));
    change(&mut world, "unitKind", "kiosk");
    let round = world.reconcile();
    assert_eq!((join(&round.deleted), round.created.len()), (mistaken, 1));
}

#[test]
fn two_entries_cannot_share_a_rollout_kind() {
    let entry = |name| {
        format!("{{name: {name}, project: acme, unitKind: store, rolloutKindId: mine, {REQUEST}}}")
    };
    let fatal = Case::native(&format!("rolloutKinds: [{}, {}]", entry("a"), entry("b"))).fatal();
    assert_has(&fatal, &["rolloutKinds[1].rolloutKindId", "rolloutKinds[0] has the same"]);
}

#[test]
fn an_entry_with_an_explicit_id_is_renamed_only_as_an_orphan() {
    let mut world = live_world(&format!("{REQUEST}, rolloutKindId: mine"));
    let old = world.keys();
    change(&mut world, "name", "renamed");
    assert_has(&world.try_reconcile().err().unwrap(), &[&old, "deletionPolicy: Orphan"]);
    change(&mut world, "name", "wave");
    change(&mut world, "deletionPolicy", "Orphan");
    world.converge();
    change(&mut world, "name", "renamed");
    assert_eq!(join(&world.reconcile().deleted), old);
}

#[test]
fn a_renamed_entry_that_reads_live_state_holds_the_old_request() {
    for (field, value) in [
        ("unitFilter", "${context.?filter.orValue('a')}"),
        ("unitFilter", "${context.missing}"),
        ("rolloutKindId", "${context.missing}"),
    ] {
        let mut world = live_world(&format!("{REQUEST}, rolloutKindId: mine"));
        let old = world.keys();
        change(&mut world, "name", "renamed");
        change(&mut world, field, value);
        assert_eq!(join(&world.reconcile().deleted), "", "{value}");
        assert_eq!(world.keys(), old);
    }
}
