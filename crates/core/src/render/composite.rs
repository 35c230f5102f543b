//! Computes what `composite` writes on the XR.

use bytes::Bytes;
use rollout_base::fault::{Fault, for_status};
use rollout_expr::{Absent, Bindings, Interpolated};
use rollout_wire::{
    ObjectCondition, Text, Value,
    proto::{Condition, Status},
};

use crate::{
    call::Call,
    input::{CompositeCondition, ConnectionDetail, StatusField},
};

/// The reason of a condition whose own can't be computed yet.
const WAITING: &str = "Waiting";

#[derive(Default)]
pub struct XrValues<'a> {
    pub status: Vec<(&'a StatusField, Value)>,
    pub conditions: Vec<Condition>,
    pub connection_details: Vec<(Text, Bytes)>,
    /// Why each value that waits for live state does.
    pub uncomputed: Vec<Fault>,
}

pub fn run<'a>(call: &mut Call<'a>) -> Result<XrValues<'a>, Fault> {
    let composite = &call.input.composite;
    let mut values = XrValues::default();
    for field in &composite.status {
        values.add_status(call, field)?;
    }
    for condition in &composite.conditions {
        values.add_condition(call, condition)?;
    }
    for detail in &composite.connection_details {
        values.add_connection_detail(call, detail)?;
    }
    let spec = |field| call.xr.at(&["spec", field]).is_some();
    if !composite.connection_details.is_empty()
        && spec("crossplane")
        && !spec("writeConnectionSecretToRef")
    {
        let message = "composite.connectionDetails: Crossplane publishes these only for a legacy XR; \
                       compose a Secret instead";
        call.warnings.insert(message.to_owned());
    }
    Ok(values)
}

impl<'a> XrValues<'a> {
    /// `None` if live state has yet to give it. Any other fault is Fatal.
    fn unless_waiting<T>(&mut self, result: Result<T, Fault>) -> Result<Option<T>, Fault> {
        match result {
            Err(fault) if fault.is_from_live_state => {
                self.uncomputed.push(fault);
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    fn add_status(&mut self, call: &Call, field: &'a StatusField) -> Result<(), Fault> {
        let computed = field.value.render(&call.evaluator, Bindings::NONE, Absent::LeaveOut);
        // Crossplane removes a field that is not sent again.
        let observed = || call.xr.at(&field.path.iter().map(String::as_str).collect::<Vec<_>>());
        if let Some(value) = self.unless_waiting(computed)?.unwrap_or_else(observed) {
            call.budget.emit(value.wire_len())?;
            self.status.extend((!value.is_null()).then_some((field, value)));
        }
        Ok(())
    }

    fn add_connection_detail(
        &mut self,
        call: &Call,
        detail: &ConnectionDetail,
    ) -> Result<(), Fault> {
        let computed = detail.value.bytes(&call.evaluator, &detail.place);
        let observed = || {
            let published = call.request.observed.composite.as_ref()?.connection_details().ok()?;
            let size = published.iter().map(|(_, value)| 64 + value.len()).sum();
            // Overspending shows at the next step.
            let _ = call.budget.spend_on_bytes(size);
            published.into_iter().find(|(key, _)| *key == detail.key).map(|(_, value)| value)
        };
        if let Some(value) = self.unless_waiting(computed)?.unwrap_or_else(observed) {
            call.budget.emit(value.len())?;
            self.connection_details.push((detail.key.clone(), value));
        }
        Ok(())
    }

    /// Every call sends it, since Crossplane would leave an old status standing.
    fn add_condition(&mut self, call: &Call, entry: &CompositeCondition) -> Result<(), Fault> {
        let holds =
            entry.when.as_ref().map_or(Ok(true), |it| it.test(&call.evaluator, Bindings::NONE));
        let why_unknown = holds.as_ref().err().map(Fault::to_string);
        let holds = self.unless_waiting(holds)?;
        let (reason, message) = match (holds, entry.reason.fixed().and_then(Value::as_str)) {
            (None, _) => (WAITING.to_owned(), why_unknown.unwrap_or_default()),
            (Some(false), Some(reason)) => (format!("Not{reason}"), String::new()),
            (Some(holds), _) => {
                let has_status =
                    |old: &ObjectCondition| if holds { old.is_true() } else { old.is_false() };
                let old = call.xr.condition(&entry.kind).filter(has_status);
                let mut text = |value: &Interpolated, field| -> Result<String, Fault> {
                    let computed = value.text(&call.evaluator, &entry.place);
                    let observed = || old.as_ref().map(|old| old.field(field).into());
                    let text = self.unless_waiting(computed)?.unwrap_or_else(observed);
                    Ok(for_status(&text.unwrap_or_default()))
                };
                (text(&entry.reason, "reason")?, text(&entry.message, "message")?)
            }
        };
        let status = match holds {
            Some(true) => Status::ConditionTrue,
            Some(false) => Status::ConditionFalse,
            None => Status::ConditionUnknown,
        };
        call.budget.emit(entry.kind.len() + reason.len() + message.len())?;
        self.conditions.push(Condition {
            r#type: entry.kind.clone(),
            status: status.into(),
            // The API server refuses a condition without one.
            reason: if reason.is_empty() { WAITING.to_owned() } else { reason },
            message: Some(message).filter(|message| !message.is_empty()),
            target: None,
        });
        Ok(())
    }
}
