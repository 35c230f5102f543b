use rollout_core::kube::names;
use rollout_testkit::{assert_has, yaml};
use serde_json::{Value as Json, json};

use crate::harness::{Case, World, join};

const NATIVE: &str = "target: {apiVersion: saas.gcp.example.org/v1, kind: RolloutKind}";
pub const REQUEST: &str = "target: {kind: Request, endpoint: 'http://127.0.0.1:1'}";
pub const STORE: &str = "projects/acme/locations/us-central1/unitKinds/store";

pub fn input(fields: &str) -> String {
    format!(
        "{{statusField: rollout, rolloutKinds: [{{name: wave, project: acme, unitKind: store, {fields}}}]}}"
    )
}

pub fn live_world(fields: &str) -> World {
    let mut world = World::new(&input(fields), "{}");
    world.converge();
    world
}

pub fn change(world: &mut World, field: &str, value: impl Into<Json>) {
    world.input["rolloutKinds"][0][field] = value.into();
}

#[test]
fn a_workspace_has_all_user_data_in_its_varmap() {
    let fields = r#"location: projects/acme/locations/US-CENTRAL1, rolloutKindId: mine, labels: {Team: A B},
        annotations: {note: "$${x} \"q\""}, errorBudget: {allowedCount: 2}, unitFilter: "unit.name != ''",
        updateUnitKindStrategy: UPDATE_UNIT_KIND_STRATEGY_NEVER"#;
    let body = Case::native(&input(fields)).run().body("wave");
    let expected = json!({
        "project": "acme", "location": "us-central1", "rollout_kind_id": "mine", "unit_kind": STORE,
        "rollout_orchestration_strategy": "Google.Cloud.Simple.OneLocationAtATime",
        "update_unit_kind_strategy": "UPDATE_UNIT_KIND_STRATEGY_NEVER",
        "error_budget": {"allowed_count": 2}, "unit_filter": "unit.name != ''",
        "labels": {"team": "a-b", "crossplane-composite": "shop", "crossplane-resource": "wave"},
        "annotations": {"note": "${x} \"q\""},
    });
    assert_eq!(body["spec"]["forProvider"]["varmap"], expected);
    let module = |fields| {
        Case::native(&input(fields)).run().body("wave")["spec"]["forProvider"]["module"].take()
    };
    assert_eq!(body["spec"]["forProvider"]["module"], module(""));
    assert_has(
        module("target: {terraformProvider: google}").as_str().unwrap(),
        &["provider = google\n"],
    );
}

#[test]
fn a_workspace_follows_the_xrs_scope() {
    let lifecycle = |metadata: &str| {
        let case = Case::native(&input("deletionPolicy: Orphan, providerConfigRef: {name: gcp}"))
            .xr("metadata", metadata);
        let mut body = case.run().body("wave");
        body["spec"].as_object_mut().unwrap().remove("forProvider");
        json!([body["apiVersion"], body["spec"]])
    };
    assert_eq!(
        lifecycle("name: a"),
        yaml(
            "[opentofu.upbound.io/v1beta1, {deletionPolicy: Orphan, providerConfigRef: {name: gcp}}]"
        )
    );
    let namespaced = "[opentofu.m.upbound.io/v1beta1, {managementPolicies: [Observe, Create, Update, LateInitialize],
                       providerConfigRef: {kind: ClusterProviderConfig, name: gcp}}]";
    assert_eq!(lifecycle("{name: a, namespace: team}"), yaml(namespaced));
}

#[test]
fn a_native_resource_has_the_apis_fields() {
    let fields = "rolloutKindId: mine, updateUnitKindStrategy: UPDATE_UNIT_KIND_STRATEGY_UNSPECIFIED,
        unitUpdatePacing: {maxConcurrentOperationsCount: 3, maxConcurrentOperationsPercent: {value: 12.5}}";
    let outcome = Case::native(&input(&format!("{fields}, {NATIVE}"))).run();
    let mut body = outcome.body(&outcome.keys());
    assert_eq!(body["metadata"]["annotations"][names::EXTERNAL_NAME], "mine");
    assert_eq!(body["spec"]["forProvider"]["labels"].take()["crossplane-composite"], "shop");
    let expected = json!({
        "project": "acme", "location": "us-central1", "unitKind": STORE, "labels": null,
        "rolloutOrchestrationStrategy": "Google.Cloud.Simple.OneLocationAtATime",
        "unitUpdatePacing": {"maxConcurrentOperationsCount": 3, "maxConcurrentOperationsPercent": {"value": "12.5"}},
    });
    assert_eq!(body["spec"]["forProvider"], expected);
}

