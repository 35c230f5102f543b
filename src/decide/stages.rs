//! Which stage a paced group is in, and what keeps it from the next.

use super::change::{GroupChange, Recorded};
use crate::{
    assess::{Controls, Health, PacedGroup, TOKEN_DIGITS},
    render::Stage,
};

#[derive(Debug, PartialEq, Eq)]
pub enum Gate {
    /// So many more members may start in this stage.
    Open(usize),
    /// Not all of the stage's members have settled.
    Settling,
    /// Until this time.
    Soaking(i64),
    /// The annotation must hold all of these tokens, and lacks the last.
    AwaitingApproval(Vec<String>),
    /// The stages are over, or there are none.
    Passed,
}

impl Gate {
    /// Whether it holds what comes after the group, too.
    pub fn holds_successors(&self) -> bool {
        matches!(self, Self::Soaking(_) | Self::AwaitingApproval(_))
    }
}

pub struct Staging<'a> {
    pub group: &'a PacedGroup,
    pub members: &'a [Recorded<'a>],
    pub change: &'a GroupChange,
    pub controls: &'a Controls,
}

impl Staging<'_> {
    /// The members that a stage of this change has admitted.
    fn staged(&self) -> impl Iterator<Item = &Recorded<'_>> {
        let updated =
            self.members.iter().filter(|member| member.was_updated_by(self.change.number));
        updated.filter(|member| member.admission.is_some_and(|it| it.stage.is_some()))
    }

    /// The stage, from 0, and its gate. `waiting` members are outdated, and need a stage.
    ///
    /// With stages of 1 and 50%, and 5 members, one is updated in stage 0, two more in stage 1, and
    /// the other two once the gate is [`Gate::Passed`].
    pub fn position(
        &self,
        stages: &[Stage],
        waiting: usize,
        is_paused: bool,
        now: i64,
    ) -> (usize, Gate) {
        let admissions = || self.staged().filter_map(|member| member.admission);
        let is_over = waiting == 0 && !admissions().any(|admission| admission.gated);
        if is_over || self.staged().any(Recorded::has_passed) {
            return (stages.len(), Gate::Passed);
        }
        let started = self.staged().count();
        let is_tolerated = |member: &Recorded| {
            self.group.has_error_budget
                && !is_paused
                && (member.tracked.health == Health::Failed
                    || member.tracked.health == Health::Degraded
                        && !member.tracked.failures.is_empty())
        };
        let has_settled =
            self.staged().all(|it| it.tracked.health == Health::Settled || is_tolerated(it));
        let progress = self.staged().filter_map(|member| member.tracked.progress);
        let last_settled = progress.map(|it| it.settled.unwrap_or(it.landed)).max().unwrap_or(now);

        let mut tokens = Vec::new();
        let begun = admissions().filter_map(|admission| admission.stage).max().unwrap_or(0);
        for (at, stage) in stages.iter().enumerate().skip(begun) {
            let room = stage.target(self.change.size).saturating_sub(started);
            // Times are rounded down, and a soak must never be short.
            let soaked = last_settled.saturating_add(stage.soak).saturating_add(1);
            tokens.extend(stage.approval.then(|| self.token(at)));
            let gate = if room > 0 && waiting > 0 {
                Gate::Open(room)
            } else if !has_settled {
                Gate::Settling
            } else if stage.soak > 0 && now < soaked {
                Gate::Soaking(soaked)
            } else if tokens
                .last()
                .is_some_and(|token| !self.controls.approvals.contains(token.as_str()))
            {
                Gate::AwaitingApproval(std::mem::take(&mut tokens))
            } else {
                continue;
            };
            return (at, gate);
        }
        (stages.len(), Gate::Passed)
    }

    /// It needs no quotes in a shell, and has no comma.
    fn token(&self, stage: usize) -> String {
        let (name, stage) = (&*self.group.name, (stage + 1).to_string());
        let hash = self.change.fingerprint(
            self.members,
            &[&self.controls.salt, name, &stage],
            TOKEN_DIGITS,
        );
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        format!("{}-{stage}-{hash}", name.chars().take(40).map(plain).collect::<String>())
    }
}
