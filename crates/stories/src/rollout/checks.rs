//! A gate is the soak, then the checks, then the approval.

use rollout_core::kube::{check, names};
use rollout_simulate::{Act, Interruption};
use rollout_testkit::{assert_has, yaml};
use serde_json::{Value as Json, json};

use super::NONE;
use crate::{
    harness::{Case, World},
    paced::{group, settled},
};

const JOB: &str = "{apiVersion: batch/v1, kind: Job,
    spec: {tests: '${members.map(it, it.metadata.annotations[\"crossplane.io/composition-resource-name\"])}'}}";
const CHECKED: &str = "[{count: 1, checks: [smoke]}]";

fn input(stages: &str, resource: &str) -> String {
    let web = group("web", "'${xr.spec.replicas}'", &format!("pacing: {{stages: {stages}}}"));
    format!("groups: [{web}], checks: [{{name: smoke, timeout: 5m, resource: {resource}}}]")
}

/// The first stage has settled at `v2`.
fn on_trial(stages: &str, resource: &str) -> World {
    let mut world = settled(&input(stages, resource));
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["web-1"]);
    world
}

fn failed(stages: &str) -> World {
    let mut world = on_trial(stages, JOB);
    assert_eq!((world.fail_check(), world.state()), (String::new(), "Paused".into()));
    world
}

impl World {
    pub fn checks(&self) -> Vec<String> {
        let keys = self.cluster.keys().filter(|key| check::name_in(key).is_some());
        keys.map(ToString::to_string).collect()
    }

    /// The key of the only one.
    #[track_caller]
    pub fn check(&self) -> String {
        let [only] = <[String; 1]>::try_from(self.checks()).unwrap();
        only
    }

    /// Returns what starts then.
    #[track_caller]
    pub fn pass_check(&mut self) -> String {
        self.cluster.settle(&self.check()).unwrap();
        self.started()
    }

    #[track_caller]
    fn fail_check(&mut self) -> String {
        self.cluster.fail(&self.check()).unwrap();
        self.started()
    }

    fn report(&mut self, status: &str) -> String {
        self.edit(&self.check(), &["status"], &yaml(status));
        self.started()
    }
}

#[test]
fn it_runs_after_the_soak_and_before_the_approval_and_is_then_removed() {
    let mut world = on_trial("[{count: 1, soak: 10m, checks: [smoke], approval: true}]", JOB);
    assert_eq!(world.checks(), NONE);
    assert_eq!((world.wait(601), world.started()), (String::new(), String::new()));
    assert_eq!(world.state(), "Soaking");
    let waiting = "waits for check smoke until 2026-01-01T00:15:01Z at most (Job shop-";
    assert_has(&world.sequenced(), &[waiting, "has not completed"]);
    assert!(world.is_ready() && world.reconcile().changed_nothing());
    assert_eq!((world.pass_check(), world.state()), (String::new(), "AwaitingApproval".into()));
    assert_eq!((world.wait(3_600), world.checks()), (String::new(), vec![]));
    assert_eq!(world.approve(), "web-2 web-3 web-4");
}

#[test]
fn each_gate_of_each_change_gets_a_new_run_for_its_own_members() {
    let mut world = on_trial("[{count: 1, checks: [smoke]}, {count: 3, checks: [smoke]}]", JOB);
    let mut runs = vec![world.get(&world.check())];
    assert_eq!((world.pass_check(), world.roll()), ("web-2 web-3".into(), vec![]));
    runs.push(world.get(&world.check()));
    world.set_spec("image", "v3");
    assert_eq!(world.roll(), ["web-1"]);
    runs.push(world.get(&world.check()));
    let tested: Vec<&Json> = runs.iter().map(|run| &run["spec"]["tests"]).collect();
    assert_eq!(json!(tested), json!([["web-1"], ["web-2", "web-3"], ["web-1"]]));
    assert_ne!(runs[0]["metadata"]["name"], runs[2]["metadata"]["name"]);
}

#[test]
fn a_failure_pauses_the_rollout_and_stays_even_if_the_object_recovers() {
    let mut world = failed(CHECKED);
    let (key, name) = (world.check(), world.get(&world.check())["metadata"]["name"].take());
    let command = format!("to run it again: kubectl delete job.batch {} ", name.as_str().unwrap());
    assert_has(&world.sequenced(), &["is stopped by check smoke, which has failed", &command]);
    assert!(world.is_ready() && world.cluster.xr.condition_is_true(names::RESOURCES_HEALTHY));
    assert_eq!(world.report("{conditions: [{type: Complete, status: 'True'}]}"), "");
    assert_eq!(
        (world.wait(86_400), world.check(), world.state()),
        (String::new(), key, "Paused".into())
    );
}