#[test]
fn derived_names_are_frozen() {
    for frozen in
        yaml(include_str!("../../../../tests/fixtures/rollout-kinds-v1.yaml")).as_array().unwrap()
    {
        let run = |fields| {
            Case::native(&input(fields)).xr("metadata", &frozen["metadata"].to_string()).run()
        };
        let workspace = run("").body("wave");
        assert_eq!(
            workspace["spec"]["forProvider"]["varmap"]["rollout_kind_id"],
            frozen["rolloutKindId"]
        );
        assert_eq!(
            workspace["metadata"]["annotations"][names::EXTERNAL_NAME],
            frozen["workspaceExternalName"]
        );
        assert_eq!(run(NATIVE).keys(), frozen["nativeKey"]);
        assert_eq!(run(REQUEST).keys(), frozen["nativeKey"]);
    }
}

#[test]
fn a_live_resource_keeps_its_id_and_location() {
    for target in ["", NATIVE, REQUEST] {
        let mut world =
            live_world(&format!("location: europe-west1, rolloutKindId: mine, {target}"));
        change(&mut world, "location", Json::Null);
        change(&mut world, "rolloutKindId", Json::Null);
        assert!(world.reconcile().changed_nothing());
    }
}

#[test]
fn a_native_resource_is_updated_in_place_and_replaced_without_a_gap() {
    for target in [NATIVE, REQUEST] {
        let mut world = live_world(target);
        world.input["rules"] = yaml("[{sequence: [wave, after]}]");
        let old = world.keys();
        change(&mut world, "errorBudget", json!({"allowedPercentage": 5}));
        assert_eq!(join(&world.converge()[0].updated), old);

        change(&mut world, "unitKind", "kiosk");
        world.earlier.insert("after".into(), rollout_testkit::thing("after"));
        let round = world.reconcile();
        assert_eq!((round.created.len(), round.updated.len(), round.deleted.len()), (1, 0, 0));
        assert!(world.reconcile().deleted.is_empty());
        assert_has(
            &world.condition("Sequenced"),
            &["after waits for wave-", &format!("replacement is ready: {old}")],
        );

        world.settle_all();
        let round = world.reconcile();
        assert_eq!((join(&round.deleted), join(&round.created)), (old, "after".into()));
    }
}

#[test]
fn a_replaced_resource_without_a_record_keeps_its_spec() {
    for target in [NATIVE, REQUEST] {
        let mut world = live_world(target);
        let old = world.keys();
        let spec = world.get(&old)["spec"].take();
        world.edit(&old, &["metadata", "managedFields"], &json!([]));
        change(&mut world, "location", "global");
        world.reconcile();
        assert_eq!(world.get(&old)["spec"], spec);
    }
}

#[test]
fn a_workspace_is_replaced_in_place_unless_that_is_forbidden() {
    let mut world = live_world("");
    let state = world.get("wave")["metadata"]["annotations"].take();
    change(&mut world, "unitKind", "kiosk");
    assert_eq!(join(&world.reconcile().updated), "wave");
    assert_eq!(world.get("wave")["metadata"]["annotations"], state);

    change(&mut world, "project", "other");
    world.input["preventRemoval"] = json!(["wave"]);
    assert_has(&world.try_reconcile().err().unwrap(), &["preventRemoval", "replaced"]);
    world.input["preventRemoval"] = Json::Null;
    change(&mut world, "deletionPolicy", "Orphan");
    assert_has(&world.try_reconcile().err().unwrap(), &["rolloutKinds[0]", "Orphan"]);
}

#[test]
fn changes_that_would_fight_over_the_cloud_resource_are_fatal() {
    for target in [NATIVE, REQUEST] {
        let mut world = live_world(&format!("rolloutKindId: mine, {target}"));
        change(&mut world, "unitKind", "kiosk");
        assert_has(
            &world.try_reconcile().err().unwrap(),
            &["rolloutKinds[0].unitKind", "rolloutKindId"],
        );
    }

    for target in [NATIVE, REQUEST, "target: {apiVersion: tf.upbound.io/v1beta1}"] {
        let mut world = live_world("");
        change(&mut world, "target", yaml(target)["target"].take());
        assert_has(&world.try_reconcile().err().unwrap(), &["rolloutKinds[0].target", "Orphan"]);
    }
}

