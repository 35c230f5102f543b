//! Asks Crossplane for the objects of a look-up.

use std::collections::BTreeMap;

use rollout_base::fault::{Fault, quote};
use rollout_expr::Objects;
use rollout_wire::{
    Document, Text,
    proto::{Capability, MatchLabels, ResourceSelector, resource_selector::Match},
};

use crate::{
    call::Call,
    input::{Lookup, Setting},
    kube::query::{Purpose, Query},
};

/// A look-up, with its expressions computed.
struct Wanted {
    name: Option<Text>,
    labels: BTreeMap<String, String>,
    namespace: Option<Text>,
}

pub fn fetch(call: &mut Call, lookup: &Lookup) -> Result<Objects, Fault> {
    let waits =
        |why: &str| Fault::new(format_args!("lookup {}", quote(&lookup.name)), why).live_if(true);
    let wanted = match Wanted::new(call, lookup) {
        Ok(wanted) => wanted,
        Err(fault) if call.budget.is_exhausted() => return Err(fault),
        Err(fault) => return Ok(Objects::Unknown(fault)),
    };
    if lookup.match_name.is_some() && wanted.name.is_none() {
        return Ok(Objects::Absent(waits("matchName gives no name")));
    }
    let query = Query::new(Purpose::Lookup, wanted.selector(call, lookup));
    let Some(answer) = call.require(query) else {
        return Ok(Objects::Unknown(waits("Crossplane has not answered it yet")));
    };
    call.budget.spend(20 * answer.len() * (1 + wanted.labels.len()))?;
    let mut found: Vec<Document> = answer.iter().filter(|it| wanted.picks(it)).cloned().collect();
    if wanted.name.is_none() {
        // Crossplane 1 answers in any order.
        found.sort_by_cached_key(|object| (object.meta("namespace"), object.meta("name")));
        return Ok(Objects::List(found));
    }
    Ok(match found.pop() {
        Some(object) => Objects::One(object),
        // Taking the object as absent would be a guess.
        None if call.request.is_answered_by_v1
            && wanted.namespace.is_some()
            && wanted.labels.is_empty() =>
        {
            Objects::Unknown(waits(
                "Crossplane 1 finds an object in a namespace only by its labels; add matchLabels",
            ))
        }
        None => Objects::Absent(waits(&describe_absence(call, lookup))),
    })
}

/// A computed name may be a secret.
fn describe_absence(call: &Call, lookup: &Lookup) -> String {
    let name = lookup.match_name.as_ref().and_then(|name| name.fixed()?.as_ref());
    format!(
        "there is no {} {}{}{}{}",
        lookup.kind,
        name.map_or("of the name that matchName gives".to_owned(), |name| quote(name)),
        if lookup.namespace.is_some() { " in its namespace" } else { "" },
        if lookup.match_labels.is_empty() { "" } else { " with its matchLabels" },
        if lookup.namespace.is_none() && !call.xr.meta("namespace").is_empty() {
            "; if it is in a namespace, set namespace"
        } else {
            ""
        },
    )
}

impl Wanted {
    fn new(call: &Call, lookup: &Lookup) -> Result<Self, Fault> {
        let evaluator = &call.evaluator;
        let namespace = Setting::get_optional(lookup.namespace.as_ref(), evaluator)?;
        if let Some(setting) = &lookup.namespace
            && let Some(place) = setting.computed_at()
            && namespace != Some(call.xr.meta("namespace"))
        {
            let message = "a computed namespace must be the XR's own, or an XR's author could read \
                           any; write the namespace out, or use ${xr.metadata.namespace}";
            return Err(Fault::new(place, message).live_if(setting.reads_live_state()));
        }
        let label = |(key, value): &(String, Setting<Text>)| {
            Ok((key.clone(), value.get(evaluator)?.to_string()))
        };
        Ok(Self {
            name: Setting::get_optional(lookup.match_name.as_ref(), evaluator)?.flatten(),
            labels: lookup.match_labels.iter().map(label).collect::<Result<_, Fault>>()?,
            namespace,
        })
    }

    fn selector(&self, call: &Call, lookup: &Lookup) -> ResourceSelector {
        // Crossplane 1 ignores the namespace, and so can't find such an object by its name.
        let may_need_labels = self.namespace.is_some()
            && !self.labels.is_empty()
            && !call.request.advertises(Capability::RequiredResources);
        let by_labels = || Match::MatchLabels(MatchLabels { labels: self.labels.clone() });
        let by_name = self.name.as_ref().filter(|_| !may_need_labels);
        ResourceSelector {
            api_version: lookup.api_version.clone(),
            kind: lookup.kind.clone(),
            namespace: self.namespace.as_ref().map(Text::to_string),
            r#match: Some(
                by_name.map_or_else(by_labels, |name| Match::MatchName(name.to_string())),
            ),
        }
    }

    /// Crossplane selects by a name or by labels, but never by both.
    fn picks(&self, object: &Document) -> bool {
        // Crossplane ignores the namespace of a selector for a cluster-scoped kind.
        let namespace = Some(object.meta("namespace")).filter(|namespace| !namespace.is_empty());
        self.name.as_ref().is_none_or(|name| object.meta("name") == *name)
            && self.namespace.as_ref().zip(namespace).is_none_or(|(wanted, it)| it == *wanted)
            && object.has_labels(&self.labels)
    }
}
