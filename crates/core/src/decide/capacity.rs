//! The gate of paced groups: creates, updates and removes their members a few at a time.
//!
//! The same facts always pick the same members.

mod slots;

use std::{cmp::Ordering, collections::BTreeMap};

use rollout_base::{fault::Fault, limits::Budget};

use self::slots::{Operation, Slots};
use super::{
    Change, Decision, Reason,
    rollout::{self, Rollout, State},
};
use crate::{
    assess::{
        Assessment, PacedGroup,
        removal::{RemovalNode, Role},
    },
    common::{
        id::{GroupId, ResourceId},
        natural::natural_order,
    },
    kube::record::Admission,
};

/// A member whose operation nothing but its groups can hold back.
struct Candidate<'a> {
    key: &'a str,
    /// For each of its groups, the group's position and the operation as that group sees it.
    operations: Vec<(usize, Operation<'a>)>,
}

impl Candidate<'_> {
    /// Creations come first, so that an update which the API server refuses can't starve them.
    fn order(&self, other: &Self) -> Ordering {
        let urgency = |of: &Self| {
            of.operations.iter().map(|(_, it)| (it.state, !it.is_repair && !it.is_awaited)).min()
        };
        urgency(self)
            .cmp(&urgency(other))
            .then_with(|| natural_order(self.location(), other.location()))
            .then_with(|| {
                if self.is_removal() {
                    natural_order(other.key, self.key)
                } else {
                    natural_order(self.key, other.key)
                }
            })
    }

    fn is_removal(&self) -> bool {
        self.operations.iter().any(|(_, operation)| operation.state == State::Leaving)
    }

    fn location(&self) -> &str {
        self.operations.iter().find_map(|(_, operation)| operation.location).unwrap_or_default()
    }
}

/// Lets as many operations start as their groups have room for, and holds back the rest.
pub fn gate(
    assessment: &Assessment,
    rollouts: &mut [Rollout],
    is_awaited: &[bool],
    decisions: &mut [Decision],
    budget: &Budget,
) -> Result<(), Fault> {
    let groups = || assessment.groups.iter().zip(rollouts.iter());
    let mut candidates: BTreeMap<ResourceId, Candidate> = BTreeMap::new();
    for (position, (group, rollout)) in groups().enumerate() {
        for (member, it) in group.members.iter().zip(&rollout.members) {
            if let Decision::Go(Change::Create | Change::Update) = decisions[it.id] {
                let operation = Operation {
                    id: it.id,
                    state: it.state,
                    is_repair: it.is_repair,
                    is_awaited: is_awaited.get(it.id.0) == Some(&true),
                    location: member.location.as_deref(),
                };
                let key = &assessment.resources[it.id].key;
                let candidate =
                    candidates.entry(it.id).or_insert(Candidate { key, operations: Vec::new() });
                candidate.operations.push((position, operation));
            }
        }
    }
    for (id, node) in
        leaving(assessment).filter(|(id, _)| decisions[*id] == Decision::Go(Change::Remove))
    {
        let position =
            |group: &GroupId| rollouts.binary_search_by_key(group, |rollout| rollout.group).ok();
        let removal = || Operation {
            id,
            state: State::Leaving,
            is_repair: true,
            is_awaited: false,
            location: None,
        };
        let operations =
            node.groups.iter().filter_map(position).map(|at| (at, removal())).collect();
        candidates.insert(id, Candidate { key: &assessment.resources[id].key, operations });
    }
    let mut queue: Vec<(ResourceId, Candidate)> = candidates.into_iter().collect();
    queue.sort_by(|a, b| a.1.order(&b.1));

    let mut slots: Vec<Slots> = groups()
        .map(|(group, rollout)| Slots::new(assessment, group, rollout, decisions))
        .collect();
    for (id, Candidate { operations, .. }) in &queue {
        let mut refusal = None;
        for (position, operation) in operations {
            refusal = refusal.or(slots[*position].refusal(operation, budget)?);
        }
        match refusal {
            Some(reason) => {
                if let Decision::Go(change) = decisions[*id] {
                    decisions[*id] = Decision::Wait(change, reason);
                }
            }
            None => {
                for (position, operation) in operations {
                    slots[*position].take(operation);
                }
            }
        }
    }
    for (group, rollout) in assessment.groups.iter().zip(rollouts) {
        record_admissions(assessment, group, rollout, decisions);
        // Members that are merely unready pause it only where that stops something.
        let is_stopped = |id: ResourceId| decisions[id].reason() == Some(Reason::Paused(group.id));
        rollout.is_paused |= rollout.sent.is_empty()
            && rollout.in_states(&[State::InFlight]).next().is_none()
            && rollout.members.iter().any(|member| is_stopped(member.id));
    }
    Ok(())
}

/// The resources that are leaving a paced group, and can be held.
fn leaving<'a>(assessment: &'a Assessment) -> impl Iterator<Item = (ResourceId, &'a RemovalNode)> {
    let nodes = assessment.removal.iter().flat_map(|removal| ResourceId::each(&removal.nodes));
    nodes.filter(|(_, node)| node.role == Role::Leaving && !node.groups.is_empty())
}

fn record_admissions(
    assessment: &Assessment,
    group: &PacedGroup,
    rollout: &mut Rollout,
    decisions: &[Decision],
) {
    let goes = |id: ResourceId| matches!(decisions[id], Decision::Go(_));
    if !rollout.members.iter().any(|member| goes(member.id)) {
        return;
    }
    let recorded = rollout::recorded(assessment, group);
    let members = || rollout.members.iter().zip(&recorded);
    let scope = rollout
        .change
        .scope(members().filter(|(it, _)| !goes(it.id)).map(|(_, recorded)| recorded));
    let admit = |(member, recorded): (&rollout::MemberState, _)| {
        let stage = (!member.is_repair).then_some(rollout.stage);
        let admission = Admission {
            stage,
            gated: rollout.is_gated && !member.is_rollback,
            ..rollout.change.admit(recorded, &scope)
        };
        (member.id, admission)
    };
    rollout.sent = members().filter(|(member, _)| goes(member.id)).map(admit).collect();
}
