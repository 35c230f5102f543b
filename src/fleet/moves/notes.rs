//! What a run has learnt of the XRs on the target, for their marks.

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
    let is_down = tracked.is_down() || mark.relapsed && tracked.health != Health::Settled;
    let noted = FleetMark {
        settled,
        passed: mark.passed || mark.is_on_trial() && moment.has_passed,
        // What fails after the rollout is its owner's business.
        relapsed: settled.is_some() && is_down && moment.is_at_work,
        was: mark.was.filter(|_| settled.is_none()),
        ..mark.clone()
    };
    (noted != *mark).then_some(noted)
}

/// A soak counts from the settling, so such news goes first when a run can't write it all.
pub fn can_wait(mark: &FleetMark, noted: &FleetMark) -> bool {
    (mark.settled, mark.relapsed) == (noted.settled, noted.relapsed)
}
