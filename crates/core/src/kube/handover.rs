//! What one of our steps tells the later ones, under a key of the pipeline's context.
//!
//! The desired state alone would mislead them: a withheld resource looks unwanted, and a held or
//! leaving one looks wanted as it is.
//!
//! When Crossplane calls a step again for its requirements, it sends the context that the step
//! itself returned. So a step that may be called again signs its handover, and keeps the one that it
//! was given in it.

use rollout_wire::{Document, Text, Value, WriteError, digest, hex};
use serde::{Deserialize, Serialize};

use super::{ledger::RolloutState, names, offer::Offer};

/// One of our native steps that has run, and what it has reported.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct PastStep {
    /// Of its input.
    pub digest: Text,
    pub id: Text,
    pub prefix: String,
    /// Its pages of the ledger.
    pub pages: Vec<Text>,
    pub state: RolloutState,
    pub message: String,
    pub offers: Vec<Offer>,
    pub warnings: String,
    /// Its input has a condition `ResourcesHealthy` of its own.
    pub sets_health: bool,
    /// The keys that it takes for leaving, and its state if later steps turn out to want them all.
    pub leaving: Vec<Text>,
    pub otherwise: RolloutState,
    /// The position, `from` and `to` of each entry of its `moved` whose `to` it doesn't see wanted.
    pub unplaced: Vec<(usize, Text, Text)>,
}

#[derive(Default)]
pub struct Handover {
    /// Wanted, and not in the desired state.
    pub withheld: Vec<Text>,
    /// In the desired state as they are live.
    pub held: Vec<Text>,
    /// Those of `held` that the step only keeps track of, so that a later one may compose them.
    pub unclaimed: Vec<Text>,
    /// Wanted with a body that makes the provider delete the cloud resource first.
    pub replaced: Vec<Text>,
    /// Their turn to be replaced has come, and each has the body that is wanted next. They are left
    /// out, or `held` until their Usages are gone.
    pub replacing: Vec<(Text, Value)>,
    /// The Usages that are left out for those. A later step that holds a replacement sends them again.
    pub usages: Vec<(Text, Value)>,
    /// The keys that are on their way to a live object, each with the key that it has.
    pub moves: Vec<(Text, Value)>,
    /// In a group that is soaking, or awaits approval.
    pub gated: Vec<Text>,
    /// Being rolled back, or awaited by a resource that is.
    pub returning: Vec<Text>,
    /// Not wanted, and in the desired state for now. Each has the [`fingerprint`] of that body.
    pub leaving: Vec<(Text, Value)>,
    /// The labels and annotations of ours that a body shares with the XR, and that are no copies.
    pub marks: Vec<Text>,
    /// The wave of each withheld resource that has one.
    pub waves: Vec<(Text, Value)>,
    /// Kept as they are until a person lets them go. Meanwhile nothing else may leave.
    pub guarded: Vec<Text>,
    /// They hold data, and `allowRemoval` lets them go.
    pub allowed: Vec<Text>,
    pub steps: Vec<PastStep>,
    /// Some step so far has given a resource its revision.
    pub has_revisions: bool,
}

impl Handover {
    /// What the steps before `reader` have told. A step is known by a digest of its input.
    pub fn read(context: Option<&Document>, reader: &Text) -> Self {
        let Some(own) = given(context, reader) else { return Self::default() };
        let keys = |field| {
            let items = own.list(&[field]).items().unwrap_or_default();
            let mut keys: Vec<Text> = items.iter().filter_map(Value::scalar_text).collect();
            keys.sort();
            keys.dedup();
            keys
        };
        let map =
            |field| own.map(&[field]).unwrap_or_default().entries().unwrap_or_default().to_vec();
        Self {
            withheld: keys("withheld"),
            held: keys("held"),
            marks: keys("marks"),
            gated: keys("gated"),
            returning: keys("returning"),
            has_revisions: own.get("revisions").is_some(),
            unclaimed: keys("unclaimed"),
            guarded: keys("guarded"),
            allowed: keys("allowed"),
            steps: serde_json::from_str(own.str(&["steps"])).unwrap_or_default(),
            replaced: keys("replaced"),
            leaving: map("leaving"),
            moves: map("moves"),
            replacing: map("replacing"),
            usages: map("usages"),
            waves: map("waves"),
        }
    }

