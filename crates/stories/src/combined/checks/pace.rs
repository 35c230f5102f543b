//! A rollout keeps to its cap, its location and a suspension, among all the other features.
//! The tests in `promises` cover its stages and failures.

use std::collections::BTreeSet;

use super::{Finding, Round};
use crate::combined::{order::is_in_turn, pacing::location as location_of};

pub fn cap(round: &Round) -> Finding {
    round.groups().find_map(|group| {
        let (mut started, cap) = (round.started_in(&group), group.pacing.cap);
        let mut busy = group.keys(|it| !started.contains(&it.key) && group.is_surely_in_flight(it));
        let replacing: Vec<_> =
            round.history.replacing().filter(|key| group.component.owns(key)).collect();
        if group.pacing.deadline.is_some() {
            // One that has failed by its deadline may be tolerated.
            started.retain(|key| !replacing.contains(key));
        } else {
            busy.extend(replacing.into_iter().filter(|key| !started.contains(key)));
        }
        (!started.is_empty() && started.len() + busy.len() > cap)
            .then(|| format!("{started:?} started beside {busy:?}, with a cap of {cap}"))
    })
}

pub fn location(round: &Round) -> Finding {
    let groups = round.groups().filter(|group| group.pacing.has_locations);
    groups.filter(|_| !round.history.may_roll_back()).find_map(|group| {
        let updated = round.updated_in(&group);
        let busy = group.keys(|it| {
            updated.contains(&it.key) || it.past.was_updated && group.is_surely_in_flight(it)
        });
        let locations: BTreeSet<_> = busy.iter().map(|key| location_of(key)).collect();
        (!updated.is_empty() && locations.len() > 1)
            .then(|| format!("{busy:?} are in flight together"))
    })
}

pub fn suspension(round: &Round) -> Finding {
    let oracle = round.oracle;
    let waits = |key: &&str| {
        let (at, _) = oracle.component(key).unwrap();
        (1..=oracle.composition.last_step).any(|step| is_in_turn(oracle, at, step))
            && !round.history.members[*key].is_in_doubt
    };
    let updated = round.changed().filter(|_| oracle.is_suspended).find(waits);
    updated.map(|key| format!("{key} was updated"))
}
