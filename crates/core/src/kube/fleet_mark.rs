//! What a fleet remembers on each XR, or on its claim. It is a stored format (docs/formats.md).

use rollout_wire::{Document, short_hash};
use serde::{Deserialize, Serialize};

use super::{names, record::Admission};

const VERSION: u32 = 1;
const SEAL_DIGITS: usize = 16;

/// Times are in Unix seconds.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct FleetMark {
    /// The CompositionRevision that the fleet has pinned it at. Empty once it is released.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub revision: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub admission: Option<Admission>,
    /// Only for a move that counts toward the cap, the stages and the budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settled: Option<i64>,
    /// Every soak and approval of its change is over.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub passed: bool,
    /// It had settled, and went down while the rollout was still at work. It has not recovered.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub relapsed: bool,
    /// Only if it had troubles of its own before the move, and has not settled since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was: Option<Trouble>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trouble {
    /// Or suspended. It reported no failure.
    Unsettled,
    Failing,
}

#[derive(Deserialize, Serialize)]
struct Stored {
    v: u32,
    #[serde(flatten)]
    mark: FleetMark,
    #[serde(default)]
    seal: String,
}

/// The object has a mark that is corrupt, or of a newer release.
pub struct UnreadableMark;

impl FleetMark {
    pub fn at(revision: &str) -> Self {
        Self { revision: revision.to_owned(), ..Self::default() }
    }

    /// Whether a soak or an approval is still to come.
    pub fn is_on_trial(&self) -> bool {
        !self.passed && self.admission.as_ref().is_some_and(|admission| admission.gated)
    }

    /// Whether the fleet has moved it, and has yet to see that this did no harm.
    pub fn is_in_doubt(&self) -> bool {
        self.moved.is_some() && (self.settled.is_none() || self.relapsed || self.is_on_trial())
    }

    /// Whether the change of this name has moved it, and counts it.
    pub fn was_moved_by(&self, change: &str) -> bool {
        let scope = self.admission.as_ref().and_then(|admission| admission.scope.as_ref());
        self.moved.is_some() && scope.is_some_and(|scope| scope.digest == change)
    }

    /// The same pin, counting toward nothing. Going back to its base is still a rollback.
    pub fn uncounted(&self) -> Self {
        let admission =
            self.admission.clone().map(|it| Admission { stage: None, gated: false, ..it });
        Self { admission, ..Self::at(&self.revision) }
    }

    /// For a troubled XR that is no worse for its move. A provider may refuse the change only
    /// later, so the mark still says if the XR had reported no failure.
    pub fn excused(&self) -> Self {
        Self { was: self.was.filter(|was| *was == Trouble::Unsettled), ..self.uncounted() }
    }

    /// Whoever owns an XR can edit its mark, and one mark can open a gate for all the others. So
    /// only the pin is believed of a mark whose seal doesn't fit.
    pub fn read(object: &Document, composition_uid: &str) -> Result<Option<Self>, UnreadableMark> {
        let Some(text) = object.annotation(names::FLEET_MEMBER) else { return Ok(None) };
        let stored = serde_json::from_str::<Stored>(&text).ok().filter(|it| it.v == VERSION);
        let Stored { mark, seal, .. } = stored.ok_or(UnreadableMark)?;
        let is_sealed = seal == mark.seal(object, composition_uid);
        Ok(Some(if is_sealed { mark } else { Self::at(&mark.revision) }))
    }

    pub fn into_annotation(self, object: &Document, composition_uid: &str) -> String {
        let seal = self.seal(object, composition_uid);
        serde_json::to_string(&Stored { v: VERSION, mark: self, seal }).unwrap_or_default()
    }

    fn seal(&self, object: &Document, composition_uid: &str) -> String {
        let content = serde_json::to_string(self).unwrap_or_default();
        short_hash(&[composition_uid, &object.meta("uid"), &content], SEAL_DIGITS)
    }
}
