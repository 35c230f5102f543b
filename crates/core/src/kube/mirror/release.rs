//! A Release of provider-helm reports none of its values. But each upgrade raises its revision.

use rollout_wire::{Document, Value};

use super::{Mirrored, SPEC, STATUS, fingerprint};

const REVISION: &str = "revision";

pub fn is_one(object: &Document) -> bool {
    matches!(object.group_and_kind(), ("helm.crossplane.io" | "helm.m.crossplane.io", "Release"))
}

/// The revision that must be left, if `wanted` differs from what Helm has installed.
pub fn awaited(live: &Document, wanted: &Document, earlier: &[Mirrored]) -> Option<Mirrored> {
    let old = fingerprint(&live.map(&STATUS)?.get(REVISION)?);
    // An update that has made no revision has installed nothing.
    let pending = earlier.iter().find(|field| field.path == REVISION && field.old == old);
    let installed = pending.and_then(|it| it.from.clone()).unwrap_or_else(|| causes(live, live));
    (causes(wanted, live) != installed).then(|| Mirrored {
        path: REVISION.to_owned(),
        old,
        from: Some(installed),
        ..Mirrored::default()
    })
}

/// A fingerprint of the fields that the provider upgrades for. It fills in what a chart leaves out.
fn causes(body: &Document, live: &Document) -> String {
    let [spec, filled] = [body, live].map(|it| it.map(&SPEC).unwrap_or_default());
    let chart = ["name", "version", "digest"]
        .map(|it| spec.at(&["chart", it]).or(filled.at(&["chart", it])));
    let values = spec.pick(["values", "set", "valuesFrom", "patchesFrom"]);
    let is_set = |value: &Value| match value {
        Value::Map(map) => !map.is_empty(),
        Value::List(list) => list.len() > 0,
        _ => true,
    };
    let parts = chart.into_iter().chain(values).map(|it| it.filter(is_set).unwrap_or(Value::Null));
    fingerprint(&parts.collect::<Vec<_>>().into())
}
