//! `composite`: what the step writes on the XR.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::{Place, quote};
use rollout_expr::{Expression, Interpolated, Variable};
use rollout_wire::{FieldPath, Text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{Input, compiler::Compiler, setting::Object};
use crate::kube::names;

/// The fields of an XR's status that Crossplane writes itself.
pub const RESERVED_FIELDS: [&str; 4] =
    ["claimConditionTypes", "conditions", "connectionDetails", "crossplane"];

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct CompositeSpec {
    /// Fields of the XR's status, which the XRD must declare. They may hold `${CEL}`. One that can't
    /// be computed yet keeps its observed value.
    status: Object,
    /// Conditions of the XR.
    conditions: Vec<ConditionSpec>,
    /// Connection details, which only a legacy XR publishes. They may hold `${CEL}`.
    connection_details: BTreeMap<String, String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["type", "reason"]))]
struct ConditionSpec {
    /// The condition's type, such as `NetworkReady`.
    #[serde(rename = "type")]
    kind: String,
    /// CEL that gives its status, which is Unknown while this can't be computed. Default true.
    when: String,
    /// The reason while it is True, such as `Created`. While it is False, the reason is `NotCreated`
    /// and there is no message. To choose the reason for both cases, write it with `${CEL}`.
    reason: String,
    /// It goes with the reason, and may hold `${CEL}`.
    message: String,
}

#[derive(Debug, Default)]
pub struct Composite {
    pub status: Vec<StatusField>,
    pub conditions: Vec<CompositeCondition>,
    pub connection_details: Vec<ConnectionDetail>,
}

/// A field under `status` that is computed, and kept, as one.
#[derive(Debug)]
pub struct StatusField {
    pub place: String,
    /// Its keys, from `status` on.
    pub path: Vec<String>,
    pub value: Interpolated,
}

#[derive(Debug)]
pub struct CompositeCondition {
    pub place: String,
    pub kind: String,
    pub when: Option<Expression>,
    pub reason: Interpolated,
    pub message: Interpolated,
}

#[derive(Debug)]
pub struct ConnectionDetail {
    pub place: String,
    pub key: Text,
    pub value: Interpolated,
}

impl Compiler {
    pub(super) fn composite(&mut self, spec: &CompositeSpec, input: &Input) -> Composite {
        let place = Place::top("composite");
        let (status_place, details_place) =
            (place.field("status"), place.field("connectionDetails"));
        let mut status = Vec::new();
        self.status_fields(&spec.status, &["status"], status_place, &mut status);
        for field in &status {
            self.check_status_field(field, input.status_field.as_ref());
        }

        let own =
            ["Sequenced", "Configured"].map(|name| format!("{}{name}", input.condition_prefix));
        let fixed = names::RESERVED_CONDITIONS.into_iter().chain([names::OBSERVED]);
        let mut taken = own.into_iter().chain(fixed.map(str::to_owned)).collect();
        let conditions =
            self.each(&spec.conditions, place.field("conditions"), |c, spec, place| {
                Some(c.condition(spec, place, &mut taken))
            });
        let details = spec.connection_details.iter();
        let connection_details = details
            .map(|(key, value)| self.connection_detail(key, value, details_place.field(key)));
        Composite { connection_details: connection_details.collect(), status, conditions }
    }

    fn status_fields(
        &mut self,
        map: &Object,
        above: &[&str],
        place: Place,
        fields: &mut Vec<StatusField>,
    ) {
        for (key, json) in map {
            let (place, path) = (place.field(key), [above, &[key]].concat());
            match json {
                Json::Object(inner) if !inner.is_empty() => {
                    self.status_fields(inner, &path, place, fields);
                }
                _ if self
                    .budget
                    .spend_on_bytes(path.iter().map(|key| 32 + 2 * key.len()).sum())
                    .is_err() =>
                {
                    return self.faults.add(place, rollout_base::limits::Exhausted::Work);
                }
                _ => fields.push(StatusField {
                    place: place.to_string(),
                    path: path.into_iter().map(str::to_owned).collect(),
                    value: self.interpolated(json, Variable::NATIVE, place),
                }),
            }
        }
    }

    fn check_status_field(&mut self, field: &StatusField, report: Option<&FieldPath>) {
        let keys = &field.path[1..];
        let overlaps = |other: Vec<&str>| keys.iter().zip(other).all(|(ours, its)| ours == its);
        if RESERVED_FIELDS.contains(&&*keys[0]) {
            let message = "Crossplane writes this field; use one of your own, or composite.conditions \
                           or composite.connectionDetails";
            self.faults.add(&field.place, message);
        } else if report.and_then(FieldPath::keys).is_some_and(overlaps) {
            self.faults.add(&field.place, "statusField writes there too; rename one of the two");
        }
    }

    fn condition(
        &mut self,
        spec: &ConditionSpec,
        place: Place,
        taken: &mut BTreeSet<String>,
    ) -> CompositeCondition {
        if self
            .plain(&spec.kind, place.field("type"))
            .is_some_and(|it| !(1..=316).contains(&it.len()))
        {
            self.faults.add(place.field("type"), "must have 1 to 316 bytes, as in NetworkReady");
        } else if !taken.insert(spec.kind.clone()) {
            let message = format!(
                "{} is set by Crossplane, by this function or by an entry above; choose another type",
                quote(&spec.kind)
            );
            self.faults.add(place.field("type"), message);
        }
        if spec.reason.is_empty() {
            self.faults.add(place.field("reason"), "is required; add one, such as Created");
        }
        let mut text = |text: &str, field| {
            self.interpolated(&text.into(), Variable::NATIVE, place.field(field))
        };
        CompositeCondition {
            place: place.to_string(),
            kind: spec.kind.clone(),
            reason: text(&spec.reason, "reason"),
            message: text(&spec.message, "message"),
            when: self.cel(&spec.when, Variable::NATIVE, place.field("when")),
        }
    }

    fn connection_detail(&mut self, key: &str, value: &str, place: Place) -> ConnectionDetail {
        // The API server would refuse the whole Secret.
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if !(1..=253).contains(&key.len()) || !key.chars().all(is_allowed) {
            self.faults
                .add(place, "a Secret's key has 1 to 253 letters, digits, - _ and .; rename it");
        }
        let value = self.interpolated(&value.into(), Variable::NATIVE, place);
        ConnectionDetail { place: place.to_string(), key: key.into(), value }
    }
}