    /// With nothing to tell, the context has no key of ours. A step that `is_done` is not called again,
    /// so the next one with its input is another step.
    pub fn write(
        self,
        context: &mut Option<Document>,
        writer: &Text,
        is_done: bool,
    ) -> Result<(), WriteError> {
        let mut given = given(context.as_ref(), writer).filter(|_| !is_done);
        given.iter_mut().try_for_each(|given| given.remove(&["given"]))?;
        let keys = |keys: Vec<Text>| {
            (!keys.is_empty()).then(|| keys.into_iter().map(Value::from).collect::<Vec<_>>().into())
        };
        let map =
            |entries: Vec<_>| (!entries.is_empty()).then(|| Document::from_iter(entries).into());
        let steps = serde_json::to_string(&self.steps).ok().filter(|_| !self.steps.is_empty());
        let mut own = Document::of_present([
            ("allowed", keys(self.allowed)),
            ("gated", keys(self.gated)),
            ("given", given.map(Value::from)),
            ("guarded", keys(self.guarded)),
            ("held", keys(self.held)),
            ("leaving", map(self.leaving)),
            ("marks", keys(self.marks)),
            ("moves", map(self.moves)),
            ("replaced", keys(self.replaced)),
            ("replacing", map(self.replacing)),
            ("returning", keys(self.returning)),
            ("revisions", self.has_revisions.then(|| true.into())),
            ("steps", steps.map(Value::from)),
            ("unclaimed", keys(self.unclaimed)),
            ("usages", map(self.usages)),
            ("waves", map(self.waves)),
            ("withheld", keys(self.withheld)),
        ]);
        if own.is_empty() {
            return Ok(context
                .iter_mut()
                .try_for_each(|context| context.remove(&[names::HANDOVER]))?);
        }
        if !is_done {
            own.set(&["writer"], writer)?;
        }
        own.seal();
        context.get_or_insert_default().set(&[names::HANDOVER], own)
    }

    /// False also if another function has composed the key since, and so wants it.
    pub fn is_leaving(&self, key: &str, body: &Document) -> bool {
        find(&self.leaving, key).is_some_and(|told| told.as_str() == Some(&fingerprint(body)))
    }

    /// Whether a later step may compose the key, although the desired state has it.
    pub fn is_open(&self, key: &Text, body: &Document) -> bool {
        self.unclaimed.binary_search(key).is_ok() || self.is_leaving(key, body)
    }

    /// Whether an earlier step has sent the resource, but not because it wanted it.
    pub fn has_only_kept(&self, key: &Text) -> bool {
        self.unclaimed.binary_search(key).is_ok() || find(&self.leaving, key).is_some()
    }

    /// Whether a revision on the resource is an earlier step's, and not a copy of the live one.
    pub fn has_stamped(&self, key: &Text) -> bool {
        self.has_revisions
            && self.held.binary_search(key).is_err()
            && find(&self.leaving, key).is_none()
    }

    /// The body that is to replace the live object.
    pub fn successor(&self, key: &str) -> Option<&Document> {
        find(&self.replacing, key)?.as_map()
    }

    pub fn wave(&self, key: &str) -> Option<i64> {
        find(&self.waves, key)?.as_str()?.parse().ok()
    }
}

fn given(context: Option<&Document>, step: &Text) -> Option<Document> {
    let last = context?.map(&[names::HANDOVER])?;
    if last.text(&["writer"]).as_ref() == Some(step) { last.map(&["given"]) } else { Some(last) }
}

fn find<'e>(entries: &'e [(Text, Value)], key: &str) -> Option<&'e Value> {
    entries.binary_search_by(|entry| (*entry.0).cmp(key)).ok().map(|at| &entries[at].1)
}

pub fn fingerprint(body: &Document) -> Text {
    digest(body).map(|digest| hex(&digest, 16)).unwrap_or_default().into()
}
