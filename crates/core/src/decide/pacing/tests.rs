//! Tables over [`survey`], with no simulator.

use rollout_testkit::yaml;

use super::{Gate, survey};
use crate::{
    assess::{Controls, Health, Member, PacedGroup, Tracked},
    common::id::{GroupId, ResourceId},
    input::StageSize,
    render::{Allowance, Stage},
};

const NOW: i64 = 1_000;

/// The gate of four members that go from revision 1 to 2. Each word of `members` is a part in the
/// change, with `!` for a failure and `~` for a member on its way.
fn gate(stages: &[(usize, i64, bool)], passed: &str, members: &str, budget: usize) -> Gate {
    let (mut entries, mut facts) = (serde_json::Map::new(), Vec::new());
    for (at, word) in members.split(' ').enumerate() {
        let (key, part) = (format!("m{at}"), word.trim_end_matches(['!', '~']));
        entries.insert(key.clone(), yaml(&format!("{{base: '1', target: '2', part: {part}}}")));
        let health = match word.strip_prefix(part) {
            Some("!") => Health::Failed,
            Some("~") => Health::Starting,
            _ => Health::Settled,
        };
        let live = Some(if part == "due" { "1" } else { "2" }.into());
        let member = Member::new(ResourceId(at), key.into(), &Tracked::default());
        facts.push(Member { live, wanted: Some("2".into()), health, ..member });
    }
    let change = yaml(&format!("{{id: c, size: 4, steadySince: 900, passed: [{passed}]}}"));
    let ledger = serde_json::json!({"groups": {"g": {"change": change, "members": entries}}});
    let stage = |&(count, soak, approval)| Stage {
        size: StageSize::Count(count),
        soak,
        approval,
        checks: [].into(),
    };
    let allowance = Allowance {
        stages: stages.iter().map(stage).collect(),
        error_budget: Some((budget, 0.0)),
        deadline: 3_600,
        ..Allowance::default()
    };
    let group = PacedGroup {
        id: GroupId(0),
        name: "g".into(),
        ledger_name: "g".into(),
        allowance: Some(allowance),
        members: facts,
        leaving: Vec::new(),
        seed: None,
        seen_since: NOW,
    };
    match survey(&group, &serde_json::from_value(ledger).unwrap(), &Controls::default(), NOW).gate {
        Gate::AwaitingApproval(_) => approval(),
        other => other,
    }
}

fn approval() -> Gate {
    Gate::AwaitingApproval(String::new())
}

fn open(room: usize) -> Gate {
    Gate::Open { room, only_touched: false }
}

#[test]
fn a_stage_fills_settles_soaks_and_is_approved_in_that_order() {
    for (stage, members, expected) in [
        ((2, 200, true), "trial due due due", open(1)),
        ((2, 200, true), "trial trial~ due due", Gate::Settling),
        ((2, 200, true), "trial trial due due", Gate::Soaking(1_101)),
        ((2, 100, true), "trial trial due due", Gate::Soaking(1_001)),
        ((2, 99, true), "trial trial due due", approval()),
        ((2, 99, false), "trial trial due due", Gate::Recording),
    ] {
        assert_eq!(gate(&[stage], "", members, 0), expected, "{stage:?} {members}");
    }
}

#[test]
fn a_stage_needs_a_settled_member_of_its_own_whatever_the_budget() {
    let (stages, first) =
        ([(1, 0, false), (3, 0, false)], "{members: 1, soak: 0, approval: false}");
    for (passed, members, budget, expected) in [
        ("", "trial! due due due", 0, Gate::Settling),
        ("", "trial! due due due", 3, Gate::Unproven),
        (first, "passed trial! trial! due", 3, Gate::Unproven),
        (first, "passed trial! trial due", 3, Gate::Recording),
        (first, "passed~ trial trial due", 3, Gate::Settling),
    ] {
        assert_eq!(gate(&stages, passed, members, budget), expected, "{members} {budget}");
    }
}

#[test]
fn a_passed_gate_covers_only_stages_that_ask_no_more() {
    let passed = "{members: 2, soak: 60, approval: false}";
    for (stage, expected) in [
        ((2, 60, false), Gate::Passed),
        ((1, 30, false), Gate::Passed),
        ((1, 0, true), approval()),
        ((2, 200, false), Gate::Soaking(1_101)),
        ((3, 0, false), open(1)),
    ] {
        assert_eq!(gate(&[stage], passed, "passed passed due due", 0), expected, "{stage:?}");
    }
}

#[test]
fn carried_members_pass_every_gate_before_an_untouched_one_starts() {
    let stages = [(1, 0, false), (3, 0, true)];
    assert_eq!(gate(&stages, "", "carried due due due", 0), approval());
    assert_eq!(gate(&stages, "", "aside excused! due due", 0), open(1));
}
