//! The stops that a person may overrule, and their tokens.

use std::collections::{BTreeMap, BTreeSet};

use rollout_wire::{Text, short_hash};

use super::{Action, Blocker, Decision, Reason, Rollout};
use crate::{
    assess::{Assessment, Controls, Health, Standing, TOKEN_DIGITS, Tracked},
    common::id::ResourceId,
    input::DEFAULT_DEADLINE,
    kube::ledger::{Ledger, Refusal},
};

/// Unhealthy resources that keep others from going on.
pub struct Stop {
    /// Each key, with the revision at which the token accepts it.
    pub members: Vec<(Text, Text)>,
    token: String,
    has_failure: bool,
    /// The annotation has the token, which takes effect once the ledger shows it.
    pub is_overruled: bool,
}

impl Stop {
    /// `occasion` keeps the token from fitting the same members another time.
    pub fn new(
        name: &str,
        occasion: &str,
        members: Vec<(Text, Text)>,
        has_failure: bool,
        controls: &Controls,
    ) -> Option<Self> {
        let named = members.iter().flat_map(|(key, revision)| [&**key, revision]);
        let parts: Vec<&str> = [&controls.salt, occasion].into_iter().chain(named).collect();
        let token = (!members.is_empty()).then(|| token(name, "accept", &parts))?;
        Some(Self { is_overruled: controls.has(&token), members, token, has_failure })
    }

    pub fn is_pause(&self) -> bool {
        self.has_failure && !self.is_overruled
    }

    pub fn pending_token(&self) -> Option<&str> {
        (!self.is_overruled).then_some(&self.token)
    }
}

/// `<name>-<purpose>-<hash>`. It needs no quotes in a shell, and has no comma.
pub fn token(name: &str, purpose: &str, parts: &[&str]) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
    let kind = if purpose.parse::<usize>().is_ok() { "approval" } else { purpose };
    let hash = short_hash(&[&[name, kind], parts].concat(), TOKEN_DIGITS);
    format!("{}-{purpose}-{hash}", name.chars().take(40).map(plain).collect::<String>())
}

/// The deadlines of the resources whose updates are ordered, but that are in no paced group.
#[derive(Default)]
pub struct Deadlines {
    pub by_resource: BTreeMap<ResourceId, i64>,
    pub refused: BTreeMap<Text, Refusal>,
}

impl Deadlines {
    pub fn find(
        assessment: &Assessment,
        ledger: &Ledger,
        decisions: &[Decision],
        now: i64,
    ) -> Self {
        let mut found = Self::default();
        for (id, tracked) in assessment.unpaced() {
            let (key, revision) = (
                &assessment.resources[id].key,
                tracked.wanted_revision.clone().unwrap_or_default(),
            );
            let since = match decisions[id] {
                Decision::InSync if tracked.health.is_in_flight() && !tracked.is_at_own_gate => {
                    tracked.progress.map(|it| it.landed)
                }
                // A write that never lands leaves no time on the resource.
                Decision::Go(Action::Update) if assessment.order.of_updates().leads_on(id) => {
                    let noted = ledger.refused.get(key).filter(|it| it.revision == revision);
                    let since = noted
                        .map(|it| it.since)
                        .or(assessment.controls.has_refusals.then_some(now));
                    found
                        .refused
                        .extend(since.map(|since| (key.clone(), Refusal { revision, since })));
                    since
                }
                _ => None,
            };
            found
                .by_resource
                .extend(since.map(|since| (id, since.saturating_add(DEFAULT_DEADLINE))));
        }
        found
    }
}

/// The failed resources that a rule makes others wait for.
pub fn of_order(
    assessment: &Assessment,
    rollouts: &[Rollout],
    deadlines: &Deadlines,
    decisions: &[Decision],
    now: i64,
) -> Option<Stop> {
    let blocker = |decision: &Decision| match decision.reason()? {
        Reason::After(Blocker::Resource(id)) => Some(id),
        _ => None,
    };
    let blockers: BTreeSet<ResourceId> = decisions.iter().filter_map(blocker).collect();
    let seats = rollouts.iter().filter(|_| !blockers.is_empty()).flat_map(|rollout| &rollout.seats);
    let failed: BTreeSet<ResourceId> =
        seats.filter(|seat| seat.has_failed()).map(|seat| seat.member.id).collect();
    // A group's own token comes first.
    let named: BTreeSet<&Text> = rollouts
        .iter()
        .flat_map(|it| &it.stop)
        .flat_map(|it| &it.members)
        .map(|it| &it.0)
        .collect();
    let (mut members, mut occasion) = (Vec::new(), 0);
    for id in blockers {
        let (facts, is_late) = (
            &assessment.resources[id],
            deadlines.by_resource.get(&id).is_some_and(|end| *end <= now),
        );
        let Some(tracked) = facts.in_turn().filter(|_| !named.contains(&facts.key)) else {
            continue;
        };
        if is_late
            || failed.contains(&id)
            || tracked.standing == Standing::Current && tracked.health.is_failure()
        {
            members.push((facts.key.clone(), tracked.wanted_revision.clone().unwrap_or_default()));
            occasion = tracked.progress.map_or(occasion, |it| it.landed.max(occasion));
        }
    }
    Stop::new("order", &occasion.to_string(), members, true, &assessment.controls)
}

/// An acceptance lasts until the resource is healthy at that revision, or gets another.
pub fn still_accepted(
    assessment: &Assessment,
    rollouts: &[Rollout],
    ledger: &Ledger,
) -> BTreeMap<Text, Text> {
    let is_open = |tracked: &Tracked, revision: &Text| {
        if tracked.live_revision.as_ref() == Some(revision) {
            tracked.health != Health::Settled
        } else {
            tracked
                .wanted_revision
                .as_ref()
                .map_or(tracked.live_revision.is_none(), |it| it == revision)
                || revision.is_empty() && tracked.live_revision.is_none()
        }
    };
    let lasts = |(key, revision): &(&Text, &Text)| {
        let found = assessment.resources.binary_search_by(|facts| facts.key.cmp(key));
        match found.ok().and_then(|at| assessment.resources[at].tracked.as_deref()) {
            Some(tracked) => is_open(tracked, revision),
            None => rollouts.iter().any(|rollout| rollout.dropped.contains_key(*key)),
        }
    };
    ledger
        .accepted
        .iter()
        .filter(lasts)
        .map(|(key, revision)| (key.clone(), revision.clone()))
        .collect()
}
