//! Gives `lookups.NAME` its objects.

mod confinement;
mod search;

pub use confinement::Confinement;
use rollout_base::fault::{Fault, quote};
use rollout_expr::Objects;
use rollout_wire::Text;
pub use search::{Answer, Reach, Search};

use crate::{
    call::Call,
    input::{Lookup, Setting},
    kube::query::{Purpose, Query},
};

pub fn fetch(call: &mut Call, lookup: &Lookup) -> Result<Objects, Fault> {
    let waits =
        |why: &str| Fault::new(format_args!("lookup {}", quote(&lookup.name)), why).live_if(true);
    let search = match search(call, lookup) {
        Ok(search) => search,
        Err(fault) if call.budget.is_exhausted() => return Err(fault),
        Err(fault) => return Ok(Objects::Unknown(fault)),
    };
    if lookup.match_name.is_some() && search.name.is_none() {
        return Ok(Objects::Absent(waits("matchName gives no name")));
    }
    Ok(match search.run(call, |selector| Query::new(Purpose::Lookup, selector))? {
        Answer::Pending => Objects::Unknown(waits("Crossplane has not answered it yet")),
        Answer::Unclear(why) => Objects::Unknown(waits(why)),
        Answer::Found { objects, hides_some } if search.name.is_none() => {
            if search.reach == Reach::Own && !call.xr.meta("namespace").is_empty() {
                let why = "it keeps to the XR's namespace, and this may come from another; set \
                           namespace, or allNamespaces: true";
                call.evaluator.note_confined(&lookup.name, hides_some.then(|| waits(why)));
            }
            Objects::List(objects)
        }
        Answer::Found { mut objects, .. } => objects
            .pop()
            .map_or_else(|| Objects::Absent(waits(&describe_absence(call, lookup))), Objects::One),
    })
}

/// A computed name may be a secret.
fn describe_absence(call: &Call, lookup: &Lookup) -> String {
    let name = lookup.match_name.as_ref().and_then(|name| name.fixed()?.as_ref());
    let (within, fix) = match lookup.namespace {
        Some(_) => (" in its namespace", ""),
        None if lookup.all_namespaces => ("", ""),
        None if call.xr.meta("namespace").is_empty() => {
            ("", "; if it is in a namespace, set namespace")
        }
        None => ("", "; if it is in another namespace than the XR, set namespace"),
    };
    format!(
        "there is no {} {}{within}{}{fix}",
        lookup.kind,
        name.map_or("of the name that matchName gives".to_owned(), |name| quote(name)),
        if lookup.match_labels.is_empty() { "" } else { " with its matchLabels" },
    )
}

/// The look-up, with its expressions computed.
fn search<'l>(call: &Call, lookup: &'l Lookup) -> Result<Search<'l>, Fault> {
    let evaluator = &call.evaluator;
    let namespace = Setting::get_optional(lookup.namespace.as_ref(), evaluator)?;
    // Anyone who can create an XR can name a claim, so its namespace may only narrow a list.
    let of_claim = call
        .xr
        .text(&["spec", "claimRef", "namespace"])
        .filter(|_| lookup.match_name.is_none() && call.xr.meta("namespace").is_empty());
    if let Some(setting) = &lookup.namespace
        && let Some(place) = setting.computed_at()
        && namespace != Some(of_claim.unwrap_or(call.xr.meta("namespace")))
    {
        let message = "a computed namespace must be the XR's own, or an XR's author could read \
                       any; write the namespace out, or use ${xr.metadata.namespace}";
        return Err(Fault::new(place, message).live_if(setting.reads_live_state()));
    }
    let label = |(key, value): &(String, Setting<Text>)| {
        Ok((key.clone(), value.get(evaluator)?.to_string()))
    };
    Ok(Search {
        api_version: &lookup.api_version,
        kind: &lookup.kind,
        name: Setting::get_optional(lookup.match_name.as_ref(), evaluator)?.flatten(),
        labels: lookup.match_labels.iter().map(label).collect::<Result<_, Fault>>()?,
        reach: Reach::new(namespace, lookup.all_namespaces),
    })
}
