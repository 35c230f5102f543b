//! The members that a call lets start or leave under a cap, for `plan`.

use rollout_wire::Text;

use super::Outcome;
use crate::{
    assess::removal::Role,
    common::{
        id::{GroupId, ResourceId},
        natural::natural_order,
    },
    decide::{Action, Decision, Reason},
};

#[derive(Clone)]
pub struct Batch {
    /// `None` stands for all the groups that the input no longer has.
    pub group: Option<GroupId>,
    pub is_removal: bool,
    /// Without the call's stride.
    pub cap: usize,
    /// In the order of their turns.
    pub keys: Vec<Text>,
    /// How many more wait for nothing but a slot.
    pub waiting: usize,
}

pub fn all(Outcome { roster, assessment, decisions, .. }: &Outcome) -> Vec<Batch> {
    let batch = |group: Option<GroupId>, is_removal: bool, cap: usize, ids: &[ResourceId]| {
        let reason = Some(group.map_or(Reason::LostGroup, Reason::Capacity));
        let is_waiting =
            |it: &&Decision| it.reason() == reason && is_removal == (it.action() == Action::Remove);
        let goes = |id: &&ResourceId| matches!(decisions.resources[**id], Decision::Go(_));
        let mut keys: Vec<Text> =
            ids.iter().filter(goes).map(|id| roster[*id].key.clone()).collect();
        if is_removal {
            keys.sort_by(|a, b| natural_order(b, a));
        }
        let waiting = decisions.resources.iter().filter(is_waiting).count();
        Batch { group, is_removal, cap, keys, waiting }
    };
    let nodes = assessment.removal.iter().flat_map(|it| ResourceId::each(&it.nodes));
    let lost = nodes.filter(|(_, node)| node.has_lost_group && node.role == Role::Leaving);
    let mut batches = vec![batch(None, true, 1, &lost.map(|(id, _)| id).collect::<Vec<_>>())];
    for (group, rollout) in assessment.groups.iter().zip(&decisions.rollouts) {
        let cap = |size| group.allowance.as_ref().map_or(0, |it| it.cap(size));
        let (id, size) = (Some(group.id), rollout.seats.len());
        batches.push(batch(id, false, cap(size), &rollout.started));
        batches.push(batch(id, true, cap(size + group.leaving.len()), &group.leaving));
    }
    batches.retain(|batch| !batch.keys.is_empty());
    batches
}
