use rollout_core::kube::{
    health::{ANY, RULES, rule_of},
    reports::Reports,
};
use rollout_simulate::Cluster;
use rollout_testkit::{assert_has, xr, yaml};
use rollout_wire::{Document, proto::Ready};
use serde_json::{Value as Json, json};

use crate::harness::{Case, Outcome, World};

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
    has_failed: bool,
}

fn samples() -> Vec<Sample> {
    let mut samples = Vec::new();
    for row in yaml(include_str!("../../../tests/fixtures/readiness.yaml")).as_array().unwrap() {
        for kind in row["kinds"].as_array().unwrap() {
            for verdict in ["ready", "unready", "failed", "stale"] {
                for (name, object) in row.get(verdict).iter().flat_map(|it| it.as_object().unwrap())
                {
                    let mut object = object.clone();
                    (object["apiVersion"], object["kind"]) =
                        (row["apiVersion"].clone(), kind.clone());
                    samples.push(Sample {
                        name: format!("{kind}, {verdict}, {name}"),
                        object,
                        is_ready: verdict == "ready",
                        has_failed: verdict == "failed",
                    });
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

/// Whether it reports a failure of its present spec.
fn has_failed(object: &Document) -> bool {
    let reports = Reports::read(object);
    !reports.failures.is_empty() && reports.synced_generation >= reports.generation
}

#[test]
fn only_a_failure_of_the_present_spec_counts() {
    let misjudged =
        samples().into_iter().filter(|it| has_failed(&(&it.object).into()) != it.has_failed);
    assert_eq!(misjudged.map(|it| it.name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_fingerprint_changes_only_when_the_failure_is_reported_anew() {
    // `X` is noise, and `Y` names the attempt.
    for (api_version, kind, status) in [
        (
            "helm.crossplane.io/v1beta1",
            "Release",
            "atProvider: {state: failed, releaseDescription: X, revision: Y}",
        ),
        ("argoproj.io/v1alpha1", "Rollout", "phase: Degraded, readyReplicas: X, currentPodHash: Y"),
        (
            "argoproj.io/v1alpha1",
            "Application",
            "reconciledAt: X, health: {status: Degraded, lastTransitionTime: Y}",
        ),
        (
            "argoproj.io/v1alpha1",
            "Application",
            "health: {lastTransitionTime: X}, sync: {status: OutOfSync}, operationState: {phase: Failed, startedAt: Y}",
        ),
        (
            "kustomize.toolkit.fluxcd.io/v1",
            "Kustomization",
            "conditions: [{type: Ready, status: 'False', message: X, observedGeneration: Y}]",
        ),
    ] {
        let failures = |noise, attempt| {
            let status = status.replace('X', noise).replace('Y', attempt);
            let object =
                format!("{{apiVersion: {api_version}, kind: {kind}, status: {{{status}}}}}");
            Reports::read(&(&yaml(&object)).into()).failures
        };
        assert_eq!(failures("1", "1"), failures("2", "1"), "{kind}");
        assert_ne!(failures("1", "1"), failures("1", "2"), "{kind}");
    }
}

#[test]
fn a_phase_without_a_generation_is_no_proof_of_an_update() {
    let object = "{apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {generation: 2},
        status: {PostgresClusterStatus: Running}}";
    let live = Document::from(&yaml(object));
    assert!(!Reports::read(&live).proves(&live, 2));
}

#[test]
fn each_kind_with_a_rule_has_a_sample_and_is_documented() {
    let sampled: Vec<_> =
        samples().iter().map(|sample| Document::from(&sample.object).group_kind()).collect();
    let words: Vec<_> =
        include_str!("../../../docs/readiness.md").split([' ', ',', '`', '\n']).collect();
    for &(group, rules) in RULES {
        for &kind in rules.iter().flat_map(|rule| rule.kinds) {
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
                Some(settled) => {
                    assert!(is_ready(&settled.to_json().unwrap()), "{name}");
                    assert!(!has_failed(settled), "{name}");
                }
                None => assert!(Document::from(&start).is_being_deleted(), "{name}"),
            }
        }
    }
}

#[test]
fn the_simulator_fails_each_kind_as_its_own_controller_would() {
    for Sample { name, object, .. } in samples() {
        let start = Document::from(&object);
        let Some(rule) = rule_of(&start).filter(|rule| !rule.failures.is_empty()) else { continue };
        let mut cluster = Cluster::new((&xr("{}")).into());
        cluster.put("a".into(), start);
        cluster.fail("a").unwrap();
        // A kind that is ready once it exists is refused instead.
        let Some(failed) = cluster.get("a") else { continue };
        let status = failed.map(&["status"]).unwrap();
        let generation = Reports::read(failed).generation;
        assert!(rule.find_failures(failed, &status, generation).count() > 0, "{name}");
        assert!(has_failed(failed) && !is_ready(&failed.to_json().unwrap()), "{name}");
    }
}

/// `b` waits for a resource of a kind without a rule.
fn after_unknown_kind(key: &str, object: &str, checks: &str) -> Outcome {
    let rules = "rules: [{sequence: [{match: [.*], except: [b]}, b]}]";
    Case::native(&format!("{{{rules}, readiness: {{checks: [{checks}]}}}}"))
        .desired(&format!("{key} b"))
        .live(key, yaml(object))
        .run()
}

#[test]
fn the_check_that_is_printed_for_an_unknown_kind_makes_it_ready() {
    for (status, shown) in [
        (
            "conditions: [{type: Paused, status: 'False'}, {type: Available, status: 'True'}]",
            "has Available=True, Paused=False, so to wait for Available=True,",
        ),
        (
            "conditions: [{type: example.org/Bound, status: 'True'}]",
            "wait for example.org/Bound=True",
        ),
        ("phase: Running", "has status.phase=Running, so to take Running as ready"),
        ("state: ACTIVE, conditions: [{type: Warned, status: 'True'}]", "take ACTIVE as ready"),
        (r#"state: "it's free text""#, "has no condition, phase or state"),
    ] {
        for key in ["db-1", "db.eu[0]", "group/db", "${db}$", r#"d"b\#"#] {
            let object = format!("status: {{{status}}}");
            let before = after_unknown_kind(key, &object, "");
            assert_eq!(before.keys(), key);
            let message = before.condition("Sequenced");
            assert_has(&message, &[shown]);
            let (_, entry) = message.split_once("add to readiness.checks: ").unwrap();
            let after = after_unknown_kind(key, &object, entry);
            assert_eq!(after.ready(key), Ready::True, "{entry}");
            assert!(after.keys().split(' ').any(|it| it == "b"), "{entry}");
        }
    }
}

#[test]
fn the_advice_on_an_unknown_kind_is_steady_and_quotes_no_message() {
    let said = |conditions: &str| {
        let object = format!("status: {{conditions: [{conditions}]}}");
        after_unknown_kind("a", &object, "").condition("Sequenced")
    };
    let first =
        said("{type: Healthy, status: 'False', message: hunter2}, {type: Up, status: 'True'}");
    assert_has(
        &first,
        &[
            r#"Healthy=False, Up=True, so to wait for Healthy=True, add to readiness.checks: {match: ["a"], "#,
        ],
    );
    assert_eq!(
        first,
        said(
            "{type: Up, status: 'True', lastTransitionTime: now}, {type: Healthy, status: 'False'}"
        )
    );
    assert!(said(&format!("{{type: {}, status: 'True'}}", "A".repeat(900))).len() < 400);
}

#[test]
fn no_check_is_printed_for_what_may_yet_report_ready() {
    let managed =
        "{spec: {forProvider: {}}, status: {conditions: [{type: Synced, status: 'True'}]}}";
    for object in [managed, "{}"] {
        let message = after_unknown_kind("a", object, "").condition("Sequenced");
        assert_has(&message, &["reports no Ready condition"]);
        assert!(!message.contains("readiness.checks"), "{message}");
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
