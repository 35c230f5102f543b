//! What one run does to each member.

mod group;
mod notes;
mod paced;
mod role;

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::{fault::Fault, limits::FLEET_BATCH};
use rollout_expr::Bindings;
use rollout_wire::Text;

use self::{group::Group, role::Judge};
use super::{
    fetch::Found,
    member::{Member, Pin},
};
use crate::{
    call::Call,
    input::Fleet,
    kube::{fleet_mark::FleetMark, record::Admission},
};

const BEING_DELETED: &str = "being deleted";

/// The later ones are the more urgent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    #[default]
    Released,
    Waiting,
    AwaitingApproval,
    Suspended,
    Paused,
}

#[derive(Default)]
pub struct Moves<'m> {
    /// Each member to write, with its new mark. One without a revision releases it.
    pub writes: Vec<(&'m Member<'m>, FleetMark)>,
    pub state: State,
    pub updated: usize,
    pub in_flight: usize,
    pub failed: usize,
    /// The keys of the members that are left alone, by the reason.
    pub skipped: BTreeMap<&'static str, Vec<&'m str>>,
    /// The same for other members that are worth naming.
    pub remarks: BTreeMap<&'static str, Vec<&'m str>>,
    /// Where the stages stand, and who has failed or is on the way.
    pub details: Vec<String>,
}

impl<'m> Moves<'m> {
    pub fn release(members: &'m [Member], found: &Found) -> Self {
        let (mut moves, newest) = (Self::default(), found.target.meta("name"));
        let mut due = Vec::new();
        let has_older = members.iter().any(|member| {
            matches!(member.pin, Pin::Ours | Pin::Frozen(_)) && member.mark.revision != *newest
        });
        for member in members {
            match &member.pin {
                Pin::Automatic(_) => moves.updated += 1,
                Pin::Ours if member.mark.revision == *newest => {
                    moves.updated += 1;
                    // Only its mark keeps the revision from the others, if the rollout goes on.
                    if has_older && member.mark.is_in_doubt() {
                        moves.wait(member, "still pinned, since their move has failed or is unfinished, and others are on older revisions (roll back or finish the rollout, with release off)");
                    } else {
                        moves.wait(member, "being released");
                        due.push((member, FleetMark::default()));
                    }
                }
                Pin::Ours => {
                    moves.wait(member, "still pinned, since they are not on this revision");
                }
                Pin::Frozen(why) => {
                    moves.skip(member, why);
                    moves.wait(member, "still pinned, since they are skipped");
                }
                Pin::Skipped(why) => moves.skip(member, why),
                Pin::Deleted => moves.skip(member, BEING_DELETED),
            }
        }
        moves.add_batch(due);
        moves
    }

    pub fn roll_out<'a: 'm>(
        call: &mut Call<'a>,
        fleet: &Fleet,
        members: &'m [Member],
        found: &Found,
    ) -> Result<Self, Fault> {
        let (mut moves, judge) = (Self::default(), Judge::new(call, members, found)?);
        let target = &judge.target;
        let revisions: BTreeSet<Text> = found.revisions.iter().map(|it| it.meta("name")).collect();
        let (mut judged, mut automatic) = (Vec::with_capacity(members.len()), Vec::new());
        for member in members {
            let is_withdrawn = judge.is_withdrawn(member) && is_selected(call, fleet, member)?;
            if is_withdrawn {
                judged.push(judge.withdrawn(call, member)?);
                moves.remark(member, "counted as failed, since they were paused or their pin was changed during the rollout (to go on without them, leave them out with filter)");
            }
            match &member.pin {
                Pin::Skipped(why) | Pin::Frozen(why) => moves.skip(member, why),
                Pin::Deleted => moves.skip(member, BEING_DELETED),
                Pin::Automatic(revision) => {
                    moves.updated +=
                        usize::from(!is_withdrawn && revision.as_ref() == Some(target));
                    moves.wait(member, "being enrolled");
                    automatic.extend(revision.as_ref().map(|revision| (member, revision)));
                }
                Pin::Ours => {
                    if !revisions.contains(member.mark.revision.as_str()) {
                        moves.remark(member, "pinned to a revision that no longer exists");
                    }
                    if is_selected(call, fleet, member)? {
                        judged.push(judge.pinned(call, member)?);
                    } else if member.mark.revision == **target {
                        moves.updated += 1;
                    } else {
                        moves.remark(member, "outside the filter");
                    }
                }
            }
        }
        let group = Group::of(judged, &judge, &mut moves);
        let newcomer = paced::decide(call, &judge, group, found, &mut moves)?;
        let way_back = fleet.revision.as_ref().and_then(|_| way_back(members, &judge));

        let enrol = |(member, revision): (&'m Member, &Text)| {
            // Unpinning a canary must not make the fleet forget that it is one.
            if member.mark.revision == **revision {
                return (member, member.mark.clone());
            }
            let way_back = way_back.as_ref().filter(|_| revision != target);
            let admission = newcomer.as_ref().or(way_back).cloned();
            (member, FleetMark { admission, ..FleetMark::at(revision) })
        };
        moves.add_batch(automatic.into_iter().map(enrol));
        Ok(moves)
    }

    fn add_batch(&mut self, writes: impl IntoIterator<Item = (&'m Member<'m>, FleetMark)>) {
        self.writes.extend(writes.into_iter().take(FLEET_BATCH));
    }

    fn skip(&mut self, member: &'m Member, why: &'static str) {
        self.skipped.entry(why).or_default().push(&member.key);
    }

    fn remark(&mut self, member: &'m Member, remark: &'static str) {
        self.remarks.entry(remark).or_default().push(&member.key);
    }

    fn wait(&mut self, member: &'m Member, remark: &'static str) {
        self.remark(member, remark);
        self.state = self.state.max(State::Waiting);
    }
}

/// For a new XR, which starts on the newest revision while the fleet rests on a named one. With the
/// target as its base, its move is a rollback, and waits for no stage.
fn way_back(members: &[Member], judge: &Judge) -> Option<Admission> {
    let is_there = |it: &Member| matches!(it.pin, Pin::Ours) && it.mark.revision == *judge.target;
    let change = judge.change.last_number.saturating_add(1);
    members.iter().any(is_there).then(|| Admission {
        change,
        since: change,
        base: Some(judge.target.to_string()),
        ..Admission::default()
    })
}

/// An XR that the filter can't judge stays where it is. Its author must not be able to fail the run.
fn is_selected(call: &mut Call, fleet: &Fleet, member: &Member) -> Result<bool, Fault> {
    let Some(filter) = &fleet.filter else { return Ok(true) };
    let holds = filter.test(&call.evaluator, &Bindings::object(member.xr.object));
    call.or_warn(holds, false)
}
