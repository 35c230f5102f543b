//! Writes the signs that a kind's rule of health reads, and takes them away.

use rollout_core::kube::health::{self, Reasons, Sign};
use rollout_wire::{Document, Value};
use serde_json::json;

use crate::object::{ApplyError, Object, timestamp};

impl Object {
    /// Shows all that its kind needs to be ready, and none of its failures.
    pub(super) fn show_needs(&mut self, now: i64) -> Result<(), ApplyError> {
        let Some(rule) = health::rule_of(&self.live) else { return Ok(()) };
        self.write_status(now, |writer, status| {
            rule.failures.iter().try_for_each(|(sign, _)| writer.hide(sign, status))?;
            rule.needs.iter().try_for_each(|(sign, _)| writer.show(sign, status))
        })
    }

    /// Shows the first failure of its kind, as a report on the present spec.
    pub(super) fn show_failure(&mut self, now: i64) -> Result<(), ApplyError> {
        let failure = health::rule_of(&self.live).and_then(|rule| rule.failures.first());
        let Some((sign, _)) = failure else { return Ok(()) };
        self.write_status(now, |writer, status| {
            if status.get("observedGeneration").is_some() {
                status.set(&["observedGeneration"], Value::Number(writer.generation))?;
            }
            writer.show(sign, status)
        })
    }

    fn write_status(
        &mut self,
        now: i64,
        write: impl FnOnce(&Writer, &mut Document) -> Result<(), ApplyError>,
    ) -> Result<(), ApplyError> {
        let mut status = self.live.map(&["status"]).unwrap_or_default();
        write(&Writer { live: &self.live, generation: self.generation(), now }, &mut status)?;
        if !status.is_empty() || self.live.get("status").is_some() {
            self.live.set(&["status"], status)?;
        }
        Ok(())
    }
}

struct Writer<'a> {
    live: &'a Document,
    generation: f64,
    now: i64,
}

impl Writer<'_> {
    fn show(&self, sign: &Sign, status: &mut Document) -> Result<(), ApplyError> {
        if sign.find(self.live, status, self.generation).is_some() {
            return Ok(());
        }
        let spec = |field| self.live.at(&["spec", field]);
        match *sign {
            Sign::Condition(name, state, reasons) => {
                let name = name.trim_start_matches('*');
                let mut condition = json!({
                    "type": name, "status": state, "lastTransitionTime": timestamp(self.now),
                });
                if let Reasons::Only([reason, ..]) = reasons {
                    condition["reason"] = json!(reason);
                }
                let mut all = kept(status, "conditions", |it| it.str(&["type"]) != name);
                all.push((&condition).into());
                status.set(&["conditions"], all)?;
            }
            Sign::Field(path, ["true"]) => status.set(path, true)?,
            Sign::Field(path, [value, ..]) => status.set(path, *value)?,
            Sign::Present(path) => status.set(path, "simulated")?,
            Sign::Replicas(count) => status.set(&[count], spec("replicas").unwrap_or(1.into()))?,
            Sign::Echo(field, path) => status.set(path, spec(field).unwrap_or(Value::Null))?,
            Sign::Entry(list, sign) => {
                let mut entry = Document::default();
                self.show(sign, &mut entry)?;
                status.set(&[list], vec![Value::from(entry)])?;
            }
            Sign::Not(sign) => self.hide(sign, status)?,
            Sign::Any([first, ..]) => self.show(first, status)?,
            Sign::All(signs) => {
                // A part may show by an old report, such as a former parent's on a route.
                self.hide_all(signs, status)?;
                signs.iter().try_for_each(|it| self.show(it, status))?;
            }
            Sign::Field(_, []) | Sign::Any([]) | Sign::Spec(..) | Sign::Breaks(_) => {}
        }
        Ok(())
    }

    fn hide_all(&self, signs: &[Sign], status: &mut Document) -> Result<(), ApplyError> {
        signs.iter().try_for_each(|it| self.hide(it, status))
    }

    fn hide(&self, sign: &Sign, status: &mut Document) -> Result<(), ApplyError> {
        let shows = |sign: &Sign, part: &Document| sign.find(self.live, part, 0.0).is_some();
        if !shows(sign, status) {
            return Ok(());
        }
        match *sign {
            Sign::Condition(..) => {
                status.set(
                    &["conditions"],
                    kept(status, "conditions", |it| !sign.is_condition(it)),
                )?;
            }
            Sign::Field(path, _) | Sign::Present(path) => status.remove(path)?,
            Sign::Entry(list, sign) => {
                status.set(&[list], kept(status, list, |entry| !shows(sign, entry)))?;
            }
            Sign::Any(signs) | Sign::All(signs) => self.hide_all(signs, status)?,
            Sign::Spec(..)
            | Sign::Replicas(_)
            | Sign::Echo(..)
            | Sign::Breaks(_)
            | Sign::Not(_) => {}
        }
        Ok(())
    }
}

fn kept(status: &Document, list: &str, keep: impl Fn(&Document) -> bool) -> Vec<Value> {
    status.list(&[list]).maps().filter(keep).map(Value::from).collect()
}
