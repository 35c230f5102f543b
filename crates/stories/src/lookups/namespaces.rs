//! An XR reads only its own namespace, unless the input says otherwise.

use rollout_simulate::Release;
use rollout_testkit::{assert_has, thing, yaml};
use rollout_wire::proto::ResourceSelector;
use serde_json::{Value as Json, json};

use super::{ALL, OPTIONAL, THING, input, world};
use crate::harness::{Case, World};

const EVERYWHERE: [&str; 3] =
    ["name: a, namespace: own", "name: b, namespace: other", "name: c, namespace: own"];

fn tenant(input: &str, others: &[&str]) -> World {
    let mut world = world(input, others);
    world.cluster.xr.set(&["metadata", "namespace"], "own").unwrap();
    world
}

fn value(mut world: World) -> Json {
    world.converge();
    world.get("app")["spec"]["value"].take()
}

#[test]
fn a_look_up_reaches_as_far_as_it_says() {
    for (lookup, expression, expected) in [
        ("matchLabels: {}", ALL, "[a, c]"),
        ("matchLabels: {}, namespace: other", ALL, "[b]"),
        ("matchLabels: {}, allNamespaces: true", ALL, "[b, a, c]"),
        ("matchName: a", OPTIONAL, "a"),
        ("matchName: b", OPTIONAL, "none"),
        ("matchName: b, allNamespaces: true", OPTIONAL, "b"),
    ] {
        for release in [Release::EarlySecond, Release::Latest] {
            let mut world = tenant(&input(lookup, expression, ""), &EVERYWHERE);
            world.cluster.release = release;
            assert_eq!(value(world), yaml(expected), "{lookup} on {release:?}");
        }
    }
}

#[test]
fn a_cluster_scoped_xr_lists_every_namespace_or_its_claims() {
    for (namespace, expected) in
        [("", "[b, a, c]"), ("namespace: '${xr.spec.claimRef.namespace}'", "[a, c]")]
    {
        let mut world =
            world(&input(&format!("matchLabels: {{}}, {namespace}"), ALL, ""), &EVERYWHERE);
        world.cluster.release = Release::First;
        world.set_spec("claimRef", json!({"namespace": "own"}));
        assert_eq!(value(world), yaml(expected));
    }
}

#[test]
fn a_name_that_several_namespaces_have_makes_its_reader_wait() {
    let others = ["name: a, namespace: own", "name: a, namespace: other"];
    let mut world = tenant(&input("matchName: a, allNamespaces: true", OPTIONAL, ""), &others);
    world.converge();
    assert_eq!(world.keys(), "");
    assert_has(&world.condition("Sequenced"), &["several namespaces", "set namespace"]);
}

#[test]
fn a_label_from_the_xr_does_not_find_another_namespaces_secret() {
    let lookup = "matchLabels: {role: db, team: '${xr.spec.team}'}";
    let input = input(lookup, "lookups.env.map(it, it.data.password)", "");
    let mut world = tenant(&input.replace("ConfigMap", "Secret"), &[]);
    let secret = "{apiVersion: v1, kind: Secret, data: {password: aHVudGVyMg==},
                   metadata: {name: db, namespace: other, labels: {role: db, team: red}}}";
    world.cluster.others = vec![(&yaml(secret)).into()];
    assert_eq!(value(world), json!([]));
}

#[test]
fn a_secret_is_never_asked_for_outside_a_namespace() {
    let case = Case::native(&input("matchName: a", "1", "").replace("ConfigMap", "Secret"));
    let required =
        case.xr("metadata", "{name: shop, namespace: own}").run().0.requirements.unwrap();
    let namespaces: Vec<&str> =
        required.resources.values().map(ResourceSelector::namespace).collect();
    assert_eq!(namespaces, ["own"]);
}

/// `app` lists the members, `extra` exists if there are three, and all was made from every namespace.
fn made_from_everywhere() -> World {
    let input = format!(
        "{{lookups: [{{name: env, apiVersion: v1, kind: ConfigMap, matchLabels: {{}}, allNamespaces: true}}],
          variables: {{names: '${{{ALL}}}'}},
          groups: [{{name: peer, forEach: '${{vars.names}}', template: {{{THING}}}}}],
          resources: [{{name: app, resource: {{{THING}, spec: {{value: '${{size(groups.peer)}}'}}}}}},
                      {{name: extra, condition: 'size(vars.names) == 3', resource: {{{THING}}}}}]}}"
    );
    let mut world = tenant(&input, &EVERYWHERE);
    world.converge();
    world.input["lookups"][0]["allNamespaces"] = false.into();
    world.converge();
    world
}

