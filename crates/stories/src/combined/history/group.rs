//! A paced group as one reconcile finds it, in the terms of the docs.

use serde_json::Value as Json;

use super::{History, Member};
use crate::combined::{
    composition::Component,
    oracle::{Objects, Oracle},
    pacing::Pacing,
    status::is_terminating,
};

pub struct Group<'a> {
    pub at: usize,
    pub component: &'a Component,
    pub pacing: &'a Pacing,
    /// A lagging cache has shown a member, or the ledger, wrongly.
    pub is_in_doubt: bool,
    /// Those that are wanted and live.
    pub members: Vec<Live<'a>>,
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
                is_in_doubt: history.doubted.contains(&at),
                members,
            })
        })
    }

    pub fn keys(&self, is_picked: impl Fn(&Live) -> bool) -> Vec<&'a str> {
        self.members.iter().filter(|member| is_picked(member)).map(|member| member.key).collect()
    }

    /// A written deadline is short, and runs from before a refused write lands.
    pub fn may_have_failed(&self, member: &Live) -> bool {
        member.past.has_failed || self.pacing.deadline.is_some()
    }

    /// Whether it takes a slot from every operation. One that terminates, or has failed within the
    /// budget, doesn't.
    pub fn is_surely_in_flight(&self, member: &Live) -> bool {
        let may_be_tolerated =
            self.pacing.allowed_failures > Some(0) && self.may_have_failed(member);
        member.past.is_current()
            && !member.past.has_settled
            && !may_be_tolerated
            && !is_terminating(member.object)
    }
}
