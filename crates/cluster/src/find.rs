//! Finds XRs and Fleets, and their ledgers.

use std::{collections::BTreeMap, str::FromStr};

use rollout_base::fault::quote;
use rollout_core::{
    fleet::LEDGER_PREFIX,
    kube::{
        ledger::CLUSTER_SCOPED,
        names,
        recognize::{is_composite, is_owned_by, machinery},
    },
};
use rollout_plan::{Failure, Live, TypeMeta};
use rollout_wire::{Document, Text};
use serde_json::Value as Json;

use crate::{Connection, Rollout, connection::Error};

const NAMESPACED: TypeMeta = ("v1", "ConfigMap");
pub const REVISION: TypeMeta = ("apiextensions.crossplane.io/v1", "CompositionRevision");

/// `KIND/NAME`, or only `KIND`.
#[derive(Clone)]
pub struct Target {
    pub kind: String,
    pub name: Option<String>,
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (kind, name) =
            text.split_once('/').map_or((text, None), |(kind, name)| (kind, Some(name)));
        if kind.is_empty() || name == Some("") {
            return Err("write KIND/NAME, or composition/NAME for a Fleet");
        }
        Ok(Self { kind: kind.to_owned(), name: name.map(str::to_owned) })
    }
}

impl Target {
    pub fn is_fleet(&self) -> bool {
        matches!(&*self.kind.to_lowercase(), "composition" | "compositions")
    }
}

pub enum Scope {
    /// The context's namespace, and what has none if the user may list that.
    Default,
    Namespace(String),
    All,
}

impl Scope {
    fn namespace<'s>(&'s self, connection: &'s Connection) -> &'s str {
        match self {
            Self::Default => connection.namespace(),
            Self::Namespace(namespace) => namespace,
            Self::All => "",
        }
    }
}

/// One rollout, with the object that takes its annotations.
pub struct Found {
    pub rollout: Rollout,
    pub subject: Json,
}

/// Every XR of the kind, or without one, every XR and Fleet that has a ledger.
pub fn list(
    connection: &Connection,
    kind: Option<&Target>,
    scope: &Scope,
) -> Result<Vec<Rollout>, Failure> {
    let namespace = scope.namespace(connection);
    let ledgers = |of: TypeMeta| {
        let listed = connection.read_all(&connection.kind_of(of)?, namespace, names::LEDGER);
        Ok::<_, Failure>(listed.map(|all| all.iter().map(Document::from).collect::<Vec<_>>()))
    };
    let mut rollouts: Vec<Rollout> = match kind {
        None => {
            let others = match (scope, ledgers(CLUSTER_SCOPED)?) {
                (Scope::Namespace(_), _) | (Scope::Default, Err(Error::Forbidden(_))) => Vec::new(),
                (_, listed) => listed?,
            };
            ledgers(NAMESPACED)??.iter().chain(&others).map(Rollout::of_ledger).collect()
        }
        Some(target) if target.is_fleet() => {
            let all = ledgers(CLUSTER_SCOPED)??;
            all.iter().map(Rollout::of_ledger).filter(|it| it.revision.is_some()).collect()
        }
        Some(target) => {
            let kind = connection.kind_named(&target.kind)?;
            let xrs = connection.read_all(&kind, namespace, "")?;
            let ledgers = ledgers(if kind.is_namespaced { NAMESPACED } else { CLUSTER_SCOPED })??;
            let by_name: BTreeMap<_, _> =
                ledgers.iter().map(|it| ((it.meta("namespace"), it.meta("name")), it)).collect();
            let rollout = |xr: Document| {
                let own = candidates(&xr)
                    .into_iter()
                    .filter_map(|name| by_name.get(&(xr.meta("namespace"), name)));
                Rollout::of_xr(&xr, own.copied().find(|ledger| is_ledger_of(ledger, &xr)))
            };
            xrs.iter().map(Document::from).map(rollout).collect()
        }
    };
    rollouts.sort_by_cached_key(|it| (it.namespace.clone(), it.title()));
    Ok(rollouts)
}

pub fn one(connection: &Connection, target: &Target, scope: &Scope) -> Result<Found, Failure> {
    let Some(name) = &target.name else {
        return Err(Failure::Usage(format!("name one, as in {}/NAME", target.kind)));
    };
    if target.is_fleet() {
        return fleet(connection, name);
    }
    let (kind, namespace) = (connection.kind_named(&target.kind)?, scope.namespace(connection));
    let title = format!("{} {}", kind.resource.kind, quote(name));
    let subject = connection.read(&kind, namespace, name)?.ok_or_else(|| {
        let within = if kind.is_namespaced {
            format!(" in the namespace {namespace}")
        } else {
            String::new()
        };
        Failure::Failed(format!("there is no {title}{within}"))
    })?;
    let xr = Document::from(&subject);
    if let Some(own) = xr.map(&["spec", "resourceRef"]) {
        let (kind, name) = (own.str(&["kind"]).to_lowercase(), own.str(&["name"]));
        return Err(Failure::Usage(format!("{title} is a claim; name its XR, {kind}/{name}")));
    }
    // Crossplane gives every XR an update policy by default.
    if !is_composite(&xr) && machinery(&xr).get("compositionUpdatePolicy").is_none() {
        return Err(Failure::Usage(format!("{title} is no XR")));
    }
    let mut ledgers = Vec::new();
    if !candidates(&xr).is_empty() {
        let selector = format!(
            "{},{}={}",
            names::LEDGER,
            names::COMPOSITE,
            xr.label(names::COMPOSITE).unwrap_or(xr.meta("name"))
        );
        ledgers = connection.list(ledger_type(&xr), &xr.meta("namespace"), &selector)?;
    }
    let ledger = ledgers.iter().map(Document::from).find(|ledger| is_ledger_of(ledger, &xr));
    Ok(Found { rollout: Rollout::of_xr(&xr, ledger.as_ref()), subject })
}

fn fleet(connection: &Connection, composition: &str) -> Result<Found, Failure> {
    let ledger = connection.get(CLUSTER_SCOPED, "", &format!("{LEDGER_PREFIX}{composition}"))?;
    let mut rollout = ledger.map(|it| Rollout::of_ledger(&Document::from(&it))).unwrap_or_default();
    let subject = connection.get(REVISION, "", rollout.revision.as_deref().unwrap_or_default())?;
    let why = rollout.defect.unwrap_or("no Fleet is at work on it");
    let subject = subject
        .ok_or_else(|| Failure::Failed(format!("Composition {}: {why}", quote(composition))))?;
    rollout.message = subject["metadata"]["annotations"][names::FLEET].as_str().map(str::to_owned);
    Ok(Found { rollout, subject })
}

fn ledger_type(xr: &Document) -> TypeMeta<'static> {
    if xr.meta("namespace").is_empty() { CLUSTER_SCOPED } else { NAMESPACED }
}

/// The names of the XR's resources that are of the ledger's kind.
fn candidates(xr: &Document) -> Vec<Text> {
    let references = machinery(xr).list(&["resourceRefs"]);
    let alike = references.maps().filter(|it| it.str(&["kind"]) == ledger_type(xr).1);
    alike.filter_map(|it| it.text(&["name"])).collect()
}

/// Anyone who may create its kind can make an object that looks like a ledger.
fn is_ledger_of(object: &Document, xr: &Document) -> bool {
    object.annotation(names::RESOURCE_KEY).is_some_and(|key| key == names::LEDGER)
        && is_owned_by(object, xr)
        && candidates(xr).contains(&object.meta("name"))
}
