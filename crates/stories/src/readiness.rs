use rollout_core::kube::health::{ANY, RULES};
use rollout_simulate::Cluster;
use rollout_testkit::{assert_has, xr, yaml};
use rollout_wire::{Document, proto::Ready};
use serde_json::{Value as Json, json};

use crate::harness::{Case, World};

fn judge(settings: &str, object: &str) -> Ready {
    Case::native(&format!("readiness: {settings}"))
        .desired("a")
        .live("a", yaml(object))
        .run()
        .ready("a")
}

/// One object of `tests/fixtures/readiness.yaml`.
struct Sample {
    name: String,
    object: Json,
    is_ready: bool,
}

fn samples() -> Vec<Sample> {
    let mut samples = Vec::new();
    for row in yaml(include_str!("../../../tests/fixtures/readiness.yaml")).as_array().unwrap() {
        for kind in row["kinds"].as_array().unwrap() {
            for (verdict, is_ready) in [("ready", true), ("unready", false)] {
                for (name, object) in row.get(verdict).iter().flat_map(|it| it.as_object().unwrap())
                {
                    let mut object = object.clone();
                    (object["apiVersion"], object["kind"]) =
                        (row["apiVersion"].clone(), kind.clone());
                    samples.push(Sample { name: format!("{kind}, {name}"), object, is_ready });
                }
            }
        }
    }
    samples
}

fn is_ready(object: &Json) -> bool {
    judge("{}", &object.to_string()) == Ready::True
}

#[test]
fn each_kind_is_judged_by_its_own_rule() {
    let misjudged = samples().into_iter().filter(|it| is_ready(&it.object) != it.is_ready);
    assert_eq!(misjudged.map(|it| it.name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_kind_with_a_rule_has_a_sample_and_is_documented() {
    let sampled: Vec<_> =
        samples().iter().map(|sample| Document::from(&sample.object).group_kind()).collect();
    let words: Vec<_> =
        include_str!("../../../docs/readiness.md").split([' ', ',', '`', '\n']).collect();
    for &(group, kinds, _) in RULES {
        for &kind in kinds {
            let has_sample = sampled
                .iter()
                .any(|it| [ANY, &it.group].contains(&group) && [ANY, &it.kind].contains(&kind));
            assert!(has_sample, "{kind}.{group} has no sample");
            let name = if kind == ANY { group } else { kind };
            assert!(words.contains(&name), "{name} is not documented");
        }
    }
}

/// `plan` rests on this: it judges readiness as the server does.
#[test]
fn each_sample_is_ready_once_the_simulator_has_settled_it() {
    for Sample { name, object, .. } in samples() {
        let mut bare = object.clone();
        bare.as_object_mut().unwrap().remove("status");
        for start in [object, bare] {
            let mut cluster = Cluster::new((&xr("{}")).into());
            cluster.put("a".into(), (&start).into());
            cluster.settle("a").unwrap();
            match cluster.get("a") {
                Some(settled) => assert!(is_ready(&settled.to_json().unwrap()), "{name}"),
                None => assert!(Document::from(&start).is_being_deleted(), "{name}"),
            }
        }
    }
}

#[test]
fn a_successor_waits_for_a_report_on_the_current_spec() {
    let run = |seen: u32| {
        let ready = json!({"type": "Ready", "status": "True", "observedGeneration": seen});
        let live = json!({"metadata": {"generation": 2}, "status": {"conditions": [ready]}});
        Case::native("rules: [{sequence: [a, b]}]").desired("a b").live("a", live).run()
    };
    assert_eq!(run(1).keys(), "a");
    assert_has(&run(1).condition("Sequenced"), &["its controller has not seen yet"]);
    assert_eq!(run(2).keys(), "a b");
}

#[test]
fn the_xr_stays_ready_while_the_reference_resolver_keeps_raising_the_generation() {
    let mut world = World::new("{}", "{}");
    let vm = "{apiVersion: x/v1, kind: Vm, spec: {forProvider: {nic: [{networkSelector: {matchControllerRef: true}}]}}}";
    world.earlier.insert("vm".into(), yaml(vm));
    world.converge();
    for _ in 0..4 {
        let stamped = world.get("vm")["metadata"]["generation"].as_f64();
        world.cluster.resolve_references("vm");
        world.reconcile();
        assert!(world.get("vm")["metadata"]["generation"].as_f64() > stamped);
        assert!(world.is_ready());
    }
}

#[test]
fn an_earlier_steps_mark_stands_and_what_is_not_observed_gets_none() {
    let outcome = Case::native("{}").desired("a- b+ c").observed("a+ b-").run();
    assert_eq!(
        ["a", "b", "c"].map(|key| outcome.ready(key)),
        [Ready::False, Ready::True, Ready::Unspecified]
    );
}

#[test]
fn auto_and_require_synced_narrow_the_default() {
    let unsynced =
        "status: {conditions: [{type: Ready, status: 'True'}, {type: Synced, status: 'False'}]}";
    assert_eq!(judge("{}", unsynced), Ready::True);
    assert_eq!(judge("{auto: false}", unsynced), Ready::Unspecified);
    assert_eq!(judge("{requireSynced: true}", unsynced), Ready::Unspecified);
    assert_eq!(judge("{requireSynced: true}", &unsynced.replace("False", "True")), Ready::True);
    assert_eq!(judge("{requireSynced: true}", "{apiVersion: v1, kind: ConfigMap}"), Ready::True);
}

#[test]
fn the_first_check_that_matches_decides() {
    let checks = "{auto: false, checks: [{match: [b], expression: 'true'},
        {match: [a], expression: object.status.nodes >= 2}, {match: [.*], expression: 'true'}]}";
    assert_eq!(judge(checks, "status: {nodes: 2}"), Ready::True);
    assert_eq!(judge(checks, "status: {nodes: 1}"), Ready::False);
    assert_eq!(judge(checks, "status: {}"), Ready::False);
    assert_eq!(judge(checks, "status: {nodes: null}"), Ready::False);
    let mistyped = Case::native(&format!("readiness: {checks}"))
        .desired("a")
        .live("a", json!({"status": {"nodes": "2"}}));
    let outcome = mistyped.run();
    assert_eq!(outcome.ready("a"), Ready::False);
    assert_has(
        &outcome.condition("Configured"),
        &["readiness.checks[1].expression", "(string, int)"],
    );
}
