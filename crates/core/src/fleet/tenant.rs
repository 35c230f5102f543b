//! Tells whose pin each XR has, if any.

use rollout_base::fault::Fault;
use rollout_wire::{Document, Text};

use super::fetch::{Found, Xr};
use crate::{
    call::Call,
    kube::{fleet_mark::FleetMark, names, reports::Reports},
};

pub const POLICY: &[&str] = &["compositionUpdatePolicy"];
pub const REVISION: &[&str] = &["compositionRevisionRef", "name"];
pub const MANUAL: &str = "Manual";
const SELECTING: &str = "selecting revisions by label";

pub struct Tenant<'a> {
    /// `namespace/name` of the holder, or only its name.
    pub key: Text,
    pub xr: &'a Xr<'a>,
    /// What has the pin and the mark: the XR's claim, which would overwrite the XR's, or the XR.
    pub holder: &'a Document,
    pub pin: Pin,
    /// Empty if it has none that can be read. It may be of a pin that someone has changed since.
    pub mark: FleetMark,
}

pub enum Pin {
    /// It follows the Composition, and is on this revision. A new XR has none yet.
    Automatic(Option<Text>),
    /// It would follow the Composition, but is paused on this revision.
    Dormant(Text),
    Ours,
    /// It is ours, but must be left alone for now. The words say why.
    Frozen(&'static str),
    /// It is not ours, and is left alone.
    Skipped(&'static str),
    /// It is ours, and the XR has picked another Composition.
    Left,
}

impl Tenant<'_> {
    /// The revision that it is pinned at or follows, unless that is out of the Fleet's hands.
    pub fn revision(&self) -> Option<Text> {
        match &self.pin {
            Pin::Automatic(revision) => revision.clone(),
            Pin::Ours => Some(self.mark.revision.as_str().into()),
            Pin::Dormant(_) | Pin::Frozen(_) | Pin::Skipped(_) | Pin::Left => None,
        }
    }

    /// Whether the XR itself has that revision. A claim's XR gets there a little later.
    pub fn has_landed(&self) -> bool {
        self.xr.machinery.text(REVISION) == self.revision()
            && (is_manual(&self.xr.machinery) || !matches!(self.pin, Pin::Ours))
    }

    pub fn is_reconciled(&self) -> bool {
        let reports = Reports::read(self.xr.object);
        self.has_landed() && reports.synced_generation >= reports.generation
    }
}

/// Sorted by key.
pub fn sort_out<'a>(call: &Call, found: &'a Found) -> Result<Vec<Tenant<'a>>, Fault> {
    let mut tenants = Vec::with_capacity(found.xrs.len());
    for xr in &found.xrs {
        let claim = xr.claim_reference().map(|reference| claim(xr, &reference, found));
        let holder = claim.flatten().unwrap_or(xr.object);
        let mark_bytes = holder.annotation(names::FLEET_MEMBER).map_or(0, |mark| mark.len());
        // Its author can make it large, but not so large as to stop the fleet.
        call.budget.spend(100 + mark_bytes.min(1_000) / 8)?;
        let mark = FleetMark::read(holder);
        let pin = match claim {
            Some(None) => Pin::Skipped("without its claim"),
            Some(Some(claim)) => {
                pin(xr, claim, &claim.map(&["spec"]).unwrap_or_default(), mark.as_ref())
            }
            None => pin(xr, holder, &xr.machinery, mark.as_ref()),
        };
        let pin = match pin {
            _ if !xr.has_left => pin,
            Pin::Ours => Pin::Left,
            _ => continue,
        };
        let (namespace, name) = (holder.meta("namespace"), holder.meta("name"));
        let key = if namespace.is_empty() { name } else { format!("{namespace}/{name}").into() };
        tenants.push(Tenant { key, xr, holder, pin, mark: mark.unwrap_or_default() });
    }
    tenants.sort_by(|a, b| a.key.cmp(&b.key));
    Ok(tenants)
}

fn claim<'a>(xr: &Xr, reference: &Document, found: &Found<'a>) -> Option<&'a Document> {
    let name = (reference.text(&["namespace"])?, reference.text(&["name"])?);
    let is_bound =
        |it: &&Document| it.text(&["spec", "resourceRef", "name"]) == Some(xr.object.meta("name"));
    found.claims.get(&name).copied().filter(is_bound)
}

fn is_manual(machinery: &Document) -> bool {
    machinery.text(POLICY).is_some_and(|policy| policy == MANUAL)
}

/// `asked` is the holder's fields, which the XR's follow. `mark` is `None` if it is unreadable.
fn pin(xr: &Xr, holder: &Document, asked: &Document, mark: Option<&FleetMark>) -> Pin {
    let either = |test: fn(&Document) -> bool| test(xr.object) || test(holder);
    if either(Document::is_being_deleted) {
        return Pin::Skipped("being deleted");
    }
    let says_paused = |it: &Document| it.annotation(names::PAUSED).is_some_and(|it| it == "true");
    let is_paused = either(says_paused);
    let has_selector =
        [asked, &xr.machinery].iter().any(|it| it.map(&["compositionRevisionSelector"]).is_some());
    // A claim has no default policy, and then its XR's counts.
    if !is_manual(if asked.at(POLICY).is_some() { asked } else { &xr.machinery }) {
        // A paused claim passes no pin on to its XR, which goes on following the Composition.
        let is_cut_off = xr.claim_reference().is_some() && says_paused(holder);
        return match (has_selector, is_paused, xr.machinery.text(REVISION)) {
            (true, ..) => Pin::Skipped(SELECTING),
            (_, false, revision) => Pin::Automatic(revision),
            (_, true, Some(revision)) if !is_cut_off => Pin::Dormant(revision),
            (_, true, _) => {
                Pin::Skipped("paused and not enrolled, so they take the newest revision")
            }
        };
    }
    let Some(mark) = mark else { return Pin::Frozen("with a mark that this release can't read") };
    let is_as_marked = is_manual(asked)
        && asked.text(REVISION).is_some_and(|it| !it.is_empty() && it == mark.revision);
    match (is_as_marked, is_paused, has_selector) {
        (false, ..) => Pin::Skipped("pinned by someone else"),
        (_, true, _) => Pin::Frozen("paused"),
        (_, _, true) => Pin::Frozen(SELECTING),
        _ => Pin::Ours,
    }
}