#[test]
fn deleting_it_runs_it_again_as_the_input_has_it_then_with_no_second_soak() {
    for is_slow_to_go in [false, true] {
        let mut world = on_trial("[{count: 1, soak: 10m, checks: [smoke]}]", JOB);
        world.wait(601);
        world.fail_check();
        let first = world.check();
        world.input["checks"][0]["resource"]["spec"]["fixed"] = true.into();
        world.started();
        assert_eq!(world.get(&first)["spec"]["fixed"], Json::Null);
        if is_slow_to_go {
            world.edit(&first, &["metadata", "deletionTimestamp"], &json!("2026-01-01T00:00:00Z"));
        } else {
            world.cluster.remove(&first);
        }
        assert_eq!((world.started(), world.state()), (String::new(), "Soaking".into()));
        assert_ne!(world.check(), first);
        assert_eq!(world.get(&world.check())["spec"]["fixed"], true);
        assert_eq!(world.pass_check(), "web-2 web-3 web-4");
    }
}

#[test]
fn a_token_accepts_one_run_and_gives_no_approval() {
    let mut world = failed("[{count: 1, checks: [smoke], approval: true}]");
    let of_first_run = world.token();
    world.cluster.remove(&world.check());
    world.started();
    world.annotate(names::APPROVE, &of_first_run);
    assert_eq!((world.fail_check(), world.state()), (String::new(), "Paused".into()));
    assert_eq!((world.approve(), world.state()), (String::new(), "AwaitingApproval".into()));
    // A Fleet takes no such XR for evidence.
    assert_has(&world.get(names::LEDGER).to_string(), &["overruled"]);
    assert_eq!((world.checks(), world.approve()), (vec![], "web-2 web-3 web-4".into()));
}

#[test]
fn the_emergency_token_skips_it() {
    let mut world = on_trial(CHECKED, JOB);
    assert_eq!((world.approve(), world.checks()), ("web-2 web-3 web-4".into(), vec![]));
}

#[test]
fn it_fails_at_its_timeout_which_the_ttl_does_not_outlast() {
    let mut world = on_trial(CHECKED, JOB);
    world.reconcile();
    assert_eq!(world.ttl_after(297), 3);
    assert_eq!((world.wait(299), world.state()), (String::new(), "Soaking".into()));
    assert_eq!((world.wait(1), world.pass_check()), (String::new(), String::new()));
    assert_has(&world.sequenced(), &["Paused", "check smoke, which has timed out"]);
}

#[test]
fn one_that_cannot_be_computed_keeps_the_gate_shut_and_its_token_starts_it_again() {
    let mut world =
        on_trial(CHECKED, "{apiVersion: batch/v1, kind: Job, spec: {url: '${xr.spec.url}'}}");
    assert_has(&world.sequenced(), &["it can't be computed: checks[0].resource.spec.url: "]);
    assert_eq!((world.wait(300), world.state()), (String::new(), "Paused".into()));
    world.set_spec("url", "http://web");
    assert_eq!((world.started(), world.checks()), (String::new(), vec![]));
    let message = world.sequenced();
    let retry = message.split(['=', ' ']).find(|word| word.starts_with("web-retry-")).unwrap();
    world.annotate(names::APPROVE, retry);
    assert_eq!((world.started(), world.started()), (String::new(), String::new()));
    assert_eq!((world.state(), world.pass_check()), ("Soaking".into(), "web-2 web-3 web-4".into()));
}

#[test]
fn one_that_fails_every_reconcile_is_given_up_after_a_minute() {
    let key = on_trial(CHECKED, JOB).check();
    let mut world = settled(&input(CHECKED, JOB));
    world.cluster.refusing.insert(key.as_str().into());
    world.set_spec("image", "v2");
    assert_eq!((world.roll(), world.wait(59)), (vec!["web-1".into()], String::new()));
    assert_eq!((world.state(), world.wait(1)), ("Soaking".into(), String::new()));
    assert_has(&world.sequenced(), &["Paused", "timed out (it has no object", "web-retry-"]);
    assert!(world.reconcile().desired.get(&key).is_none());
}

