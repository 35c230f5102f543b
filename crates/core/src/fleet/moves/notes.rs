//! What a run has learnt of the XRs on the target, for their marks.

use super::role::{Judged, Role};
use crate::{
    assess::{Health, Tracked},
    kube::fleet_mark::FleetMark,
};

/// Where the rollout stands.
#[derive(Clone, Copy)]
pub struct Moment {
    /// Every soak and approval is over.
    pub has_passed: bool,
    /// XRs are left to move, to settle or to pass a stage.
    pub is_at_work: bool,
}

/// The new mark of an XR that the fleet has moved, if there is news.
pub fn news(mark: &FleetMark, tracked: &Tracked, moment: Moment) -> Option<FleetMark> {
    let settled = tracked.progress?.settled;
    // What fails after the rollout is its owner's business.
    let goes_down = tracked.is_down() && moment.is_at_work;
    let stays_down = mark.relapsed && tracked.health != Health::Settled;
    let noted = FleetMark {
        settled,
        passed: mark.passed || mark.is_on_trial() && moment.has_passed,
        relapsed: settled.is_some() && (goes_down || stays_down),
        was: mark.was.filter(|_| settled.is_none()),
        ..mark.clone()
    };
    (noted != *mark).then_some(noted)
}

/// The same for an XR that was excused, and has settled or failed since.
pub fn news_of_excused(judged: &Judged, now: i64) -> Option<FleetMark> {
    let mark = &judged.member.mark;
    match judged.role {
        Role::Worse => Some(FleetMark { moved: Some(now), ..mark.clone() }),
        Role::Uncounted if mark.was.is_some() && judged.tracked.health == Health::Settled => {
            Some(mark.uncounted())
        }
        _ => None,
    }
}

/// A soak counts from the settling, so such news goes first when a run can't write it all.
pub fn can_wait(mark: &FleetMark, noted: &FleetMark) -> bool {
    (mark.settled, mark.relapsed) == (noted.settled, noted.relapsed)
}