#[test]
fn a_bad_value_from_the_xr_names_the_field_and_not_the_value() {
    let fatal =
        Case::native(&input("location: '${xr.spec.zone}'")).xr("spec", "zone: us-east1-b").fatal();
    assert_eq!(
        fatal,
        "rolloutKinds[0].location: the expression must give a region, such as us-central1, or global"
    );
}

#[test]
fn doubtful_values_are_sent_with_a_warning() {
    let outcome =
        Case::native(&input("rolloutOrchestrationStrategy: Next, errorBudget: {allowedCount: 0}"))
            .run();
    assert_has(&outcome.condition("Configured"), &["rolloutOrchestrationStrategy", "errorBudget"]);
}

#[test]
fn the_status_has_the_settings_and_then_the_outputs() {
    for (target, reported) in
        [("", "outputs: {uid: u, create_time: t}"), (NATIVE, "{uid: u, createTime: t}")]
    {
        let mut world = live_world(&format!("rolloutKindId: mine, {target}"));
        world.edit(&world.keys(), &["status", "atProvider"], &yaml(reported));
        world.reconcile();
        let expected = json!({
            "name": "projects/acme/locations/us-central1/rolloutKinds/mine", "rolloutKindId": "mine",
            "project": "acme", "location": "us-central1", "unitKind": STORE, "unitKindId": "store",
            "rolloutOrchestrationStrategy": "Google.Cloud.Simple.OneLocationAtATime", "uid": "u", "createTime": "t",
        });
        assert_eq!(world.status()["rolloutKinds"]["wave"], expected);
    }
}

#[test]
fn prevent_removal_covers_a_native_resource_that_is_replaced_or_loses_its_entry() {
    for target in [NATIVE, REQUEST] {
        let mut world = live_world(target);
        let key = world.keys();
        world.input["preventRemoval"] = json!(["wave"]);
        change(&mut world, "unitKind", "kiosk");
        assert_has(&world.try_reconcile().err().unwrap(), &["preventRemoval", &key]);
        world.input["rolloutKinds"] = json!([]);
        assert_has(&world.try_reconcile().err().unwrap(), &["preventRemoval", &key]);
    }
}

#[test]
fn orphan_must_be_live_before_a_native_resource_is_replaced() {
    for target in [NATIVE, REQUEST] {
        let mut world = live_world(target);
        change(&mut world, "deletionPolicy", "Orphan");
        change(&mut world, "location", "global");
        assert_has(&world.try_reconcile().err().unwrap(), &["rolloutKinds[0].deletionPolicy"]);
        change(&mut world, "location", Json::Null);
        world.converge();
        change(&mut world, "location", "global");
        assert_eq!(world.reconcile().created.len(), 1);
    }
}

#[test]
fn a_workspace_with_another_module_is_not_taken_over() {
    let live = yaml(
        "{apiVersion: opentofu.upbound.io/v1beta1, kind: Workspace, spec: {forProvider: {module: mine}}}",
    );
    assert_has(&Case::native(&input("")).live("wave", live).fatal(), &["another module"]);
}

#[test]
fn the_progressive_strategies_are_known() {
    for strategy in ["Gradual", "SingleLocation"] {
        let fields =
            format!("rolloutOrchestrationStrategy: Google.Cloud.Progressive.{strategy}.v1");
        assert_has(&Case::native(&input(&fields)).run().condition("Configured"), &["Valid"]);
    }
}

#[test]
fn a_target_that_cannot_work_is_refused() {
    for (target, why) in [
        (
            "{apiVersion: saasservicemgmt.cnrm.cloud.google.com/v1alpha1, kind: SaaSServiceMgmtRolloutKind}",
            "Config Connector",
        ),
        ("{apiVersion: http.crossplane.io/v1alpha1, kind: Request}", "v1alpha2 Request"),
        (
            "{apiVersion: http.m.crossplane.io/v1alpha2, kind: DisposableRequest}",
            "v1alpha2 Request",
        ),
        ("{apiVersion: tf.m.upbound.io/v1beta1, kind: RolloutKind}", "only a Workspace"),
        ("{apiVersion: kubernetes.m.crossplane.io/v1alpha1, kind: Object}", "can't call GCP"),
        ("{apiVersion: v1, kind: ConfigMap}", "no managed resource"),
        ("{endpoint: 'https://example.com'}", "for a Request only"),
        ("{kind: Request, terraformProvider: google}", "for a Workspace only"),
    ] {
        let fatal = Case::native(&input(&format!("target: {target}"))).fatal();
        assert_has(&fatal, &["rolloutKinds[0].target", why]);
    }
}
