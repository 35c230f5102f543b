use proptest::prelude::*;
use rollout_testkit::{json_objects, seeded, shuffled_wire, xr, yaml};
use rollout_wire::Document;
use serde_json::{Value as Json, json};

use crate::kube::{applied::Paths, managed_fields::field_manager, names};

fn entry(fields: &str) -> Json {
    of_manager(&field_manager(&(&xr("{}")).into()), fields)
}

fn of_manager(manager: &str, fields: &str) -> Json {
    json!({"manager": manager, "operation": "Apply", "apiVersion": "v1", "fieldsV1": yaml(fields)})
}

fn hold(live: &str, wanted: &str, entries: &[Json]) -> Json {
    let [mut live, mut wanted] = [live, wanted].map(yaml);
    (live["apiVersion"], wanted["apiVersion"]) = ("v1".into(), "v1".into());
    live["metadata"]["managedFields"] = entries.into();
    let [live, wanted] = [live, wanted].map(|json| Document::from_wire(shuffled_wire(&json, 1)));
    super::body(&live, &wanted, &(&xr("{}")).into()).unwrap().to_json().unwrap()
}

fn rebuild(live: &str, entries: &[Json]) -> Json {
    hold(live, "{}", entries)
}

fn spec(live: &str, fields: &str) -> Json {
    rebuild(&format!("spec: {live}"), &[entry(&format!("'f:spec': {fields}"))])["spec"].take()
}

/// `forProvider` as it is held. Each owner is a manager and its fields.
fn for_provider(live: &str, wanted: &str, owners: &[(&str, &str)]) -> Json {
    let [live, wanted] = [live, wanted].map(|fields| format!("spec: {{forProvider: {fields}}}"));
    let entry = |(manager, fields): &(&str, &str)| {
        of_manager(manager, &format!("'f:spec': {{'f:forProvider': {fields}}}"))
    };
    hold(&live, &wanted, &owners.iter().map(entry).collect::<Vec<_>>())["spec"]["forProvider"]
        .take()
}

const CROSSPLANE: &str = "apiextensions.crossplane.io/composed/0";
const RESOLVER: &str = "managed.crossplane.io/api-simple-reference-resolver";

#[test]
fn only_owned_fields_that_exist_are_sent() {
    let owned =
        "{'.': {}, 'f:mine': {}, 'f:absent': {}, 'f:atomic': {}, 'f:map': {'.': {}, 'f:a': {}}}";
    let rebuilt = spec("{mine: 1, theirs: 2, atomic: {a: [1]}, map: {a: 1, b: 2}}", owned);
    assert_eq!(rebuilt, yaml("{mine: 1, atomic: {a: [1]}, map: {a: 1}}"));
}

#[test]
fn keyed_lists_match_on_every_key_field_in_the_live_order() {
    let live = "[{port: 90, protocol: TCP}, {port: 53, protocol: TCP}, {port: 53, protocol: UDP, name: dns}]";
    let owned = r#"{'k:{"protocol":"UDP","port":53}': {'.': {}, 'f:port': {}, 'f:protocol': {}},
                    'k:{"port":90,"protocol":"TCP"}': {'.': {}, 'f:port': {}}}"#;
    assert_eq!(spec(live, owned), yaml("[{port: 90}, {port: 53, protocol: UDP}]"));
}

