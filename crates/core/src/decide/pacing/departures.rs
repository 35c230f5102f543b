//! Lets members leave within their group's cap, and keeps an old one for each new one that does not
//! serve yet.

use std::collections::BTreeMap;

use super::{Rollout, Seat};
use crate::{
    assess::{
        Assessment, Member,
        removal::{Removal, RemovalNode, Role},
    },
    common::{
        id::{GroupId, ResourceId},
        natural::natural_order,
    },
    decide::{Decision, Reason},
};

/// How many more members a group can let go.
struct Room {
    by_cap: usize,
    by_replacements: usize,
}

/// The groups that it is leaving. `None` stands for all those that the input no longer has.
fn groups(node: &RemovalNode) -> impl Iterator<Item = Option<GroupId>> {
    node.groups.iter().copied().map(Some).chain(node.has_lost_group.then_some(None))
}

/// Those that look unready go first, and then the last in natural order.
pub fn pace(
    assessment: &Assessment,
    removal: &Removal,
    rollouts: &[Rollout],
    decisions: &mut [Decision],
) {
    let leaving = ResourceId::each(&removal.nodes).filter(|(_, node)| node.role == Role::Leaving);
    let mut going: Vec<_> = leaving.filter(|(id, _)| decisions[*id].reason().is_none()).collect();
    if going.is_empty() {
        return;
    }
    let key = |id: ResourceId| &assessment.resources[id].key;
    going.sort_by(|a, b| {
        a.1.still_serves.cmp(&b.1.still_serves).then_with(|| natural_order(key(b.0), key(a.0)))
    });

    let mut rooms = rooms(assessment, removal, rollouts);
    for (id, node) in going {
        let refusal = groups(node).find_map(|group| match rooms.get(&group)? {
            Room { by_replacements: 0, .. } => Some(Reason::Replacement),
            Room { by_cap: 0, .. } => Some(group.map_or(Reason::LostGroup, Reason::Capacity)),
            _ => None,
        });
        if let Some(reason) = refusal {
            decisions[id].hold(reason);
            continue;
        }
        for group in groups(node) {
            rooms.entry(group).and_modify(|room| {
                room.by_cap -= 1;
                room.by_replacements -= 1;
            });
        }
    }
}

fn rooms(
    assessment: &Assessment,
    removal: &Removal,
    rollouts: &[Rollout],
) -> BTreeMap<Option<GroupId>, Room> {
    // How many of a group's old members can still be kept, and how many are on their way out.
    let old = |group: Option<GroupId>| {
        let members = || removal.nodes.iter().filter(|node| groups(node).any(|it| it == group));
        let kept = members().filter(|node| node.role == Role::Leaving).count();
        (kept, members().count() - kept)
    };
    let (kept, gone) = old(None);
    let lost = Room {
        by_cap: assessment.stride.saturating_sub(gone),
        by_replacements: kept.saturating_sub(removal.successors),
    };

    let mut rooms = BTreeMap::from([(None, lost)]);
    for (group, rollout) in assessment.groups.iter().zip(rollouts) {
        let (kept, gone) = old(Some(group.id));
        let size = rollout.seats.len() + kept + gone;
        let cap = group.allowance.as_ref().map_or(0, |allowance| allowance.cap(size));
        let cap = cap.saturating_mul(assessment.stride);
        // A failed member stops no removal, which may be the very cure.
        let is_busy = |it: &&Seat| {
            it.member.is_terminating || it.is_flying() || it.member.health.is_in_flight()
        };
        let is_new =
            |it: &&Member| it.live.is_none() || it.health.is_down() && !it.health.has_arrived();
        let room = Room {
            by_cap: cap.saturating_sub(rollout.seats.iter().filter(is_busy).count() + gone),
            by_replacements: kept.saturating_sub(group.members.iter().filter(is_new).count()),
        };
        rooms.insert(Some(group.id), room);
    }
    rooms
}
