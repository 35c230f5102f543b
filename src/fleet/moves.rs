//! What one run does to each member.

mod paced;

use std::collections::BTreeMap;

use self::paced::Paced;
use super::{
    fetch::Found,
    member::{Member, Pin},
};
use crate::{
    call::Call,
    expr::Bindings,
    fault::Fault,
    input::Fleet,
    kube::{fleet_mark::FleetMark, record::Admission},
    limits::FLEET_BATCH,
    wire::Text,
};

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
        for member in members {
            match &member.pin {
                Pin::Automatic(_) => moves.updated += 1,
                Pin::Ours(mark) if mark.revision == *newest => {
                    moves.updated += 1;
                    moves.wait(member, "being released");
                    due.push((member, FleetMark::default()));
                }
                Pin::Ours(_) => {
                    moves.wait(member, "still pinned, since they are not on this revision");
                }
                Pin::Skipped(why) => moves.skip(member, why),
            }
        }
        moves.add_batch(due, FLEET_BATCH);
        moves
    }

    pub fn roll_out<'a: 'm>(
        call: &mut Call<'a>,
        fleet: &Fleet,
        members: &'m [Member],
        found: &Found,
    ) -> Result<Self, Fault> {
        let (mut moves, target) = (Self::default(), found.target.meta("name"));
        let (mut paced, mut unsettled, mut automatic) =
            (Paced::new(call, found)?, Vec::new(), Vec::new());
        // The members that are on the target, but that the stages have not brought there.
        let mut arrived = Vec::new();
        for member in members {
            match &member.pin {
                Pin::Skipped(why) => moves.skip(member, why),
                Pin::Automatic(revision) => {
                    moves.updated += usize::from(revision.as_ref() == Some(&target));
                    moves.wait(member, "being enrolled");
                    automatic.extend(revision.as_ref().map(|revision| (member, revision)));
                }
                Pin::Ours(mark) => {
                    match (mark.revision == *target, is_selected(call, fleet, member)?) {
                        (false, false) => moves.remark(member, "outside the filter"),
                        (true, true) if mark.moved.is_some() => {
                            paced.add_moved(call, member, mark)?;
                        }
                        (true, _) => arrived.push((member, mark)),
                        (false, true) => {
                            if !paced.add_if_settled(call, member, mark)? {
                                unsettled.push((member, mark));
                            }
                        }
                    }
                }
            }
        }
        moves.updated += arrived.len();
        let is_tried = unsettled.is_empty() || paced.is_tried(call, &arrived)?;
        let rolled = paced.decide(call, &mut moves)?;

        let enrol = |(member, revision): (_, &Text)| {
            let admission = rolled.newcomer.clone().filter(|_| *revision == target);
            (member, FleetMark { admission, ..FleetMark::at(revision) })
        };
        moves.add_batch(automatic.into_iter().map(enrol), FLEET_BATCH);

        let mut due = Vec::new();
        for (member, mark) in unsettled {
            if let Some(stop) = rolled.stop {
                moves.wait(member, "unsettled or suspended, and so to be moved last");
                moves.state = moves.state.max(stop);
            } else if is_repair(mark, &target) || rolled.is_over && is_tried {
                moves.wait(
                    member,
                    "being moved without a slot, since they are unsettled or suspended",
                );
                due.push((
                    member,
                    FleetMark { admission: keep_base(mark), ..FleetMark::at(&target) },
                ));
            } else if rolled.is_over {
                moves.wait(member, "unsettled or suspended, and no settled XR can try the revision first (to move them anyway, remove the soaks and approvals)");
            } else {
                moves.wait(member, "unsettled or suspended, and so to be moved last");
            }
        }
        moves.add_batch(due, rolled.cap);
        Ok(moves)
    }

    fn add_batch(
        &mut self,
        writes: impl IntoIterator<Item = (&'m Member<'m>, FleetMark)>,
        most: usize,
    ) {
        self.writes.extend(writes.into_iter().take(most));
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

/// An XR that the filter can't judge stays where it is. Its author must not be able to fail the run.
fn is_selected(call: &mut Call, fleet: &Fleet, member: &Member) -> Result<bool, Fault> {
    let Some(filter) = &fleet.filter else { return Ok(true) };
    let holds = filter.test(&call.evaluator, &Bindings::object(member.xr.object));
    call.or_warn(holds, false)
}

/// Whether the fleet's own last move may be what unsettled the XR, or this one undoes that.
fn is_repair(mark: &FleetMark, target: &str) -> bool {
    mark.admission.as_ref().is_some_and(|admission| {
        let is_on_trial = admission.gated && !mark.passed;
        admission.base.as_deref() == Some(target)
            || mark.moved.is_some() && (mark.settled.is_none() || is_on_trial)
    })
}

/// It counts toward nothing now, but going back to its base is still a rollback.
fn keep_base(mark: &FleetMark) -> Option<Admission> {
    mark.admission.clone().map(|it| Admission { stage: None, gated: false, scope: None, ..it })
}