#[test]
fn a_pod_passes_only_once_it_has_succeeded() {
    let mut world = on_trial(CHECKED, "{apiVersion: v1, kind: Pod, spec: {}}");
    assert_eq!(world.report("{phase: Running, conditions: [{type: Ready, status: 'True'}]}"), "");
    assert_eq!(world.report("{phase: Succeeded}"), "web-2 web-3 web-4");
}

#[test]
fn a_fix_is_checked_anew_and_a_rollback_is_not() {
    let mut world = failed(CHECKED);
    assert_eq!((world.release("v3"), world.checks()), ("web-1".into(), vec![]));
    assert_eq!((world.roll(), world.fail_check()), (vec![], String::new()));
    assert_eq!((world.release("v1"), world.roll()), ("web-1".into(), vec![]));
    assert_eq!((world.state(), world.checks()), ("Released".into(), vec![]));
}

#[test]
fn nothing_that_befalls_the_canary_or_its_stage_clears_a_failure() {
    let mishaps: [fn(&mut World); 4] = [
        |it| it.cluster.remove("web-1"),
        |it| it.set_spec("replicas", 0),
        |it| it.input["groups"][0]["pacing"]["stages"][0]["count"] = 3.into(),
        |it| it.input["groups"][0]["errorBudget"] = json!({"allowedCount": 4}),
    ];
    for (at, mishap) in mishaps.into_iter().enumerate() {
        let mut world = failed(CHECKED);
        let key = world.check();
        mishap(&mut world);
        world.converge();
        world.set_spec("replicas", 4);
        world.converge();
        assert_eq!((world.check(), world.state()), (key, "Paused".into()), "{at}");
        assert!(["web-1", ""].contains(&&*world.on("v2")), "{at}");
    }
}

#[test]
fn a_pass_says_nothing_of_a_member_that_comes_on_trial_later() {
    let mut world = on_trial("[{count: 1, checks: [smoke], approval: true}]", JOB);
    world.pass_check();
    world.input["groups"][0]["pacing"]["stages"][0]["count"] = 2.into();
    assert_eq!(world.roll(), ["web-2"]);
    assert_eq!(world.get(&world.check())["spec"]["tests"], json!(["web-1", "web-2"]));
}

#[test]
fn a_gate_that_takes_no_more_members_tests_those_who_passed_the_last() {
    let world = on_trial("[{count: 1}, {percent: 25, checks: [smoke]}]", JOB);
    assert_eq!(world.get(&world.check())["spec"]["tests"], json!(["web-1"]));
}

#[test]
fn a_lost_ledger_takes_no_old_run_for_a_pass() {
    let mut world = failed(CHECKED);
    let old = world.check();
    world.cluster.remove(names::LEDGER);
    world.report("{conditions: [{type: Complete, status: 'True'}]}");
    assert_eq!((world.roll(), world.state()), (vec![], "Soaking".into()));
    assert_ne!(world.check(), old);
}

#[test]
fn a_reconcile_that_stops_before_the_ledger_runs_nothing_twice() {
    let mut world = settled(&input(CHECKED, JOB));
    world.release("v2");
    world.cluster.act("web-1", Act::Finish);
    let interrupted = |world: &mut World| {
        world.cluster.now += 1;
        world.cluster.interruption = Some(Interruption::Before(names::LEDGER.into()));
        world.reconcile();
        world.get(&world.check())["metadata"]["uid"].take()
    };
    world.reconcile();
    assert_eq!(world.checks(), NONE);
    let run = interrupted(&mut world);
    assert_eq!(interrupted(&mut world), run);
    world.started();
    world.cluster.settle(&world.check()).unwrap();
    assert_eq!((interrupted(&mut world), world.on("v2")), (run, "web-1".into()));
    assert_eq!((world.started(), world.checks()), ("web-2 web-3 web-4".into(), vec![]));
}

#[test]
fn it_holds_what_follows_and_other_steps_of_ours_leave_it_alone() {
    let later = format!(
        "{{groups: [{}], rules: [{{sequence: [web-.*, group/db]}}], preventRemoval: [.*], labels: {{}}}}",
        group("db", 1, "pacing: {}")
    );
    let mut world = World::new("{preventRemoval: [rollout.*]}", "{image: v1, replicas: 1}")
        .then(&format!("{{statusField: rollout, {}}}", input(CHECKED, JOB)))
        .then(&later);
    world.converge();
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["web-1"]);
    let labels = world.get(&world.check())["metadata"]["labels"].take();
    assert_eq!(labels, json!({names::CHECK: "smoke", names::COMPOSITE: "shop"}));
    assert_eq!((world.pass_check(), world.checks()), ("db-1".into(), vec![]));
}

