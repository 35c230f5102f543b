//! `composite` and `conditionTarget`.

use rollout_testkit::{thing, yaml};
use rollout_wire::proto::{Status, Target};
use serde_json::json;

use crate::harness::{Case, Outcome};

const ID: &str = "observed.resources.db.resource.metadata.name";

fn status(fields: &str) -> Case {
    Case::native(&format!("composite: {{status: {{{}}}}}", fields.replace("ID", ID)))
}

#[test]
fn status_merges_into_what_earlier_steps_wrote() {
    let earlier = yaml("{kept: 1, db: {kept: 2, id: old}, tags: {kept: 3}, zones: [old]}");
    let case = status("db: {id: '${ID}'}, tags: \"${{'new': 4}}\", zones: [new], none: '${xr.spec.?a}', nil: null")
        .set(&["desired", "composite", "resource", "status"], earlier)
        .observed("db");
    let merged = "{kept: 1, db: {kept: 2, id: db}, tags: {kept: 3, new: 4}, zones: [new]}";
    assert_eq!(case.run().status(), yaml(merged));
}

#[test]
fn a_field_that_can_not_be_computed_keeps_its_observed_value_or_is_left_out() {
    let case = status("db: {id: '${ID}', new: '${ID}', size: 2}, ids: [a, '${ID}']")
        .xr("status", "{db: {id: old, size: 1}, ids: [a, old], other: 1}");
    assert_eq!(case.run().status(), yaml("{db: {id: old, size: 2}, ids: [a, old]}"));
}

#[test]
fn a_field_that_waits_holds_nothing_up_but_is_named() {
    let sequenced = status("id: '${ID}'").run().condition("Sequenced");
    assert!(
        sequenced.starts_with("Released: no resource waits; composite.status.id: cannot"),
        "{sequenced}"
    );
}

fn condition(fields: &str) -> Case {
    let entry = format!("{{type: DbReady, {}}}", fields.replace("ID", ID));
    Case::native(&format!("composite: {{conditions: [{entry}]}}"))
}

/// `Status Reason: message`.
fn reported(outcome: &Outcome) -> String {
    let condition = outcome.0.conditions.iter().find(|it| it.r#type == "DbReady").unwrap();
    let status = match condition.status() {
        Status::ConditionTrue => "True",
        Status::ConditionFalse => "False",
        _ => "Unknown",
    };
    format!("{status} {}", outcome.condition("DbReady"))
}

macro_rules! reports {
    ($($name:ident: $case:expr => $reported:expr,)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(reported(&$case.run()), $reported);
        }
    )*};
}

const EXISTS: &str = "when: has(observed.resources.db), reason: Created, message: 'it is ${ID}'";

reports! {
    a_true_condition_has_its_reason_and_message: condition(EXISTS).observed("db") => "True Created: it is db",
    a_false_one_denies_a_reason_that_is_written_out: condition(EXISTS) => "False NotCreated: ",
    a_computed_reason_serves_both: condition("when: 'false', reason: 'No${1}', message: why") => "False No1: why",
    without_when_it_is_true: condition("reason: Always") => "True Always: ",
    a_message_that_waits_keeps_its_observed_text:
        condition("reason: Fine, message: '${ID}'").xr("status", "{conditions: [{type: DbReady, status: 'True', message: old}]}") => "True Fine: old",
    a_reason_that_waits_does_not_keep_that_of_another_status:
        condition("reason: '${ID}'").xr("status", "{conditions: [{type: DbReady, status: 'False', reason: Bad}]}") => "True Waiting: ",
}

#[test]
fn a_condition_that_can_not_be_computed_is_unknown() {
    let reported = reported(&condition("when: \"ID == 'db'\", reason: Named").run());
    assert!(
        reported.starts_with("Unknown Waiting: composite.conditions[0].when: cannot"),
        "{reported}"
    );
}

#[test]
fn every_condition_goes_to_the_target() {
    let targets = |case: Case| {
        case.run()
            .0
            .conditions
            .iter()
            .map(rollout_wire::proto::Condition::target)
            .collect::<Vec<_>>()
    };
    assert_eq!(targets(condition("reason: A")), [Target::Composite; 4]);
    let to_claim =
        condition("reason: A").set(&["input", "conditionTarget"], "CompositeAndClaim".into());
    assert_eq!(targets(to_claim), [Target::CompositeAndClaim; 4]);
}

fn details() -> Case {
    let password = "observed.resources.db.connection_details.password";
    Case::native(&format!(
        "composite: {{connectionDetails: {{password: '${{{password}}}', url: 'db://u:${{{password}}}@h', \
         port: '${{5432}}', none: '${{xr.spec.?a}}'}}}}"
    ))
}

fn published(case: &Case) -> serde_json::Value {
    let outcome = case.run();
    let details = &outcome.desired().composite.as_ref().unwrap().connection_details;
    details.iter().map(|(key, value)| (key, String::from_utf8_lossy(value))).collect()
}

#[test]
fn connection_details_stay_bytes_and_join_those_of_earlier_steps() {
    let case = details()
        .set(
            &["observed", "resources", "db"],
            json!({"resource": thing("db"), "connectionDetails": {"password": "pw"}}),
        )
        .set(&["desired", "composite", "connectionDetails"], json!({"kept": "1", "port": "1"}));
    assert_eq!(
        published(&case),
        json!({"kept": "1", "password": "pw", "port": "5432", "url": "db://u:pw@h"})
    );
}

#[test]
fn a_connection_detail_that_waits_keeps_its_observed_value() {
    let case =
        details().set(&["observed", "composite", "connectionDetails"], json!({"password": "old"}));
    assert_eq!(published(&case), json!({"password": "old", "port": "5432"}));
}

#[test]
fn a_modern_xr_is_warned_that_it_publishes_no_details() {
    assert!(
        details()
            .xr("spec", "{crossplane: {}}")
            .run()
            .condition("Configured")
            .contains("only for a legacy XR")
    );
    assert_eq!(details().run().condition("Configured"), "Valid: there are no warnings");
}

fatal! {
    a_mistake_that_live_state_has_no_part_in_is_fatal: status("a: '${xr.spec.nope}'") => "composite.status.a: cannot evaluate",
    crossplanes_fields_are_refused: status("conditions: []") => "composite.status.conditions: Crossplane writes this field",
    the_status_field_is_refused: status("rollout: {a: 1}").set(&["input", "statusField"], "rollout".into()) => "statusField writes there too",
    a_reserved_type_is_refused: Case::native("composite: {conditions: [{type: Ready, reason: A}]}") => "\"Ready\" is set by Crossplane",
    our_own_type_is_refused: Case::native("{conditionPrefix: Db, composite: {conditions: [{type: DbSequenced, reason: A}]}}") => "choose another type",
    a_key_that_no_secret_takes_is_refused: Case::native("composite: {connectionDetails: {'a b': c}}") => "a Secret's key has",
}
