//! The Gateway API's routes, whose status has an entry for each parent.

use rollout_wire::{Document, Text};

use super::{
    UNSEEN, Verdict,
    conditions::{has_status, is_stale, of_entry},
    require,
};

/// The API's limit, on both the spec and the status.
const MOST_PARENTS: usize = 32;

/// A `parentRef`, with its defaults filled in.
struct Parent {
    /// Kind, namespace and name.
    object: [Text; 3],
    section: Option<Text>,
    port: Option<f64>,
}

impl Parent {
    fn read(reference: &Document, route_namespace: &Text) -> Self {
        let text = |field| reference.text(&[field]);
        Self {
            object: [
                text("kind").unwrap_or_else(|| "Gateway".into()),
                text("namespace").unwrap_or_else(|| route_namespace.clone()),
                text("name").unwrap_or_default(),
            ],
            section: text("sectionName"),
            port: reference.number(&["port"]),
        }
    }

    /// An entry that names no listener speaks for the whole parent.
    fn speaks_for(&self, wanted: &Self) -> bool {
        self.object == wanted.object
            && (self.section.is_none() || self.section == wanted.section)
            && (self.port.is_none() || self.port == wanted.port)
    }
}

/// Every parent in the spec has taken the route. Entries of former parents may linger.
pub fn route(live: &Document) -> Verdict {
    let (namespace, generation) = (live.meta("namespace"), live.generation());
    let read = |entry: Document| {
        let parent = Parent::read(&entry.map(&["parentRef"]).unwrap_or_default(), &namespace);
        (parent, judge_entry(&entry, generation))
    };
    let entries: Vec<_> =
        live.list(&["status", "parents"]).maps().take(MOST_PARENTS).map(read).collect();
    let wanted = live.list(&["spec", "parentRefs"]);
    if wanted.len() == 0 {
        // Some implementations let another route delegate to it.
        return combine(entries.iter().map(|(_, verdict)| *verdict));
    }
    wanted.maps().take(MOST_PARENTS).try_for_each(|reference| {
        let wanted = Parent::read(&reference, &namespace);
        let own = entries.iter().filter(|(parent, _)| parent.speaks_for(&wanted));
        combine(own.map(|(_, verdict)| *verdict))
    })
}

/// `None` if the entry is about an older spec.
fn judge_entry(entry: &Document, generation: f64) -> Option<Verdict> {
    let accepted = of_entry(entry, "Accepted");
    if accepted.as_ref().is_some_and(|it| is_stale(it, generation)) {
        return None;
    }
    let is_resolved = of_entry(entry, "ResolvedRefs").is_none_or(|it| has_status(&it, "True"));
    // This condition is never set to False, so an old one may be left over.
    let has_invalid_rules = of_entry(entry, "PartiallyInvalid")
        .is_some_and(|it| has_status(&it, "True") && !is_stale(&it, generation));
    // Not in the API, but some implementations report it.
    let is_programmed = of_entry(entry, "Programmed")
        .is_none_or(|it| !has_status(&it, "False") || is_stale(&it, generation));
    Some(
        require(accepted.is_some_and(|it| has_status(&it, "True")), "is not accepted by a parent")
            .and(require(is_resolved, "has a reference that does not resolve"))
            .and(require(!has_invalid_rules, "has rules that a parent has dropped"))
            .and(require(is_programmed, "is not programmed")),
    )
}

/// There is an entry about the current spec, and all such entries are good.
fn combine(entries: impl Iterator<Item = Option<Verdict>>) -> Verdict {
    let mut entries = entries.peekable();
    require(entries.peek().is_some(), "is not attached to a parent")?;
    entries.flatten().reduce(Result::and).unwrap_or(Err(UNSEEN))
}
