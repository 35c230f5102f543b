use rollout_core::kube::{ledger::RolloutState, names};
use rollout_testkit::{assert_has, yaml};
use rollout_wire::Document;
use serde_json::{Value as Json, json};

use crate::{Choice, Found, Rollout, Verdict, choose, details, table, verdict};

const STAGE: &str = "{token: web-1-a, purpose: approveStage, group: web, keys: [web-1], count: 1}";
const DATA: &str = "{token: data-remove-a, purpose: loseData, keys: [db], count: 3}";
const ALL: &str = "{token: web-all-a, purpose: skipGates, group: web, count: 0}";

fn ledger(content: &Json) -> Document {
    let metadata = json!({
        "name": "shop-1", "namespace": "team", "labels": {names::STATE: "AwaitingApproval"},
        "ownerReferences": [{"kind": "Shop", "name": "shop"}],
    });
    (&json!({"metadata": metadata, "data": {"ledger": content.to_string()}})).into()
}

fn offering(offers: &[&str]) -> Document {
    ledger(&yaml(&format!("{{v: 1, offers: [{}]}}", offers.join(", "))))
}

fn chosen(offers: &[&str], choice: &Choice) -> Result<Vec<String>, String> {
    let rollout = Rollout::of_ledger(&offering(offers));
    let tokens =
        choose(&rollout, choice).map(|all| all.iter().map(|it| it.token.clone()).collect());
    tokens.map_err(|failure| failure.to_string())
}

#[test]
fn the_page_shows_what_status_prints_for_a_frozen_ledger() {
    let frozen = yaml(include_str!("../../../tests/fixtures/ledger-v1.yaml"));
    let content: Json = frozen["awaitingApproval"].as_str().unwrap().parse().unwrap();
    let shown = details(&Rollout::of_ledger(&ledger(&content)));
    assert_has(include_str!("../../../docs/steering.md"), &[&shown]);
}

#[test]
fn a_dropped_member_is_not_counted() {
    let members = json!({"a": {"part": "due"}, "b": {"part": "due", "dropped": true}});
    let content = json!({"v": 1, "groups": {"web": {"members": members}}});
    assert_eq!(Rollout::of_ledger(&ledger(&content)).groups[0].total, 1);
}

#[test]
fn text_from_the_cluster_controls_no_terminal() {
    let content =
        json!({"v": 1, "groups": {"\u{1b}[2J": {"stage": 1, "members": {"a\nb\u{202e}": {}}}}});
    let shown = details(&Rollout::of_ledger(&ledger(&content)));
    assert_has(&shown, &[r"\u{1b}[2J", r"a\nb\u{202e}"]);
}

#[test]
fn a_ledger_that_cannot_be_read_still_has_its_row() {
    let shown = table(&[Rollout::of_ledger(&ledger(&json!({"v": 2})))]);
    assert_has(&shown, &["shop/shop", "AwaitingApproval", "of a newer release"]);
}

#[test]
fn approve_gives_one_token_and_never_guesses() {
    let (asked, unasked) =
        (Choice::Awaited { is_confirmed: true }, Choice::Awaited { is_confirmed: false });
    assert_eq!(chosen(&[STAGE, ALL], &unasked).unwrap(), ["web-1-a"]);
    assert_eq!(chosen(&[STAGE, ALL], &Choice::Emergency).unwrap(), ["web-all-a"]);
    assert_eq!(chosen(&[DATA], &asked).unwrap(), ["data-remove-a"]);
    assert_eq!(chosen(&[DATA, STAGE], &Choice::Named("web-1-a".into())).unwrap(), ["web-1-a"]);
    for (offers, choice, said) in [
        (&[DATA][..], &unasked, "--token data-remove-a would LOSE THE DATA of db and 2 more"),
        (&[DATA, STAGE], &asked, "several tokens"),
        (&[ALL], &asked, "waits for no token"),
        (&[DATA], &Choice::Emergency, "no gate ahead"),
        (&[STAGE], &Choice::Named("web-1-b".into()), "no use for the token"),
    ] {
        assert_has(&chosen(offers, choice).unwrap_err(), &[said]);
    }
}

#[test]
fn a_wait_ends_only_on_a_report_that_is_up_to_date() {
    let window = "{token: t, purpose: skipWindows, count: 0}";
    let stopped = Verdict::Stopped;
    for (reason, seen, ready, annotations, offers, expected) in [
        ("Released", 2, "True", json!({}), &[][..], Verdict::Released),
        ("Released", 1, "True", json!({}), &[], Verdict::Pending),
        ("Released", 2, "False", json!({}), &[], Verdict::Pending),
        ("Soaking", 2, "True", json!({}), &[ALL], Verdict::Pending),
        ("Paused", 2, "True", json!({}), &[], stopped(RolloutState::Paused)),
        (
            "AwaitingApproval",
            2,
            "True",
            json!({names::APPROVE: "old"}),
            &[STAGE],
            stopped(RolloutState::AwaitingApproval),
        ),
        (
            "AwaitingApproval",
            2,
            "True",
            json!({names::APPROVE: "web-1-a"}),
            &[STAGE],
            Verdict::Pending,
        ),
        (
            "Suspended",
            2,
            "True",
            json!({names::SUSPEND: "true"}),
            &[],
            stopped(RolloutState::Suspended),
        ),
        ("Suspended", 2, "True", json!({}), &[window], stopped(RolloutState::Suspended)),
        ("Suspended", 2, "True", json!({}), &[], Verdict::Pending),
    ] {
        let conditions = json!([
            {"type": "Synced", "status": "True", "observedGeneration": 2},
            {"type": names::OBSERVED, "message": seen.to_string()},
            {"type": "Ready", "status": ready},
            {"type": "Sequenced", "reason": reason},
        ]);
        let subject = json!({"metadata": {"generation": 2, "annotations": annotations}, "status": {"conditions": conditions}});
        let rollout = Rollout::of_xr(&(&subject).into(), Some(&offering(offers)));
        assert_eq!(verdict(&Found { rollout, subject: subject.clone() }), expected, "{subject}");
    }
}

#[test]
fn a_wait_goes_on_while_a_resource_fails_that_no_rollout_covers() {
    let subject = yaml(
        "{metadata: {generation: 1}, status: {conditions: [{type: Synced, status: 'True'},
          {type: RolloutObserved, message: '1'},
          {type: Ready, status: 'True'}, {type: ResourcesHealthy, status: 'False', message: 'failing: db'}]}}",
    );
    let rollout = Rollout::of_xr(&(&subject).into(), None);
    assert_has(&details(&rollout), &["its failing resources", "failing: db"]);
    assert_eq!(verdict(&Found { rollout, subject }), Verdict::Pending);
}

#[test]
fn a_wait_trusts_no_report_but_our_own() {
    let foreign =
        "[{type: Synced, status: 'True', observedGeneration: 1}, {type: Ready, status: 'True'}]";
    for (conditions, expected) in [("[]", Verdict::Pending), (foreign, Verdict::Unknowable)] {
        let subject =
            yaml(&format!("{{metadata: {{generation: 1}}, status: {{conditions: {conditions}}}}}"));
        let rollout = Rollout::of_xr(&(&subject).into(), None);
        assert_eq!(verdict(&Found { rollout, subject }), expected);
    }
}