#[test]
fn an_item_is_found_however_its_key_is_spelled() {
    for (name, key) in [
        ("é/a", r#"{"name":"é/a"}"#),
        ("a", r#"{ "name": "a" }"#),
        ("a<", r#"{"name":"a\u003c"}"#),
        (r#"'a":"b'"#, r#"{"name":"a\":\"b"}"#),
        ("''", r#"{"name":""}"#),
        ("1", r#"{"name":1}"#),
    ] {
        let owned = format!("{{'k:{key}': {{'.': {{}}, 'f:name': {{}}}}}}");
        let live = format!("[{{name: '1'}}, {{name: {name}, theirs: 1}}, 2]");
        assert_eq!(spec(&live, &owned), yaml(&format!("[{{name: {name}}}]")), "{key}");
    }
}

#[test]
fn an_item_that_lacks_a_part_of_its_key_is_sent_as_it_was_applied() {
    let secrets = r#"{'k:{"name":""}': {}, 'k:{"name":"a"}': {}}"#;
    assert_eq!(spec("[{}, {name: theirs}, {name: a}]", secrets), yaml("[{name: ''}, {name: a}]"));
    assert_eq!(spec("[{}, {name: a}]", r#"{'k:{"name":"a"}': {}}"#), yaml("[{name: a}]"));
    let ports = r#"{'k:{"port":80,"protocol":"TCP"}': {'.': {}, 'f:port': {}},
                    'k:{"port":0,"protocol":"UDP"}': {'.': {}, 'f:port': {}, 'f:protocol': {}}}"#;
    assert_eq!(
        spec("[{port: 80}, {port: 81}, {protocol: UDP}]", ports),
        yaml("[{port: 80}, {port: 0, protocol: UDP}]")
    );
}

#[test]
fn sets_keep_their_owned_items() {
    assert_eq!(
        spec("[b, theirs, a<, 1]", r#"{'v:"a\u003c"': {}, 'v:"b"': {}, 'v:1': {}}"#),
        yaml("[b, a<, 1]")
    );
    assert_eq!(spec("[a, b]", "{'i:1': {}}"), yaml("[b]"));
}

#[test]
fn the_identity_is_sent_and_the_servers_fields_never_are() {
    let live = "{kind: Pod, metadata: {name: a, namespace: b, uid: u, resourceVersion: '7', labels: {c: d}}, status: {e: f}}";
    let rebuilt = rebuild(live, &[entry("{'f:metadata': {}, 'f:status': {}}")]);
    assert_eq!(
        rebuilt,
        yaml("{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: b, labels: {c: d}}}")
    );
}

#[test]
fn a_secrets_string_data_is_rebuilt_from_its_data() {
    let live = "{kind: Secret, data: {a: aGk=, b: aGk=, binary: /w==, theirs: aGk=}}";
    let owned = entry("{'f:stringData': {'f:a': {}, 'f:binary': {}}, 'f:data': {'f:b': {}}}");
    let rebuilt = rebuild(live, &[owned]);
    assert_eq!(
        (&rebuilt["stringData"], &rebuilt["data"]),
        (&yaml("a: hi"), &yaml("{b: aGk=, binary: /w==}"))
    );
}

#[test]
fn only_crossplanes_apply_of_this_version_counts() {
    let altered = |field: &str, value: &str| {
        let mut entry = entry("'f:other': {}");
        entry[field] = value.into();
        entry
    };
    let others = [
        altered("operation", "Update"),
        altered("subresource", "status"),
        altered("manager", "kubectl"),
    ];
    assert_eq!(rebuild("{other: 1}", &others), yaml("apiVersion: v1"));
    let entries = [
        altered("manager", "apiextensions.crossplane.io/composed/another-xr"),
        entry("'f:mine': {}"),
    ];
    assert_eq!(rebuild("{mine: 1, other: 2}", &entries), yaml("{apiVersion: v1, mine: 1}"));
}

#[test]
fn a_record_at_another_version_gives_a_whole_copy_with_its_own_metadata() {
    let mut old =
        entry("{'f:metadata': {'f:finalizers': {'v:\"mine\"': {}}}, 'f:spec': {'f:renamed': {}}}");
    old["apiVersion"] = "v0".into();
    let live = "{metadata: {finalizers: [theirs, mine], labels: {a: b}}, spec: {a: 1, b: 2}, status: {c: 3}}";
    let expected = "{apiVersion: v1, metadata: {finalizers: [mine]}, spec: {a: 1, b: 2}}";
    assert_eq!(rebuild(live, &[old]), yaml(expected));
}

#[test]
fn a_form_that_is_not_understood_gives_a_whole_copy() {
    for fields in ["'x:spec': {}", "'f:spec': 1", "'f:spec': {'k:{': {}}", "'f:spec': {'f:a': {}}"]
    {
        assert_eq!(
            rebuild("spec: [{a: 1}]", &[entry(fields)])["spec"],
            yaml("[{a: 1}]"),
            "{fields}"
        );
    }
}

#[test]
fn without_a_record_the_wanted_paths_get_their_live_values() {
    let held = for_provider(
        "{image: v1, zone: late, tags: [a]}",
        "{image: v2, tags: [a, c], new: 1}",
        &[],
    );
    assert_eq!(held, yaml("{image: v1, tags: [a]}"));
}

#[test]
fn without_a_record_what_may_be_atomic_is_never_sent_in_part() {
    let live = "{a: 1, selector: {app: x, tier: y}, rules: [{port: 1, protocol: TCP}]}";
    assert_eq!(
        for_provider(live, "{a: 2, selector: {app: z}, rules: [{port: 2}]}", &[]),
        yaml("a: 1")
    );
}

#[test]
fn a_list_that_the_resolver_has_taken_stays_whatever_is_wanted() {
    let live = "{a: 1, backend: [{groupSelector: {x: y}, group: g}]}";
    let owners = [(CROSSPLANE, "{'f:a': {}}"), (RESOLVER, "{'f:backend': {}}")];
    assert_eq!(for_provider(live, "{}", &owners), yaml(live));
}

/// The held spec of an object whose last spec is noted.
fn noted(last: &str, live: &str, entries: &[Json]) -> Json {
    let note = Paths::of(&(&json!({"spec": yaml(last)})).into()).unwrap().to_note("0").unwrap();
    let marks = json!({names::REVISION: "0", names::FIELDS: note});
    hold(&format!("{{metadata: {{annotations: {marks}}}, spec: {live}}}"), "{}", entries)["spec"]
        .take()
}

#[test]
fn after_a_restore_the_noted_fields_are_sent_without_what_was_filled_in() {
    let last =
        "{a: 1, disk: {type: a}, empty: {}, containers: [{name: a, ports: [{containerPort: 1}]}]}";
    let live = "{a: 2, class: b, disk: {type: b, size: 1}, empty: {b: 1},
                 containers: [{name: mesh}, {name: a, tty: true, ports: [{containerPort: 1, protocol: TCP}]}]}";
    let held = "{a: 2, disk: {type: b}, empty: {}, containers: [{name: a, ports: [{containerPort: 1, protocol: TCP}]}]}";
    assert_eq!(noted(last, live, &[]), yaml(held));
}

#[test]
fn after_a_restore_what_may_be_atomic_is_sent_whole_or_not_at_all() {
    let last = "{selector: {app: a}, tags: [a], backend: [{groupSelector: a}]}";
    let live =
        "{selector: {app: a, hash: b}, tags: [a, b], backend: [{groupSelector: a, group: b}]}";
    assert_eq!(noted(last, live, &[]), yaml("backend: [{groupSelector: a, group: b}]"));
}

#[test]
fn the_entry_that_crossplane_is_about_to_drop_makes_no_difference() {
    let first =
        of_manager("before-first-apply", r#"'f:spec': {'f:tags': {'v:"a"': {}, 'v:"b"': {}}}"#);
    let ours = entry("'f:spec': {'f:size': {}}");
    let held = noted("{size: 1, tags: [a]}", "{size: 1, tags: [a, b]}", &[ours, first]);
    assert_eq!(held, yaml("size: 1"));
}

#[test]
fn a_wanted_field_that_nobody_could_take_away_is_not_taken_over() {
    let held =
        for_provider("{a: 1, class: default}", "{a: 1, class: b}", &[(CROSSPLANE, "{'f:a': {}}")]);
    assert_eq!(held, yaml("a: 1"));
}

#[test]
fn a_wanted_field_that_another_manager_has_taken_keeps_its_live_value() {
    let owners = [
        (CROSSPLANE, "{'f:a': {}}"),
        ("other", "{'f:tags': {}, 'f:disk': {'f:size': {}, 'f:type': {}}}"),
    ];
    let live = "{a: 1, tags: [x, y], disk: {size: 9, type: ssd}}";
    let held = for_provider(live, "{a: 1, tags: [z], disk: {size: 1}}", &owners);
    assert_eq!(held, yaml("{a: 1, tags: [x, y], disk: {size: 9}}"));
}

#[test]
fn what_a_provider_filled_into_an_empty_map_is_not_taken_over() {
    let (live, ours) = ("{disk: {size: 10}}", (CROSSPLANE, "{'f:disk': {}}"));
    let late = ("provider", "{'f:disk': {'f:size': {}}}");
    assert_eq!(for_provider(live, "{disk: {type: ssd}}", &[ours, late]), yaml("disk: {}"));
    // A restore has lost the provider's record.
    assert_eq!(for_provider(live, "{disk: {}}", &[ours]), yaml("disk: {}"));
}

#[test]
fn an_atomic_map_stays_whole_although_it_is_wanted_empty() {
    let owned = [entry("'f:spec': {'f:podSelector': {}}")];
    let held = hold("spec: {podSelector: {app: x}}", "spec: {podSelector: {}}", &owned);
    assert_eq!(held["spec"], yaml("podSelector: {app: x}"));
}

/// The metadata that is held of an object whose metadata is all Crossplane's.
fn metadata(live: &str, xr_labels: &str) -> Json {
    let mut live = json!({"apiVersion": "v1", "metadata": yaml(live)});
    live["metadata"]["managedFields"] = json!([of_manager(CROSSPLANE, "'f:metadata': {}")]);
    let xr = json!({"metadata": {"uid": "xr", "labels": yaml(xr_labels)}});
    let held = super::body(&(&live).into(), &Document::default(), &(&xr).into());
    held.unwrap().to_json().unwrap()["metadata"].take()
}

#[test]
fn what_crossplane_adds_is_not_repeated() {
    let live = "{name: a, generateName: shop-, ownerReferences: [{uid: xr, controller: true}],
                 labels: {crossplane.io/composite: shop, team: b},
                 annotations: {crossplane.io/composition-resource-name: a}}";
    assert_eq!(metadata(live, "{}"), yaml("{name: a, labels: {team: b}}"));
}

#[test]
fn a_claims_labels_stay_unless_the_xr_has_both() {
    let both = "{crossplane.io/claim-name: a, crossplane.io/claim-namespace: b}";
    let live = format!("labels: {both}");
    assert_eq!(metadata(&live, both), json!({}));
    assert_eq!(metadata(&live, "crossplane.io/claim-name: a"), yaml(&live));
}

#[test]
fn other_owners_stay_in_their_order() {
    let held = |owners| metadata(&format!("ownerReferences: {owners}"), "{}");
    assert_eq!(held("[{uid: a}, {uid: xr}]"), yaml("ownerReferences: [{uid: a}]"));
    assert_eq!(held("[{uid: xr}, {uid: a}]"), yaml("ownerReferences: [{uid: xr}, {uid: a}]"));
}

/// The record of owning `value`, now and then with a field left out or a map taken whole.
fn some_fields_of(value: &Json, random: &mut fastrand::Rng) -> Json {
    let mut fields = json!({});
    for (key, child) in value.as_object().into_iter().flatten() {
        match random.u8(..12) {
            0 => {}
            1 => fields[format!("f:{key}")] = json!({}),
            2 => fields[format!("f:{key}")] = json!({"i:0": {}}),
            3 => fields[format!("f:{key}")] = json!({".": {}}),
            _ => fields[format!("f:{key}")] = some_fields_of(child, random),
        }
    }
    fields
}

proptest! {
    #![proptest_config(seeded(512))]

    /// Only encoded maps take the shortcut.
    #[test]
    fn the_shortcut_gives_what_the_walk_gives(
        fields in json_objects(), wanted in json_objects(), is_shared: bool, seed: u64,
    ) {
        let object = |fields| json!({"apiVersion": "v1", "spec": {"forProvider": fields}});
        let (mut live, wanted) = (object(fields), Document::from(&object(wanted)));
        let mut random = fastrand::Rng::with_seed(seed);
        let mut owner = |manager| json!({
            "manager": manager, "operation": "Apply", "apiVersion": "v1",
            "fieldsV1": some_fields_of(&live, &mut random),
        });
        let mut owners = vec![owner(CROSSPLANE)];
        owners.extend(is_shared.then(|| owner("provider")));
        live["metadata"]["managedFields"] = owners.into();
        let [open, encoded] = [Document::from(&live), Document::from_wire(shuffled_wire(&live, seed))]
            .map(|live| super::body(&live, &wanted, &(&xr("{}")).into()).unwrap().to_json().unwrap());
        prop_assert_eq!(open, encoded);
    }
}
