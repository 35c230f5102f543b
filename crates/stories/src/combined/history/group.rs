//! A paced group as one reconcile finds it, in the terms of the docs.

use serde_json::Value as Json;

use super::{Edition, History, Member, Rollout};
use crate::combined::{
    composition::Component,
    oracle::{Objects, Oracle},
    order::Order,
    pacing::{Pacing, Stage},
    status::{failures, is_down, is_healthy, is_ready},
};

pub struct Group<'a> {
    pub at: usize,
    pub component: &'a Component,
    pub pacing: &'a Pacing,
    pub rollout: &'a Rollout,
    /// Those that are wanted and live.
    pub members: Vec<Live<'a>>,
    pub(super) oracle: &'a Oracle<'a>,
    pub(super) now: i64,
    history: &'a History,
    live: &'a Objects,
}

pub struct Live<'a> {
    pub key: &'a str,
    pub object: &'a Json,
    pub past: &'a Member,
}

impl<'a> Group<'a> {
    pub fn all(
        oracle: &'a Oracle,
        history: &'a History,
        live: &'a Objects,
        now: i64,
    ) -> impl Iterator<Item = Self> {
        oracle.composition.components.iter().enumerate().filter_map(move |(at, component)| {
            let pacing = component.pacing.as_ref()?;
            let own =
                history.members.iter().filter(|(key, _)| component.owns(key) && oracle.wants(key));
            let members = own.map(|(key, past)| Live { key, object: &live[key], past }).collect();
            Some(Self {
                at,
                component,
                pacing,
                rollout: &history.rollouts[at],
                members,
                oracle,
                now,
                history,
                live,
            })
        })
    }

    pub fn member(&self, key: &str) -> Option<&Live<'a>> {
        self.members.iter().find(|member| member.key == key)
    }

    pub fn keys(&self, is_picked: impl Fn(&Live) -> bool) -> Vec<&'a str> {
        self.members.iter().filter(|member| is_picked(member)).map(|member| member.key).collect()
    }

    /// Whether it may count as failed on its way to the edition that it has.
    pub fn may_have_failed(&self, member: &Live) -> bool {
        let is_late = self.pacing.deadline.is_some_and(|it| self.now >= member.past.landed_at + it);
        !member.past.has_surely_settled && is_late
            || self.may_be_on_its_way(member) && !failures(member.object).is_empty()
    }

    pub fn has_surely_failed(&self, member: &Live) -> bool {
        let Live { past, object, key } = member;
        let is_late =
            past.noted_at.zip(self.pacing.deadline).is_some_and(|(at, it)| self.now >= at + it);
        let is_on_trial = self.rollout.staged.contains(*key) && self.is_before_gate();
        past.is_current()
            && (past.settled_at.is_none() && is_late
                || (past.settled_at.is_none() || is_on_trial) && past.has_new_failure(object))
    }

    /// Whether it may count as in flight or as failed. One that goes down during a soak does.
    pub fn may_be_on_its_way(&self, member: &Live) -> bool {
        let may_be_on_trial = self.pacing.has_gates() && !self.rollout.has_surely_finished;
        !member.past.has_surely_settled || may_be_on_trial && !is_healthy(member.object)
    }

    /// With an error budget, a member that has failed frees its slot.
    pub fn may_have_freed_slot(&self, member: &Live) -> bool {
        self.pacing.allowed_failures.is_some() && self.may_have_failed(member)
    }

    /// Whether it takes a slot from every operation.
    pub fn is_surely_in_flight(&self, member: &Live) -> bool {
        member.past.is_current()
            && member.past.settled_at.is_none()
            && !self.may_have_freed_slot(member)
    }

    /// One that is past its deadline may count, and so may one that has never come up.
    pub fn may_be_down(&self, member: &Live) -> bool {
        is_down(member.object)
            || self.may_have_failed(member)
            || member.object["status"].is_null() && !member.past.has_surely_settled
    }

    /// Whether its update may skip the stages. One that had settled, and fails while it is still
    /// ready, keeps to them.
    pub fn may_need_repair(&self, member: &Live) -> bool {
        self.may_have_failed(member)
            || self.may_be_down(member) && !is_ready(member.object)
            || self.may_roll_back()
            || self.may_hold_up_rollback()
    }

    pub fn surely_needs_repair(&self, member: &Live) -> bool {
        let is_excepted = member.past.settled_at.is_some() && is_ready(member.object);
        let rolls_back = self.wanted().is_some_and(|it| self.rollout.bases == [it.clone()]);
        member.past.is_outdated() && (is_down(member.object) && !is_excepted || rolls_back)
    }

    pub fn may_roll_back(&self) -> bool {
        self.rollout.is_in_doubt || self.wanted().is_some_and(|it| self.rollout.bases.contains(it))
    }

    /// Whether a later group may have a member that is down, and waits to roll back.
    fn may_hold_up_rollback(&self) -> bool {
        let order = Order::of_any_wait(self.oracle);
        let is_stuck = |group: &Self| {
            let is_stuck = |it: &Live| group.may_be_down(it);
            group.rollout.is_in_doubt
                || group.may_roll_back()
                    && group.members.iter().any(|it| it.past.is_outdated() && is_stuck(it))
        };
        let mut groups = Self::all(self.oracle, self.history, self.live, self.now);
        groups.any(|group| order.after(self.at).any(|at| at == group.at) && is_stuck(&group))
    }

    /// Whether the present change has a canary, and a soak or an approval that can't be over yet.
    pub fn is_before_gate(&self) -> bool {
        let rollout = self.rollout;
        self.wanted().is_some_and(|it| *it == rollout.target)
            && self.members.iter().any(|member| rollout.staged.contains(member.key))
            && self.pacing.stages().skip(rollout.cleared).any(Stage::is_gated)
    }

    /// `None` while the members' bodies wait.
    pub fn wanted(&self) -> Option<&'a Edition> {
        self.members.iter().find_map(|member| member.past.wanted.as_ref())
    }
}
