//! How far a paced group's present change may have got through its stages.

use std::collections::BTreeSet;

use super::{Edition, Group, group::Live};
use crate::combined::{
    checks::Round,
    pacing::Stage,
    status::{asked_tokens, failures, is_healthy, is_sequenced},
};

#[derive(Clone, Default)]
pub struct Rollout {
    /// What the change gives the members.
    pub target: Edition,
    /// The members that it has updated, and that can't have been repairs.
    pub staged: BTreeSet<String>,
    /// Those, and the ones that may have been.
    maybe_staged: BTreeSet<String>,
    /// The most live members that it has touched at one time.
    pub touched: usize,
    /// How many of its stages may be over.
    pub cleared: usize,
    /// The tokens that the XR has asked for during this change.
    tokens: BTreeSet<String>,
    /// Each edition at which the group may have last finished.
    pub bases: Vec<Edition>,
    pub has_surely_finished: bool,
    /// A lagging cache has shown a member wrongly since the group last finished.
    pub is_in_doubt: bool,
}

impl Rollout {
    /// With what a reconcile is about to see.
    pub(super) fn seen(group: &Group) -> Self {
        let mut rollout = group.rollout.clone();
        rollout.staged.retain(|key| group.member(key).is_some());
        rollout.maybe_staged.retain(|key| group.member(key).is_some());
        let stages: Vec<&Stage> = group.pacing.stages().collect();
        while stages.get(rollout.cleared).is_some_and(|stage| rollout.may_be_over(stage, group)) {
            rollout.cleared += 1;
        }
        let is_through =
            |member: &Live| member.past.settled_at.is_some() || group.may_have_freed_slot(member);
        let has_passed =
            rollout.staged.is_empty() || !stages[rollout.cleared..].iter().any(|it| it.is_gated());
        if let Some(first) = group.members.first().map(|member| &member.past.edition)
            && group
                .members
                .iter()
                .all(|it| it.past.edition == *first && (is_through(it) || !it.past.was_updated))
            && has_passed
            && !rollout.bases.contains(first)
        {
            rollout.bases.push(first.clone());
        }
        rollout
    }

    fn may_be_over(&self, stage: &Stage, group: &Group) -> bool {
        let waiting = group.keys(|it| it.past.is_outdated() && !group.may_need_repair(it));
        let outdated = group.keys(|it| it.past.is_outdated());
        let least_touched = outdated.len() + self.maybe_staged.len();
        let is_full = waiting.is_empty() || self.maybe_staged.len() >= stage.takes(least_touched);
        let has_soaked = |member: &Live| {
            let has_failed = !failures(member.object).is_empty() || group.may_have_failed(member);
            let is_tolerated = group.pacing.allowed_failures.is_some() && has_failed;
            let since = match member.past.settled_at {
                _ if is_tolerated => member.past.landed_at,
                Some(settled) if is_healthy(member.object) => settled,
                _ => return false,
            };
            group.now >= since + stage.soak
        };
        let prefix = format!("{}-{}-", group.component.name, self.cleared + 1);
        let mut approvals = self.tokens.intersection(&group.oracle.approvals);
        !self.maybe_staged.is_empty()
            && is_full
            && self.staged.iter().filter_map(|key| group.member(key)).all(has_soaked)
            && (!stage.needs_approval || approvals.any(|token| token.starts_with(&prefix)))
    }

    /// Once a reconcile is over.
    pub(super) fn after(group: &Group, round: &Round) -> Self {
        let mut rollout = group.rollout.clone();
        let updated = round.updated.iter().filter_map(|key| group.member(key));
        for member in updated {
            let Some(wanted) = group.wanted() else { continue };
            if *wanted != rollout.target {
                let Self { bases, is_in_doubt, .. } = rollout;
                rollout = Self { target: wanted.clone(), bases, is_in_doubt, ..Self::default() };
            }
            rollout.has_surely_finished = false;
            rollout.touched = rollout.touched.max(group.members.len());
            let key = || member.key.to_owned();
            rollout.staged.extend((!group.may_need_repair(member)).then(key));
            rollout.maybe_staged.extend((!group.surely_needs_repair(member)).then(key));
        }
        // A member that is created may have a soak or an approval ahead of it too.
        rollout.has_surely_finished &= group.members.len() == round.oracle.counts[group.at];
        if group.wanted() == Some(&rollout.target) {
            rollout.tokens.extend(asked_tokens(&round.cluster.xr));
        }
        // The XR's own word that nothing waits binds it: from here on, an undo is no rollback.
        let is_done = |it: &Live| {
            it.past.is_current()
                && it.past.has_surely_settled
                && is_healthy(it.object)
                && round.is_applied(it.key)
                && !round.is_stale(it.key)
        };
        if let Some(wanted) = group.wanted()
            && group.members.iter().all(is_done)
            && round.seen.keys().all(|key| !round.is_stale(key))
            && is_sequenced(&round.cluster.xr)
            && (rollout.is_in_doubt || !group.is_before_gate())
        {
            return Self {
                bases: vec![wanted.clone()],
                has_surely_finished: true,
                ..Self::default()
            };
        }
        rollout
    }
}
