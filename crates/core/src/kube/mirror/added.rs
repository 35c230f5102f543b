//! Fields that an update adds. Upjet reports every field of the spec but references, so for its
//! resources the lack of a value is an old value too.

use rollout_base::limits;
use rollout_wire::{Document, Segment, Value};

use super::{
    MOST_FIELDS, Mirrored, SPEC, STATUS, Search, child, children, fingerprint, is_other_report,
};
use crate::kube::{normal::is_zero, reports::is_asynchronous};

const NEVER_REPORTED: [&str; 3] = ["Ref", "Refs", "Selector"];

/// Early versions of Upjet repeat nothing of the spec.
pub fn are_reported(live: &Document) -> bool {
    let [spec, status] = [SPEC, STATUS].map(|path| live.map(&path).unwrap_or_default());
    is_asynchronous(live)
        && spec.entries().unwrap_or_default().iter().any(|(name, _)| status.get(name).is_some())
}

/// A provider may report blocks in its own order, so the values are counted in all of them.
pub fn lags(field: &Mirrored, live: &Document) -> bool {
    let count = |path: [&str; 2]| {
        field.values(live.at(&path), true).iter().filter(|value| !is_zero(value)).count()
    };
    count(STATUS) < count(SPEC)
}

impl Search {
    /// Notes what must show of a value that the live spec lacks.
    pub(super) fn add(&mut self, wanted: &Value, status: Option<Value>) {
        let is_reference = matches!(
            self.path.last(),
            Some(Segment::Field(name)) if NEVER_REPORTED.iter().any(|it| name.ends_with(it))
        );
        let is_full = self.found.len() >= MOST_FIELDS || self.path.len() >= limits::NESTING;
        if is_reference || is_full || is_zero(wanted) {
            return;
        }
        let (children, status) = (children(wanted), status.filter(|it| !is_zero(it)));
        match &status {
            _ if !children.is_empty() => {}
            None => self.note(Mirrored { added: true, ..Mirrored::default() }),
            // The cloud has a default of its own.
            Some(default) if is_other_report(wanted, default) => {
                self.note(Mirrored { old: fingerprint(default), ..Mirrored::default() });
            }
            Some(_) => {}
        }
        for (segment, wanted) in children {
            let status = status.as_ref().and_then(|status| child(status, &segment));
            self.path.push(segment);
            self.add(&wanted, status);
            self.path.pop();
        }
    }
}