#[test]
fn what_may_come_from_a_hidden_object_is_held_and_the_message_names_only_the_option() {
    let world = made_from_everywhere();
    assert_eq!(world.keys(), "app extra peer-a peer-b peer-c");
    assert_eq!(world.get("app")["spec"]["value"], 3);
    let reported = world.condition("Sequenced") + &world.condition("Configured");
    assert_has(&reported, &["set namespace, or allNamespaces: true"]);
    assert!(!reported.contains("other\"") && !reported.contains(" other"), "{reported}");
}

#[test]
fn naming_the_namespace_lets_it_go() {
    let mut world = made_from_everywhere();
    world.input["lookups"][0]["namespace"] = "${xr.metadata.namespace}".into();
    world.converge();
    assert_eq!(world.keys(), "app peer-a peer-c");
}

#[test]
fn a_hidden_object_does_not_show_while_nothing_would_leave() {
    let groups = format!("groups: [{{name: peer, forEach: '${{{ALL}}}', template: {{{THING}}}}}]");
    let [alone, beside] = [&EVERYWHERE[..1], &EVERYWHERE[..2]].map(|others| {
        let mut world = tenant(&input("matchLabels: {}", "size(groups.peer)", &groups), others);
        world.converge();
        (world.keys(), world.cluster.xr.to_json().unwrap())
    });
    assert_eq!(alone, beside);
    assert_eq!(alone.0, "app peer-a");
}

#[test]
fn a_template_source_reaches_as_far_as_it_says() {
    for (source, name, expected) in [
        ("", "a", "a"),
        ("", "b", "null"),
        ("namespace: other", "b", "b"),
        ("allNamespaces: true", "b", "b"),
    ] {
        let input = format!(
            "templates: {{source: {{apiVersion: v1, kind: ConfigMap, {source}}},
                          apply: [{{match: [app], names: [{name}], applyStrategy: optional}}]}}"
        );
        let mut world = tenant(&input, &EVERYWHERE);
        world.earlier.insert("app".into(), thing("app"));
        world.converge();
        assert_eq!(world.get("app")["of"], yaml(expected), "{source} {name}");
    }
}

#[test]
fn crossplane_1_finds_a_template_in_a_namespace_by_its_labels_and_never_passes_over_it() {
    for (labels, keys) in [("", ""), ("matchLabels: {open: 'yes'}", "app")] {
        let input = format!(
            "templates: {{source: {{apiVersion: v1, kind: ConfigMap, namespace: own, {labels}}},
                          apply: [{{match: [app], names: [a], applyStrategy: optional}}]}}"
        );
        let mut world = world(&input, &["name: a, namespace: own, labels: {open: 'yes'}"]);
        world.cluster.release = Release::First;
        world.earlier.insert("app".into(), thing("app"));
        world.converge();
        assert_eq!(world.keys(), keys);
    }
}

fatal! {
    the_two_options_exclude_each_other:
        Case::native(&input("matchLabels: {}, namespace: a, allNamespaces: true", "1", "")) => "lookups[0].allNamespaces: does not go with namespace",
    a_claim_opens_no_namespace_to_a_name:
        Case::native(&input("matchName: a, namespace: '${xr.spec.claimRef.namespace}'", OPTIONAL, ""))
            .xr("spec", "{claimRef: {namespace: own}}") => "a computed namespace must be the XR's own",
}

#[test]
fn another_tenants_match_keeps_nothing_that_was_made_from_the_own_namespace() {
    let mut world = made_from_everywhere();
    world.mark("peer-b", rollout_core::kube::names::REMOVE_NOW);
    world.cluster.others.retain(|object| object.meta("name") != "c");
    world.converge();
    assert_eq!(world.keys(), "app extra peer-a");
    assert_eq!(world.get("app")["spec"]["value"], 1);
}