#[test]
fn a_disposable_request_fails_once_it_has_no_tries_left() {
    let request = |settings: &str| {
        let body = format!(
            "{{apiVersion: http.m.crossplane.io/v1alpha2, kind: DisposableRequest, spec: {{forProvider: {{{settings}}}}}}}"
        );
        on_trial(CHECKED, &body)
    };
    let mut once = request("url: u");
    assert_eq!(once.get(&once.check())["spec"]["forProvider"]["rollbackRetriesLimit"], 1);
    once.report("{failed: 1, conditions: [{type: Synced, status: 'True'}]}");
    assert_eq!(once.state(), "Paused");
    let mut thrice = request("rollbackRetriesLimit: 3");
    thrice.report("{failed: 2, conditions: [{type: Synced, status: 'False'}]}");
    assert_eq!(thrice.report("{conditions: [{type: Ready, status: 'True'}]}"), "web-2 web-3 web-4");
}

#[test]
fn an_analysis_run_goes_by_a_phase_that_only_its_controller_can_write() {
    let run = "{apiVersion: argoproj.io/v1alpha1, kind: AnalysisRun, spec: {ttlStrategy: {}, metrics: []}, status: {phase: Successful}}";
    for (phase, state) in
        [("Running", "Soaking"), ("Inconclusive", "Paused"), ("Successful", "Waiting")]
    {
        let mut world = on_trial(CHECKED, run);
        assert_eq!(world.get(&world.check())["spec"], json!({"metrics": []}));
        world.edit(&world.check(), &["status", "phase"], &phase.into());
        let sent = world.reconcile().desired;
        assert!(sent.resources.iter().all(|(_, it)| it.body().get("status").is_none()));
        world.started();
        assert_eq!(world.state(), state);
    }
}

#[test]
fn the_format_is_frozen() {
    let frozen = yaml(include_str!("../../../../tests/fixtures/gates-v1.yaml"));
    let mut world = on_trial("[{count: 1, checks: [smoke]}, {count: 2, checks: [smoke]}]", JOB);
    world.pass_check();
    world.roll();
    world.fail_check();
    let written = [json!(world.check()), world.get(names::LEDGER)["data"]["ledger"].take()];
    assert_eq!(written, ["checkKey", "failedCheck"].map(|it| frozen[it].clone()));

    let object = (&json!({"data": {"ledger": frozen["everyField"]}})).into();
    let rewritten = rollout_core::kube::ledger::Ledger::read(&object).unwrap().to_data().unwrap();
    assert_eq!(rewritten.to_json().unwrap()["ledger"], frozen["everyField"]);
}

fn with(stages: &str, resource: &str) -> Case {
    Case::native(&format!("{{{}}}", input(stages, resource)))
}

fatal! {
    an_unknown_name: with("[{count: 1, checks: [smok]}]", JOB)
        => "groups[0].pacing.stages[0].checks[0]: no check is named \"smok\"; did you mean \"smoke\"",
    a_fixed_object_name: with(CHECKED, "{apiVersion: batch/v1, kind: Job, metadata: {name: n}}")
        => "checks[0].resource.metadata.name: each run of a check is a new object",
    a_name_that_is_no_label: Case::native("checks: [{name: a b, resource: {apiVersion: v1, kind: Pod}}]")
        => "checks[0].name: got \"a b\"; want up to 63 letters",
    a_timeout_of_zero: Case::native("checks: [{name: a, timeout: 0s, resource: {apiVersion: v1, kind: Pod}}]")
        => "checks[0].timeout: got \"0s\"; want a duration above zero",
    members_outside_a_check: Case::native("suspendWhen: size(members) > 0") => "suspendWhen: cannot compile",
    a_check_in_a_fleet: Case::native("{kind: Fleet, composition: c, pacing: {stages: [{count: 1, checks: [a]}]}}")
        => "pacing.stages[0].checks: a Fleet composes nothing",
}

#[test]
fn the_ttl_grows_while_a_check_runs_and_is_short_until_the_ledger_has_its_result() {
    let mut world = on_trial(CHECKED, JOB);
    world.reconcile();
    assert_eq!([0, 4, 60].map(|seconds| world.ttl_after(seconds)), [1, 4, 15]);
    world.cluster.settle(&world.check()).unwrap();
    assert_eq!(world.ttl_after(60), 1);
}
