//! Tells whose pin each XR has, if any.

use super::fetch::{Found, Xr};
use crate::{
    call::Call,
    fault::Fault,
    kube::{fleet_mark::FleetMark, names},
    wire::{Document, Text},
};

pub const POLICY: &[&str] = &["compositionUpdatePolicy"];
pub const REVISION: &[&str] = &["compositionRevisionRef", "name"];
pub const MANUAL: &str = "Manual";

pub struct Member<'a> {
    /// `namespace/name` of the holder, or only its name.
    pub key: Text,
    pub xr: &'a Xr<'a>,
    /// What has the pin and the mark: the XR's claim, which would overwrite the XR's, or the XR.
    pub holder: &'a Document,
    pub pin: Pin,
}

pub enum Pin {
    /// It follows the Composition, and is on this revision. A new XR has none yet.
    Automatic(Option<Text>),
    Ours(FleetMark),
    /// It is left alone. The words say why.
    Skipped(&'static str),
}

impl Member<'_> {
    /// Whether the XR has the pin that its holder has. Until then, a claim follows its XR.
    pub fn has_landed(&self, mark: &FleetMark) -> bool {
        is_manual(&self.xr.machinery)
            && self.xr.machinery.text(REVISION).is_some_and(|it| it == mark.revision)
    }
}

/// Sorted by key.
pub fn sort_out<'a>(call: &Call, found: &'a Found) -> Result<Vec<Member<'a>>, Fault> {
    let mut members = Vec::with_capacity(found.xrs.len());
    for xr in &found.xrs {
        let claim = xr.claim_reference().map(|reference| claim(xr, &reference, found));
        let holder = claim.flatten().unwrap_or(xr.object);
        let mark_bytes = holder.annotation(names::FLEET_MEMBER).map_or(0, |mark| mark.len());
        // Its author can make it large, but not so large as to stop the fleet.
        call.budget.spend(100 + mark_bytes.min(1_000) / 8)?;
        let pin = match claim {
            Some(None) => Pin::Skipped("without its claim"),
            Some(Some(claim)) => pin(xr, claim, &claim.map(&["spec"]).unwrap_or_default(), found),
            None => pin(xr, holder, &xr.machinery, found),
        };
        let (namespace, name) = (holder.meta("namespace"), holder.meta("name"));
        let key = if namespace.is_empty() { name } else { format!("{namespace}/{name}").into() };
        members.push(Member { key, xr, holder, pin });
    }
    members.sort_by(|a, b| a.key.cmp(&b.key));
    Ok(members)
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

/// `asked` is the holder's fields, which the XR's follow.
fn pin(xr: &Xr, holder: &Document, asked: &Document, found: &Found) -> Pin {
    let either = |test: fn(&Document) -> bool| test(xr.object) || test(holder);
    if either(Document::is_being_deleted) {
        return Pin::Skipped("being deleted");
    }
    if either(|it| it.annotation(names::PAUSED).is_some_and(|paused| paused == "true")) {
        return Pin::Skipped("paused");
    }
    if [asked, &xr.machinery].iter().any(|it| it.map(&["compositionRevisionSelector"]).is_some()) {
        return Pin::Skipped("selecting revisions by label");
    }
    // A claim has no default policy, and then its XR's counts.
    if !is_manual(if asked.at(POLICY).is_some() { asked } else { &xr.machinery }) {
        return Pin::Automatic(xr.machinery.text(REVISION));
    }
    let is_as_marked = |mark: &FleetMark| {
        is_manual(asked) && asked.text(REVISION).is_some_and(|it| it == mark.revision)
    };
    match FleetMark::read(holder, &found.composition_uid) {
        Ok(mark) => {
            mark.filter(is_as_marked).map_or(Pin::Skipped("pinned by someone else"), Pin::Ours)
        }
        Err(_) => Pin::Skipped("with a mark that this release can't read"),
    }
}
