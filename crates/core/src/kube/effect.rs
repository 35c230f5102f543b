//! What applying a wanted body would do to a live object.

use rollout_base::limits;
use rollout_wire::{Document, Malformed, Value};

use super::{hold, managed_fields::Owners, names, recognize::is_paused};

/// Whether the apply would add, change and remove nothing but our own marks. In doubt, it would.
pub fn alters_only_marks(live: &Document, wanted: &Document, xr: &Document) -> bool {
    // Most updates differ in their spec, which shows without the cost of a hold.
    let may_agree =
        wanted.get("spec").is_none_or(|spec| is_within(&spec, live.get("spec").as_ref(), 0));
    may_agree
        && hold::body(live, wanted, xr).is_ok_and(|held| {
            let [Ok(held), Ok(wanted)] = [&held, wanted].map(content) else { return false };
            is_within(&wanted, Some(&held), 0) && is_within(&held, Some(&wanted), 0)
        })
}

/// The body without our marks, and without what Crossplane or the API server overwrites.
fn content(body: &Document) -> Result<Value, Malformed> {
    let mut body = body.clone();
    body.remove(&["status"])?;
    for field in ["name", "namespace", "generateName"] {
        body.remove(&["metadata", field])?;
    }
    for map in ["annotations", "labels"] {
        for (key, _) in body.map(&["metadata", map]).unwrap_or_default().entries()?.iter() {
            let is_overwritten = [names::RESOURCE_KEY, names::COMPOSITE].contains(&&**key)
                || names::CLAIM.contains(&&**key);
            if is_overwritten || key.starts_with(names::PREFIX) {
                body.remove(&["metadata", map, key])?;
            }
        }
    }
    for path in [&["metadata", "annotations"][..], &["metadata", "labels"], &["metadata"]] {
        if body.map(path).is_none_or(|map| map.is_empty()) {
            body.remove(path)?;
        }
    }
    Ok(body.into())
}

/// Whether `whole` has each field of `part`, with the same value.
fn is_within(part: &Value, whole: Option<&Value>, depth: usize) -> bool {
    match (part, whole) {
        _ if depth >= limits::NESTING => false,
        (Value::Null, None | Some(Value::Null)) => true,
        (Value::Bool(a), Some(Value::Bool(b))) => a == b,
        (Value::Number(a), Some(Value::Number(b))) => a.total_cmp(b).is_eq(),
        (Value::Text(a), Some(Value::Text(b))) => a == b,
        (Value::Map(part), Some(Value::Map(whole))) => {
            let (Ok(part), Ok(whole)) = (part.entries(), whole.entries()) else { return false };
            let whole = Document::Open(whole);
            part.iter().all(|(key, value)| is_within(value, whole.get(key).as_ref(), depth + 1))
        }
        (Value::List(part), Some(Value::List(whole))) => {
            let (Ok(part), Ok(whole)) = (part.items(), whole.items()) else { return false };
            part.len() == whole.len()
                && part.iter().zip(whole.iter()).all(|(a, b)| is_within(a, Some(b), depth + 1))
        }
        _ => false,
    }
}

/// Whether the pipeline has a say in the pause of the object's controller: it wants the pause, or
/// its apply would lift it.
pub fn governs_pause(live: &Document, wanted: &Document, xr: &Document) -> bool {
    let owned = Owners::of(live, xr).unwrap_or_default().crossplane;
    let governs = |path: &[&str]| {
        let fields: Vec<String> = path.iter().map(|key| format!("f:{key}")).collect();
        wanted.at(path).is_some()
            || owned.at(&fields.iter().map(String::as_str).collect::<Vec<_>>()).is_some()
    };
    if live.annotation(names::PAUSED).is_some_and(|it| it == "true") {
        governs(&["metadata", "annotations", names::PAUSED])
    } else {
        is_paused(live) && governs(&["spec", "managementPolicies"])
    }
}
