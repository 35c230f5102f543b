//! A Job under `replace` runs before each release.

use super::*;
use crate::paced::VM;

const JOB: &str = "{apiVersion: batch/v1, kind: Job, spec: {template: {spec: {containers: [
    {name: migrate, image: '${xr.spec.image}'}]}}}}";

/// `app` is one resource, or a paced group of one.
fn release(is_paced: bool) -> World {
    let groups = if is_paced { "[{name: app, members: [app], pacing: {}}]" } else { "[]" };
    let input = format!(
        "{{resources: [{{name: migrate, resource: {JOB}}}, {{name: app, resource: {VM}}}], groups: {groups},
          rules: [{{sequence: [migrate, app]}}], replace: [{{match: [migrate]}}]}}"
    );
    let mut world = World::new(&input, "{image: v1}");
    world.converge();
    world
}

impl World {
    fn app(&self) -> Json {
        self.get("app")["spec"]["forProvider"]["image"].clone()
    }

    fn assert_runs_again(&mut self) {
        assert_eq!(self.turnover(), ["migrate", "migrate"]);
    }
}

#[test]
fn the_app_waits_until_the_new_run_has_completed() {
    let mut world = release(false);
    world.set_spec("image", "v2");
    world.assert_runs_again();
    assert_eq!(world.app(), "v1");
    assert_eq!((world.lost(), world.app()), (String::new(), "v2".into()));
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn a_failed_run_stops_the_app_and_deleting_it_runs_it_again() {
    let mut world = release(false);
    world.set_spec("image", "v2");
    world.assert_runs_again();
    world.cluster.fail("migrate").unwrap();
    assert_eq!((world.turnover(), world.app()), ([""; 2].map(String::from), "v1".into()));
    assert_has(&world.sequenced(), &["Paused: ", "app waits for migrate, which has failed"]);
    world.cluster.remove("migrate");
    assert_eq!(world.turnover(), ["", "migrate"]);
    world.converge();
    assert_eq!(world.app(), "v2");
}

#[test]
fn a_run_is_not_cut_short_unless_it_is_accepted_past_its_deadline() {
    let mut world = release(false);
    world.set_spec("image", "v2");
    world.assert_runs_again();
    world.set_spec("image", "v3");
    assert_eq!(world.turnover(), ["", ""]);
    assert_has(&world.sequenced(), &["Waiting: ", "until their last run has finished: migrate"]);

    world.wait(3_600);
    assert_has(&world.sequenced(), &["Paused: "]);
    world.annotate(names::APPROVE, &world.token());
    world.assert_runs_again();
    assert_eq!(world.app(), "v1");
    world.converge();
    assert_eq!((world.app(), world.sequenced()), ("v3".into(), "Released: nothing waits".into()));
}

#[test]
fn a_rollback_waits_for_no_job() {
    for is_paced in [false, true] {
        let mut world = release(is_paced);
        world.set_spec("image", "v2");
        world.assert_runs_again();
        world.cluster.settle("migrate").unwrap();
        world.turnover();
        world.after(Act::Fail, "app");
        assert_eq!(world.app(), "v2");

        world.set_spec("image", "v1");
        world.assert_runs_again();
        assert_eq!(world.app(), "v1");
    }
}

#[test]
fn a_finished_job_is_never_left_to_expire() {
    let mut world = release(false);
    world.input["resources"][0]["resource"]["spec"]["ttlSecondsAfterFinished"] = 60.into();
    assert_eq!(world.turnover(), ["", ""]);
    assert_eq!(world.get("migrate")["spec"]["ttlSecondsAfterFinished"], Json::Null);
    assert_has(
        &world.condition("Configured"),
        &["ttlSecondsAfterFinished is taken out of \"migrate\""],
    );
}

#[test]
fn dropping_a_field_of_the_template_runs_it_again_and_a_label_does_not() {
    let mut world = release(false);
    let template = &mut world.input["resources"][0]["resource"]["spec"]["template"];
    template["spec"]["serviceAccountName"] = "a".into();
    world.assert_runs_again();
    world.converge();
    world.input["resources"][0]["resource"]["metadata"] = json!({"labels": {"team": "a"}});
    assert_eq!(world.turnover(), ["", ""]);
    world.input["resources"][0]["resource"] = yaml(JOB);
    world.assert_runs_again();
}

#[test]
fn the_api_servers_refusal_suggests_the_entry() {
    let mut world = release(false);
    world.input["replace"] = Json::Null;
    world.converge();
    world.set_spec("image", "v2");
    assert_eq!(world.turnover(), ["", ""]);
    let suggestion = r#"Kubernetes can't change spec.template of migrate; to delete it and create it again, add to replace: {match: ["migrate"]}"#;
    assert_has(&world.condition("Configured"), &[suggestion]);
    world.input["replace"] = yaml("[{match: [migrate]}]");
    world.assert_runs_again();
}

#[test]
fn accepting_one_run_cuts_no_later_one_short() {
    let mut world = release(false);
    world.set_spec("image", "v2");
    world.assert_runs_again();
    world.cluster.fail("migrate").unwrap();
    world.turnover();
    world.annotate(names::APPROVE, &world.token());
    world.turnover();
    world.cluster.remove("migrate");
    assert_eq!(world.turnover(), ["", "migrate"]);
    world.set_spec("image", "v3");
    assert_eq!(world.turnover(), ["", ""]);
}

#[test]
fn deleting_a_finished_job_starts_no_migration_of_a_suspended_release() {
    for is_annotated in [false, true] {
        let mut world = release(false);
        world.input["suspendWhen"] = (!is_annotated).to_string().into();
        world.annotate(names::SUSPEND, &is_annotated.to_string());
        world.converge();
        world.set_spec("image", "v2");
        world.cluster.remove("migrate");
        assert_eq!(world.turnover(), ["", ""]);
        world.input["suspendWhen"] = "false".into();
        world.annotate(names::SUSPEND, "false");
        assert_eq!(world.turnover(), ["", "migrate"]);
    }
}
