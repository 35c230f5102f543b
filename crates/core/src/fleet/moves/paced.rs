//! Takes the group through `assess` and `decide`. No XR moves in any other way.

use rollout_base::fault::Fault;

use super::{
    Moves, State,
    group::Group,
    notes::{self, Moment},
    role::{self, Judge, Judged, Role},
};
use crate::{
    assess,
    assess::{Health, Memory, Tracked},
    call::Call,
    common::id::GroupId,
    decide,
    decide::{Gate, Rollout},
    fleet::fetch::Found,
    kube::{fleet_mark::FleetMark, record::Admission},
    render::{Roster, Summary},
    respond,
    respond::Outcome,
};

/// Adds the group's moves, counts and state to `moves`. Returns the admission for an XR that is
/// enrolled in the middle of the change.
pub fn decide<'m>(
    call: &mut Call,
    judge: &Judge<'m>,
    group: Group<'m>,
    found: &Found,
    moves: &mut Moves<'m>,
) -> Result<Option<Admission>, Fault> {
    let members: Vec<_> =
        group.members.iter().map(|it| (it.member, it.role, it.trouble())).collect();
    let roster = Roster::of_one_group(members.iter().map(|it| judge.resource(it.0)).collect());
    let mut noted: Vec<_> = group.excused.iter().map(|it| (*it, it.mark.excused())).collect();
    for it in group.members.iter().filter(|it| it.member.mark.moved.is_none()) {
        noted.extend(notes::news_of_excused(it, call.now).map(|mark| (it.member, mark)));
    }
    let tracked = group.members.into_iter().map(|it| as_counted(call, it, moves)).collect();
    let allowance = judge.allowance.clone().at_most(group.most_in_flight);
    let mut assessment = assess::of_one_group(call, &roster, tracked, allowance, &judge.change)?;

    // Crossplane knows already that no XR could work on the target.
    let is_invalid = found.target.condition("ValidPipeline").is_some_and(|it| it.is_false());
    let hold = (is_invalid.then_some(State::Paused))
        .or(assessment.controls.is_suspended.then_some(State::Suspended));
    assessment.controls.is_suspended |= is_invalid;
    let mut decisions = decide::run(&assessment, call.now, call.budget)?;
    // XRs that wait for a fix use up the budget, but it is the gate that keeps the fix from them.
    for rollout in &mut decisions.rollouts {
        rollout.is_paused &= !rollout.gate.holds_successors() || rollout.is_bad();
    }
    let outcome = Outcome { roster, summary: Summary::default(), assessment, decisions };
    let rollout = &outcome.decisions.rollouts[GroupId(0)];

    for (id, admission) in &rollout.sent {
        let ((member, _, was), admission) = (members[*id], Some(admission.clone()));
        let mark =
            FleetMark { admission, moved: Some(call.now), was, ..FleetMark::at(&judge.target) };
        moves.writes.push((member, mark));
    }
    let moment =
        Moment { has_passed: rollout.gate == Gate::Passed, is_at_work: is_at_work(rollout) };
    for (&(member, role, _), facts) in members.iter().zip(&outcome.assessment.resources) {
        if let (Role::Moved | Role::NoWorse, Some(tracked)) = (role, &facts.tracked) {
            noted.extend(notes::news(&member.mark, tracked, moment).map(|mark| (member, mark)));
        }
    }
    noted.sort_by_key(|(member, mark)| notes::can_wait(&member.mark, mark));
    moves.add_batch(noted);

    moves.in_flight = rollout.in_states(&[decide::State::InFlight]).count() + rollout.sent.len();
    moves.failed = rollout.failed().len();
    moves.updated += rollout.in_states(&[decide::State::Updated, decide::State::Unready]).count();
    let state = state(rollout, hold, group.has_left_out);
    moves.state = moves.state.max(state);
    if is_invalid {
        moves.details.push("Crossplane finds the revision's pipeline invalid".to_owned());
    }
    if state != State::Released || moves.failed > 0 {
        moves.details.extend(respond::rollout_details(call, &outcome));
    } else {
        for id in rollout.in_states(&[decide::State::Unready]) {
            moves.remark(members[id].0, "unready since they settled on this revision");
        }
    }
    if group.has_stand_ins {
        moves.details.push(
            "no settled XR can try this revision, so an unsettled one must settle on it first (choose another with filter)".to_owned(),
        );
    }
    for id in rollout.in_states(&[decide::State::Down]) {
        if outcome.decisions.resources[id].reason().is_some() {
            moves.remark(members[id].0, "unsettled since an earlier move, and so next to be moved");
        }
    }
    Ok(rollout.newcomer())
}

/// Troubles of an XR's own take no slot and no budget, so the group is not told of them.
fn as_counted<'m>(call: &Call, judged: Judged<'m>, moves: &mut Moves<'m>) -> Tracked {
    let Judged { member, role, mut tracked } = judged;
    if role == Role::Uncounted {
        let Memory { record, progress, .. } = role::memory(call, &member.mark.uncounted());
        (tracked.record, tracked.progress) = (record, progress);
        if tracked.is_down() {
            moves.remark(member, "on this revision and unsettled, but not counted");
        }
    }
    if matches!(role, Role::Uncounted | Role::Troubled | Role::Suspended) {
        tracked.health = Health::Settled;
        tracked.failures.clear();
    }
    tracked
}

fn has_outdated(rollout: &Rollout) -> bool {
    rollout.members.iter().any(|member| member.state.is_outdated())
}

fn is_at_work(rollout: &Rollout) -> bool {
    has_outdated(rollout)
        || rollout.in_states(&[decide::State::InFlight]).next().is_some()
        || rollout.gate != Gate::Passed
        || rollout.has_too_many_failed()
}

/// `hold` says why nothing at all may move, if it may not.
fn state(rollout: &Rollout, hold: Option<State>, has_left_out: bool) -> State {
    // What fails long after the last move is its owner's business.
    match (hold, &rollout.gate) {
        _ if rollout.is_bad() || rollout.is_paused && is_at_work(rollout) => State::Paused,
        (Some(hold), _) if has_outdated(rollout) || has_left_out => hold,
        (_, Gate::AwaitingApproval(_)) => State::AwaitingApproval,
        _ if is_at_work(rollout) => State::Waiting,
        _ => State::Released,
    }
}
