//! Picks the XRs that are the paced group in this run.
//!
//! An XR with troubles of its own would fail any revision, and so would let one tenant stop the
//! fleet. It joins the group last, and leaves again once it reports that it is no worse.

use super::{
    Moves,
    role::{Judge, Judged, Role},
};
use crate::{assess::Health, fleet::member::Member};

pub struct Group<'m> {
    pub members: Vec<Judged<'m>>,
    /// No settled XR can try the target, so troubled ones do, until one settles there.
    pub has_stand_ins: bool,
    /// Some XRs have yet to move, and are not members.
    pub has_left_out: bool,
    /// A limit on the XRs in flight, besides the cap.
    pub most_in_flight: usize,
    /// They were no worse, and count toward nothing unless they get worse.
    pub excused: Vec<&'m Member<'m>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    /// Of the XRs that have no troubles of their own.
    Sound,
    StandIns,
    /// Of all that are left, since the target has worked and has passed its stages.
    Rest,
}

impl<'m> Group<'m> {
    pub fn of(mut members: Vec<Judged<'m>>, judge: &Judge, moves: &mut Moves<'m>) -> Self {
        let turn = turn(&members, &judge.change.name);
        let awaited = suspended_canary(&members, judge);
        if let Some(member) = awaited {
            moves.wait(member, "suspended while unsettled from an earlier move, and so holding up this revision (resume it, or leave it out with filter)");
        }
        let most_in_flight = match turn {
            _ if awaited.is_some() => 0,
            // Within an error budget, a stand-in that fails would free its slot for the next.
            Turn::StandIns if members.iter().any(is_standing_in) => 0,
            Turn::StandIns => 1,
            Turn::Sound | Turn::Rest => usize::MAX,
        };
        let (mut has_stand_ins, mut has_left_out, mut excused) = (false, false, Vec::new());
        members.retain_mut(|it| {
            let waits = match (it.role, turn) {
                (Role::Troubled | Role::Suspended, Turn::Sound) => Some(
                    "unsettled or suspended, and so to be moved once the others have settled on this revision",
                ),
                (Role::Suspended, Turn::StandIns) => {
                    Some("suspended, and so unable to try this revision (resume one if no other XR can)")
                }
                (Role::Troubled | Role::NoWorse, Turn::StandIns) => {
                    has_stand_ins = true;
                    None
                }
                (Role::NoWorse, _) => {
                    it.role = Role::Uncounted;
                    excused.push(it.member);
                    None
                }
                _ => None,
            };
            if let Some(why) = waits {
                has_left_out = true;
                moves.wait(it.member, why);
            }
            waits.is_none()
        });
        Self { members, has_stand_ins, has_left_out, most_in_flight, excused }
    }
}

fn is_standing_in(it: &Judged) -> bool {
    matches!(it.role, Role::Moved | Role::NoWorse | Role::Worse | Role::Withdrawn)
        && it.trouble().is_some()
}

/// An XR that would be the first to try a fix, if it were not suspended. A healthy XR must not take
/// its place. A rollback needs no canary.
fn suspended_canary<'m>(members: &[Judged<'m>], judge: &Judge) -> Option<&'m Member<'m>> {
    let is_hurt = |it: &&Judged| {
        let mark = &it.member.mark;
        let base = mark.admission.as_ref().and_then(|admission| admission.base.as_deref());
        it.role == Role::Suspended
            && it.tracked.health != Health::Settled
            && mark.is_in_doubt()
            && mark.was.is_none()
            && base != Some(&*judge.target)
    };
    let has_begun = members.iter().any(|it| it.member.mark.was_moved_by(&judge.change.name));
    members.iter().find(is_hurt).filter(|_| !has_begun).map(|it| it.member)
}

fn turn(members: &[Judged], change: &str) -> Turn {
    let has_due = members.iter().any(|it| it.role == Role::Due);
    // Only what this change has moved has been through its stages. A new XR proves nothing.
    let tried = || {
        members.iter().filter(|it| {
            matches!(it.role, Role::Moved | Role::Withdrawn)
                && it.member.mark.was_moved_by(change)
                && it.trouble().is_none()
        })
    };
    let is_unfinished = |it: &Judged| {
        let is_in_flight = matches!(it.tracked.health, Health::InFlight { .. });
        it.role == Role::Moved
            && (it.member.mark.is_on_trial() || is_in_flight && it.trouble().is_none())
    };
    if !has_due && tried().next().is_none() {
        Turn::StandIns
    } else if !has_due
        && tried().any(|it| it.tracked.health == Health::Settled)
        && !members.iter().any(is_unfinished)
    {
        Turn::Rest
    } else {
        Turn::Sound
    }
}
