//! The fields of a RolloutKind that can't change in place, and the names made from them.
//!
//! The derived names are stored formats (docs/formats.md).

use rollout_base::fault::Fault;
use rollout_wire::{Document, Text, short_hash};

use crate::{
    call::Call,
    input::{RolloutKind, Setting, Target, UnitKind},
    kube::{
        data_kinds, names,
        recognize::{ROLLOUT_KIND_KEY_DIGITS, native_rollout_kind},
        request,
    },
};

const DEFAULT_LOCATION: &str = "us-central1";

#[derive(Clone, PartialEq, Eq)]
pub struct Identity {
    pub project: Text,
    pub location: Text,
    pub id: Text,
    /// The full name.
    pub unit_kind: Text,
}

impl Identity {
    /// `live` is newest first.
    pub fn resolve(entry: &RolloutKind, live: &[Live], call: &Call) -> Result<Self, Fault> {
        let mut live = live.iter().filter_map(|live| live.identity.as_ref());
        let project = entry.project.get(&call.evaluator)?;
        let location = Setting::get_optional(entry.location.as_ref(), &call.evaluator)?
            .or_else(|| live.clone().next().map(|live| live.location.clone()))
            .unwrap_or(Text::from_static(DEFAULT_LOCATION));
        let unit_kind = match entry.unit_kind.get(&call.evaluator)? {
            UnitKind::FullName(name) => name,
            UnitKind::Id(id) => {
                format!("projects/{project}/locations/{location}/unitKinds/{id}").into()
            }
        };
        let id = Setting::get_optional(entry.id.as_ref(), &call.evaluator)?
            .or_else(|| live.find(|live| live.unit_kind == unit_kind).map(|live| live.id.clone()))
            .unwrap_or_else(|| derive(&call.xr, &entry.name, &unit_kind));
        Ok(Self { project, location, id, unit_kind })
    }

    fn of(body: &Document) -> Option<Self> {
        if let Some(payload) = request::payload(body) {
            let name: Vec<&str> = payload["name"].as_str()?.split('/').collect();
            let [_, project, _, location, _, id] = name[..] else { return None };
            let unit_kind = payload["unitKind"].as_str()?.into();
            return Some(Self {
                project: project.into(),
                location: location.into(),
                id: id.into(),
                unit_kind,
            });
        }
        let spec = body.map(&["spec", "forProvider"])?;
        let (fields, id, unit_kind) = match spec.map(&["varmap"]) {
            Some(varmap) => {
                (varmap.clone(), varmap.text(&["rollout_kind_id"])?, varmap.text(&["unit_kind"])?)
            }
            None => {
                (spec.clone(), body.annotation(names::EXTERNAL_NAME)?, spec.text(&["unitKind"])?)
            }
        };
        // A provider may widen the external name to the full name.
        let id = id.slice_ref(id.rsplit('/').next()?);
        Some(Self {
            project: fields.text(&["project"])?,
            location: fields.text(&["location"])?,
            id,
            unit_kind,
        })
    }

    /// The name in GCP.
    pub fn name(&self) -> String {
        format!("projects/{}/locations/{}/rolloutKinds/{}", self.project, self.location, self.id)
    }

    /// The key of a native resource or a Request. A new identity gives a new key, and so a new object.
    pub fn key(&self, entry: &str) -> Text {
        let hash = short_hash(
            &[&self.project, &self.location, &self.id, &self.unit_kind],
            ROLLOUT_KIND_KEY_DIGITS,
        );
        format!("{entry}-{hash}").into()
    }
}

/// An RFC 1035 name that is unique to the XR, the entry and `salt`. The XR's UID has no part in
/// it, because a restore changes that.
pub fn derive(xr: &Document, entry: &str, salt: &str) -> Text {
    const DIGITS: usize = 10;
    let name = xr.meta("name");
    let hash = short_hash(&[&xr.type_meta().1, &xr.meta("namespace"), &name, entry, salt], DIGITS);
    let readable = format!("{name}-{entry}").to_ascii_lowercase();
    let readable = readable.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let letter = if readable.starts_with(|c: char| c.is_ascii_lowercase()) { "" } else { "x-" };
    let readable: String = letter.chars().chain(readable.chars()).take(63 - 1 - DIGITS).collect();
    format!("{}-{hash}", readable.trim_end_matches('-')).into()
}

/// A live resource of an entry.
pub struct Live<'a> {
    pub key: &'a Text,
    pub body: &'a Document,
    pub identity: Option<Identity>,
}

impl<'a> Live<'a> {
    /// The entry's live resources under any target, newest first.
    pub fn find(entry: &RolloutKind, call: &Call<'a>) -> Result<Vec<Self>, Fault> {
        let observed = &call.request.observed.resources;
        let start = observed.partition_point(|(key, _)| *key < entry.name);
        let mut found = Vec::new();
        for (key, resource) in &observed[start..] {
            let Some(rest) = key.strip_prefix(&*entry.name) else { break };
            call.budget.spend(1)?;
            let body = resource.body();
            let is_native = native_rollout_kind(key, body) == Some(&entry.name);
            if (rest.is_empty() || is_native) && !call.is_composed_earlier(key) {
                found.push(Self { key, body, identity: Identity::of(body) });
            }
        }
        found.sort_by_cached_key(|live| std::cmp::Reverse(live.body.meta("creationTimestamp")));
        Ok(found)
    }

    /// The live resources under other names whose removal would delete the RolloutKind that the
    /// entry is about to adopt. While its identity is not known, that may be any.
    pub fn find_rivals(
        entry: &RolloutKind,
        own: &[Self],
        identity: Option<&Identity>,
        call: &Call<'a>,
    ) -> Result<Vec<Self>, Fault> {
        let is_new = match identity.map(|identity| identity.key(&entry.name)) {
            Some(key) => own.iter().all(|own| *own.key != key),
            None => own.is_empty() && entry.id.is_some(),
        };
        if !is_new || matches!(entry.target, Target::Workspace { .. }) {
            return Ok(Vec::new());
        }
        let (observed, name) = (&call.request.observed.resources, identity.map(Identity::name));
        call.budget.spend(20 * observed.len())?;
        let others = observed.iter().filter(|(key, _)| own.iter().all(|own| own.key != key));
        let others = others.map(|(key, resource)| Self {
            key,
            body: resource.body(),
            identity: Identity::of(resource.body()),
        });
        let may_be_same = |other: &Identity| name.as_ref().is_none_or(|name| *name == other.name());
        let rivals = others.filter(|other| {
            other.identity.as_ref().is_some_and(may_be_same)
                && !other.is_orphaning()
                && !request::owns_nothing(other.body)
        });
        Ok(rivals.collect())
    }

    pub fn differs_from(&self, identity: &Identity) -> bool {
        self.identity.as_ref().is_some_and(|own| own != identity)
    }

    /// Whether deleting the object leaves the cloud resource.
    pub fn is_orphaning(&self) -> bool {
        data_kinds::outlives_deletion(self.body)
    }
}
