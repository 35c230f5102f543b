//! Picks the XRs that are the paced group in this run.
//!
//! An XR with troubles of its own would fail any revision, and so would let one tenant stop the
//! fleet. It joins the group last, and leaves again once it reports that it is no worse.

use super::{
    Moves,
    role::{Judged, Role},
};
use crate::{assess::Health, fleet::member::Member};

pub struct Group<'m> {
    pub members: Vec<Judged<'m>>,
    /// No settled XR can try the target, so troubled ones do, until one settles there.
    pub has_stand_ins: bool,
    /// Some XRs have yet to move, and are not members.
    pub has_left_out: bool,
    /// They were no worse, and count toward nothing from now on.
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
    pub fn of(mut members: Vec<Judged<'m>>, change: &str, moves: &mut Moves<'m>) -> Self {
        let turn = turn(&members, change);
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
        Self { members, has_stand_ins, has_left_out, excused }
    }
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
