//! Updates wait for their stage, their location, and the end of a suspension.

use std::collections::BTreeSet;

use super::{Finding, Round};
use crate::combined::{order::is_in_turn, pacing::location as location_of, status::is_healthy};

/// The history says which stages may be over: filled, settled, soaked and approved.
pub fn check(round: &Round) -> Finding {
    round.groups().find_map(|group| {
        let started = group
            .keys(|it| round.updated_in(&group).contains(&it.key) && !group.may_need_repair(it));
        let rollout = Some(group.rollout).filter(|it| Some(&it.target) == group.wanted());
        let (cleared, earlier, touched) =
            rollout.map_or((0, 0, 0), |it| (it.cleared, it.staged.len(), it.touched));
        let most = group.pacing.stages().nth(cleared)?.takes(touched.max(group.members.len()));
        (!started.is_empty() && earlier + started.len() > most).then(|| {
            format!("{started:?} followed {earlier} others, but stage {} takes {most}", cleared + 1)
        })
    })
}

pub fn location(round: &Round) -> Finding {
    round.groups().filter(|group| group.pacing.has_locations).find_map(|group| {
        let updated = round.updated_in(&group);
        let is_well = |key: &str| group.member(key).is_some_and(|it| !group.may_be_down(it));
        let key = updated.iter().find(|key| is_well(key))?;
        let busy = group.keys(|it| {
            updated.contains(&it.key) && is_well(it.key)
                || it.past.was_updated && group.is_surely_in_flight(it)
        });
        if busy.iter().map(|key| location_of(key)).collect::<BTreeSet<_>>().len() > 1 {
            return Some(format!("{busy:?} are in flight together"));
        }
        // Whatever is under way in a location, such as a repair, may make it the first.
        let is_calm = group.members.iter().all(|it| {
            it.past.has_surely_settled && is_healthy(it.object) && round.is_applied(it.key)
        }) && group.members.len() == round.oracle.counts[group.at];
        let skipped =
            group.keys(|it| it.past.is_outdated() && location_of(it.key) < location_of(key));
        (is_calm && !skipped.is_empty()).then(|| format!("{key} went before {skipped:?}"))
    })
}

pub fn suspension(round: &Round) -> Finding {
    let oracle = round.oracle;
    let waits = |key: &&String| {
        let (at, _) = oracle.component(key).unwrap();
        (1..=oracle.composition.last_step).any(|step| is_in_turn(oracle, at, step))
            && !round.history.members[*key].is_in_doubt
    };
    let updated = round.updated.iter().filter(|_| oracle.is_suspended).find(waits);
    updated.map(|key| format!("{key} was updated"))
}
