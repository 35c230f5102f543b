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
    /// The annotation lacks this token.
    AwaitingApproval(String),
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
    /// How many members are outdated, and need a stage.
    pub waiting: usize,
    /// A repair is about to bring a revision that no member has tried.
    pub has_untried_repair: bool,
    pub is_paused: bool,
    pub now: i64,
}

pub struct Position {
    /// From 0. The members that no stage covers come last, as if in one more.
    pub stage: usize,
    pub gate: Gate,
    /// The XR's tokens that it took to get here. They must stay until the next stage has started.
    pub approvals: Vec<String>,
}

impl Staging<'_> {
    /// The members that a stage of this change has admitted.
    fn staged(&self) -> impl Iterator<Item = &Recorded<'_>> {
        let updated =
            self.members.iter().filter(|member| member.was_updated_by(self.change.number));
        updated.filter(|member| member.stage().is_some())
    }

    fn on_trial(&self) -> impl Iterator<Item = &Recorded<'_>> {
        self.members.iter().filter(|member| member.is_on_trial && !member.is_outdated())
    }

    /// The members that a gate is about. Repairs stand in once no member is left for a stage.
    fn watched(&self) -> impl Iterator<Item = &Recorded<'_>> {
        let counts = |member: &&Recorded| member.stage().is_some() || self.waiting == 0;
        self.staged().chain(self.on_trial().filter(counts))
    }

    /// With stages of 1 and 50%, and 5 members, one is updated in stage 0, two more in stage 1, and
    /// the other two once the gate is [`Gate::Passed`].
    pub fn position(&self, stages: &[Stage]) -> Position {
        let mut approvals = Vec::new();
        let (stage, gate) =
            self.first_closed(stages, &mut approvals).unwrap_or((stages.len(), Gate::Passed));
        Position { stage, gate, approvals }
    }

    fn first_closed(&self, stages: &[Stage], approvals: &mut Vec<String>) -> Option<(usize, Gate)> {
        let last = stages.len().checked_sub(1)?;
        let is_over =
            self.waiting == 0 && !self.has_untried_repair && self.on_trial().next().is_none();
        let has_passed = |it: &Recorded| it.was_updated_by(self.change.number) && it.has_passed();
        if is_over || self.members.iter().any(has_passed) {
            return None;
        }
        let started = self.staged().count();
        let earlier = self.on_trial().filter_map(Recorded::stage).max().map(|at| at.min(last));
        let mut begun = if started == 0 { earlier.unwrap_or(0) } else { self.begun(stages) };
        if started == 0 && self.waiting > 0 {
            // A further change must not get an earlier one past the gate at which it stood.
            let gate = earlier.and_then(|at| self.closed(&stages[at], 0, approvals));
            // A member that is created meanwhile tries the revision already, so one canary will do.
            let is_creating = self.on_trial().any(|it| it.was_created() && !self.is_through(it));
            if let Some(gate) = gate.or(is_creating.then_some(Gate::Settling)) {
                return Some((begun, gate));
            }
            begun = 0;
        }
        stages.iter().enumerate().skip(begun).find_map(|(at, stage)| {
            let room = stage.target(self.change.size).saturating_sub(started);
            let open = (room > 0 && self.waiting > 0).then_some(Gate::Open(room));
            Some((at, open.or_else(|| self.closed(stage, at + 1, approvals))?))
        })
    }

    /// The latest stage that has admitted a member.
    fn begun(&self, stages: &[Stage]) -> usize {
        let admissions = self.staged().filter_map(|member| member.admission);
        let Some(latest) = admissions.max_by_key(|admission| admission.stage) else { return 0 };
        // An edit of the list may have moved the stages, and must not skip a gate that was to come.
        let started = self.staged().count();
        let by_count = stages.iter().position(|stage| stage.target(self.change.size) >= started);
        let by_count = by_count.unwrap_or(stages.len().saturating_sub(1));
        let recorded = latest.stage.unwrap_or(0);
        if latest.gated { recorded.min(by_count) } else { recorded }
    }

    /// What keeps the members so far from being done with the stage, if anything.
    fn closed(&self, stage: &Stage, number: usize, approvals: &mut Vec<String>) -> Option<Gate> {
        if self.waiting == 0 && self.has_untried_repair
            || !self.watched().all(|member| self.is_through(member))
        {
            return Some(Gate::Settling);
        }
        let since = self.watched().filter_map(|member| member.tracked.steady_since()).max();
        // Times are rounded down, and a soak must never be short.
        let soaked = since.unwrap_or(self.now).saturating_add(stage.soak).saturating_add(1);
        if stage.soak > 0 && self.now < soaked {
            return Some(Gate::Soaking(soaked));
        }
        let token = stage.approval.then(|| self.token(number))?;
        if !self.controls.approvals.contains(token.as_str()) {
            return Some(Gate::AwaitingApproval(token));
        }
        approvals.push(token);
        None
    }

    /// Whether it has settled, or has failed within the budget.
    fn is_through(&self, member: &Recorded) -> bool {
        let is_tolerant = self.group.has_error_budget && !self.is_paused;
        match member.tracked.health {
            Health::Settled => true,
            Health::InFlight { .. } => false,
            Health::Failed => is_tolerant,
            Health::Degraded => is_tolerant && !member.tracked.failures.is_empty(),
        }
    }

    /// It needs no quotes in a shell, and has no comma.
    fn token(&self, number: usize) -> String {
        let (name, stage) = (&*self.group.name, number.to_string());
        let hash = self.change.fingerprint(
            self.members,
            &[&self.controls.salt, name, &stage],
            TOKEN_DIGITS,
        );
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        format!("{}-{stage}-{hash}", name.chars().take(40).map(plain).collect::<String>())
    }
}
