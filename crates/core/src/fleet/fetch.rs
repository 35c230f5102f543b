//! Asks for the Composition, its revisions and the ledger, then for its XRs, and then for their claims.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::{
    fault::{Fault, quote, suggest},
    limits,
};
use rollout_wire::{
    Document, Text,
    proto::{MatchLabels, ResourceSelector, resource_selector::Match},
};

use super::tenant::REVISION;
use crate::{
    call::Call,
    input::Fleet,
    kube::{
        ledger::CLUSTER_SCOPED,
        query::{Purpose, Query},
        recognize::is_owned_by,
    },
};

const API_VERSION: &str = "apiextensions.crossplane.io/v1";
/// Before the Composition's name, in the name of its Fleet's ledger.
pub const LEDGER_PREFIX: &str = "rollout-fleet-";
/// On each revision, with the name of its Composition.
pub const COMPOSITION_LABEL: &str = "crossplane.io/composition-name";

/// By namespace and name.
type Claims<'a> = BTreeMap<(Text, Text), &'a Document>;

pub struct Found<'a> {
    pub revisions: Vec<&'a Document>,
    /// The revision that the members are to be on.
    pub target: &'a Document,
    /// Those that use the Composition, or are still pinned to one of its revisions.
    pub xrs: Vec<Xr<'a>>,
    /// By namespace and name.
    pub claims: Claims<'a>,
}

pub struct Xr<'a> {
    pub object: &'a Document,
    /// Crossplane's fields are directly under `spec`, as on a claim.
    pub is_legacy: bool,
    /// The map that holds them.
    pub machinery: Document,
    /// It names another Composition.
    pub has_left: bool,
}

impl Found<'_> {
    /// Whether Crossplane knows already that no XR could work on the target.
    pub fn is_target_invalid(&self) -> bool {
        self.target.condition("ValidPipeline").is_some_and(|it| it.is_false())
    }
}

impl Xr<'_> {
    pub fn claim_reference(&self) -> Option<Document> {
        self.machinery.map(&["claimRef"]).filter(|_| self.is_legacy)
    }
}

/// `None` until Crossplane has answered it all.
pub fn run<'a>(call: &mut Call<'a>, fleet: &Fleet) -> Result<Option<Found<'a>>, Fault> {
    let name = &fleet.composition;
    let labels = [(COMPOSITION_LABEL.to_owned(), name.to_string())].into();
    let compositions =
        require(call, API_VERSION, "Composition", Match::MatchName(name.to_string()));
    let revisions = require(
        call,
        API_VERSION,
        "CompositionRevision",
        Match::MatchLabels(MatchLabels { labels }),
    );
    let ledgers =
        require(call, CLUSTER_SCOPED.0, CLUSTER_SCOPED.1, Match::MatchName(ledger_name(fleet)));
    let (Some(compositions), Some(revisions), Some(ledgers)) = (compositions, revisions, ledgers)
    else {
        return Ok(None);
    };
    let Some(composition) = compositions.first().filter(|it| !it.is_being_deleted()) else {
        let message =
            format!("there is no Composition {}; create it, or correct the name", quote(name));
        return Err(Fault::new("composition", message));
    };
    let is_own = |it: &&Document| is_owned_by(it, composition) && !it.is_being_deleted();
    let revisions: Vec<&Document> = revisions.iter().filter(is_own).collect();
    let target = target(fleet, &revisions)?;

    let (api_version, kind) =
        composition.map(&["spec", "compositeTypeRef"]).unwrap_or_default().type_meta();
    let Some(of_kind) = require(call, &api_version, &kind, everything()) else { return Ok(None) };
    call.budget.spend(20 * of_kind.len())?;
    let own: BTreeSet<Text> = revisions.iter().map(|revision| revision.meta("name")).collect();
    let is_concerned =
        |xr: &Xr| !xr.has_left || xr.machinery.text(REVISION).is_some_and(|it| own.contains(&it));
    let xrs: Vec<Xr> = of_kind.iter().map(|object| xr(object, name)).filter(is_concerned).collect();
    if xrs.len() > limits::FLEET_MEMBERS {
        let message = format!(
            "{} XRs use it, which is over the limit of {}; move some to a copy of the Composition",
            xrs.len(),
            limits::FLEET_MEMBERS
        );
        return Err(Fault::new("composition", message));
    }
    let Some(claims) = claims(call, &api_version, &xrs)? else { return Ok(None) };
    call.memory.live = ledgers.first().cloned();
    call.memory.read_ledger(call.budget)?;
    Ok(Some(Found { revisions, target, xrs, claims }))
}

pub fn ledger_name(fleet: &Fleet) -> String {
    format!("{LEDGER_PREFIX}{}", fleet.composition)
}

fn everything() -> Match {
    Match::MatchLabels(MatchLabels::default())
}

fn require<'a>(
    call: &mut Call<'a>,
    api_version: &str,
    kind: &str,
    by: Match,
) -> Option<&'a [Document]> {
    let (api_version, kind) = (api_version.to_owned(), kind.to_owned());
    call.require(Query::new(
        Purpose::Fleet,
        ResourceSelector { api_version, kind, namespace: None, r#match: Some(by) },
    ))
}

/// A reverted Composition gives its old revision the next number.
fn number(revision: &Document) -> f64 {
    revision.number(&["spec", "revision"]).unwrap_or_default()
}

fn target<'a>(fleet: &Fleet, revisions: &[&'a Document]) -> Result<&'a Document, Fault> {
    let Some(wanted) = &fleet.revision else {
        let newest = revisions.iter().max_by(|a, b| number(a).total_cmp(&number(b)));
        let message = "it has no CompositionRevision yet; read its events if that lasts";
        return newest.copied().ok_or_else(|| Fault::new("composition", message));
    };
    revisions.iter().copied().find(|revision| revision.meta("name") == *wanted).ok_or_else(|| {
        let names: Vec<Text> = revisions.iter().map(|revision| revision.meta("name")).collect();
        let fix = suggest(wanted, names.iter().map(|name| &**name));
        Fault::new("revision", format!("the Composition has no revision {}; {fix}", quote(wanted)))
    })
}

fn xr<'a>(object: &'a Document, composition: &Text) -> Xr<'a> {
    let spec = object.map(&["spec"]).unwrap_or_default();
    let modern = spec.map(&["crossplane"]);
    // Only an XR's author could have put a claim's reference on a namespaced one.
    let is_legacy = modern.is_none() && object.meta("namespace").is_empty();
    let machinery = if is_legacy { spec } else { modern.unwrap_or_default() };
    let has_left = machinery.text(&["compositionRef", "name"]).as_ref() != Some(composition);
    Xr { object, is_legacy, machinery, has_left }
}

fn claims<'a>(
    call: &mut Call<'a>,
    api_version: &str,
    xrs: &[Xr],
) -> Result<Option<Claims<'a>>, Fault> {
    let kinds: BTreeSet<Text> =
        xrs.iter().filter_map(|xr| xr.claim_reference()?.text(&["kind"])).collect();
    let answers: Vec<_> =
        kinds.iter().map(|kind| require(call, api_version, kind, everything())).collect();
    let Some(answers) = answers.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };
    call.budget.spend(answers.iter().map(|claims| 20 * claims.len()).sum())?;
    let by_name = |claim: &'a Document| ((claim.meta("namespace"), claim.meta("name")), claim);
    Ok(Some(answers.into_iter().flatten().map(by_name).collect()))
}
