//! The stops that a person may overrule, and their tokens.

use std::collections::{BTreeMap, BTreeSet};

use rollout_wire::{Text, short_hash};

use super::{Action, Blocker, Decision, Reason, Rollout};
use crate::{
    assess::{Assessment, Controls, Standing, TOKEN_DIGITS, Tracked},
    common::id::ResourceId,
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

/// The ordered updates that the API server seems to refuse. Such a write leaves no time on the
/// resource, so the ledger keeps that.
pub fn refusals(
    assessment: &Assessment,
    ledger: &Ledger,
    decisions: &[Decision],
    now: i64,
) -> BTreeMap<Text, Refusal> {
    let refusal = |(id, tracked): (ResourceId, &Tracked)| {
        let (key, revision) = (&assessment.resources[id].key, tracked.wanted_revision.clone()?);
        let noted = ledger.refused.get(key).filter(|it| it.revision == revision).cloned();
        let new = assessment.controls.has_refusals.then_some(Refusal { revision, since: now });
        let refusal = match decisions[id] {
            Decision::Go(Action::Update) => noted.or(new),
            // It is all that shows the edit of a resource without a revision.
            other => noted.filter(|_| other.action() == Action::Replace),
        };
        Some((key.clone(), refusal?))
    };
    let replaceable = ResourceId::each(&assessment.resources).filter(|(_, it)| it.is_replaceable);
    let unrevised = replaceable.filter_map(|(id, facts)| {
        Some((id, facts.in_turn().filter(|it| it.live_revision.is_none())?))
    });
    assessment.unpaced().chain(unrevised).filter_map(refusal).collect()
}

/// The failed resources that a rule makes others wait for.
pub fn of_order(
    assessment: &Assessment,
    rollouts: &[Rollout],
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
        let facts = &assessment.resources[id];
        let Some(tracked) = facts.in_turn().filter(|_| !named.contains(&facts.key)) else {
            continue;
        };
        let reports_failure = tracked.standing == Standing::Current && tracked.health.is_failure();
        if reports_failure || tracked.is_late(now) || failed.contains(&id) {
            members.push((facts.key.clone(), tracked.wanted_revision.clone().unwrap_or_default()));
            occasion = tracked.progress.map_or(occasion, |it| it.landed.max(occasion));
        }
    }
    // Only the old run is accepted, so what follows still waits for the new one.
    for (facts, decision) in assessment.resources.iter().zip(decisions) {
        let until = facts.replacement.as_ref().and_then(|it| it.runs_until);
        if let Some(until) =
            until.filter(|it| *it <= now && decision.reason() == Some(Reason::Running))
        {
            members.retain(|(key, _)| *key != facts.key);
            members.push((facts.key.clone(), facts.live_revision()));
            occasion = until.max(occasion);
        }
    }
    Stop::new("order", &occasion.to_string(), members, true, &assessment.controls)
}
