//! `windows` and `suspendWhen`, of a step or a Fleet.

use jiff::tz::TimeZone;
use rollout_base::{
    fault::{Fault, Place},
    limits,
    limits::Budget,
};
use rollout_expr::{Bindings, Evaluator, Expression, Interpolated, Variable};
use rollout_wire::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Dialect, Setting,
    compiler::Compiler,
    setting::{self, Dynamic, Invalid, Read},
};
use crate::common::window::{DAYS, Days, MINUTES_PER_DAY, Window};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct WindowSpec {
    /// The days on which it opens, such as `[Sat, Sun]`. Default: all.
    days: Dynamic<Vec<String>>,
    /// When it opens, such as `"02:00"`. Default `"00:00"`.
    from: Dynamic<String>,
    /// When it shuts. A time before `from` is on the next day. Default `"24:00"`.
    to: Dynamic<String>,
    /// An IANA time zone, such as `Europe/Berlin`. Default `UTC`.
    time_zone: Dynamic<String>,
}

/// When changes may start.
#[derive(Debug)]
pub struct Schedule {
    /// With none, any time will do.
    pub windows: Vec<WindowEntry>,
    pub suspend_when: Option<Expression>,
}

#[derive(Debug)]
pub struct WindowEntry {
    pub place: String,
    pub days: Setting<Days>,
    pub from: Setting<u16>,
    pub to: Setting<u16>,
    zone: Setting<TimeZone>,
}

impl WindowEntry {
    pub fn get(&self, evaluator: &Evaluator, bindings: &Bindings) -> Result<Window, Fault> {
        Ok(Window {
            days: self.days.get_with(evaluator, bindings)?,
            from: self.from.get_with(evaluator, bindings)?,
            to: self.to.get_with(evaluator, bindings)?,
            zone: self.zone.get_with(evaluator, bindings)?,
        })
    }

    /// Those of its fields that hold expressions.
    pub fn computed(&self) -> impl Iterator<Item = &Interpolated> {
        [self.days.computed(), self.from.computed(), self.to.computed(), self.zone.computed()]
            .into_iter()
            .flatten()
    }
}

impl Compiler {
    /// `None` if neither field is set.
    pub(super) fn schedule(
        &mut self,
        specs: &[WindowSpec],
        suspend_when: &str,
    ) -> Option<Schedule> {
        let variables =
            if self.dialect == Dialect::Fleet { Variable::OBJECT } else { Variable::NATIVE };
        let place = Place::top("windows");
        self.is_within(specs.len(), limits::WINDOWS, place);
        let windows = self.each(specs, place, |compiler, spec, place| {
            let days = compiler.setting_over(variables, &spec.days.0, place.field("days"), days);
            let from = compiler.setting_over(variables, &spec.from.0, place.field("from"), opening);
            let to = compiler.setting_over(variables, &spec.to.0, place.field("to"), closing);
            let zone =
                compiler.setting_over(variables, &spec.time_zone.0, place.field("timeZone"), zone);
            Some(WindowEntry {
                place: place.to_string(),
                days: days.unwrap_or(Setting::Fixed([true; 7])),
                from: from.unwrap_or_default(),
                to: to.unwrap_or(Setting::Fixed(MINUTES_PER_DAY)),
                zone: zone.unwrap_or(Setting::Fixed(TimeZone::UTC)),
            })
        });
        let suspend_when = self.cel(suspend_when, variables, Place::top("suspendWhen"));
        (!windows.is_empty() || suspend_when.is_some())
            .then_some(Schedule { windows, suspend_when })
    }
}

fn days(value: &Value, budget: &Budget) -> Read<Days> {
    let invalid = || Invalid::wants("days of the week, such as [Sat, Sun]");
    let mut days = Days::default();
    for name in setting::texts(value, budget).map_err(|_| invalid())? {
        let is_named =
            |day: &&str| name.eq_ignore_ascii_case(day) || name.eq_ignore_ascii_case(&day[..3]);
        days[DAYS.iter().position(is_named).ok_or_else(invalid)?] = true;
    }
    Ok(days)
}

/// `HH:MM` as minutes after midnight.
fn minutes(value: &Value) -> Option<u16> {
    let (hour, minute) = value.as_str()?.split_once(':')?;
    let number = |digits: &str| {
        let is_plain = digits.len() == 2 && digits.bytes().all(|it| it.is_ascii_digit());
        digits.parse::<u16>().ok().filter(|_| is_plain)
    };
    Some(number(hour)? * 60 + number(minute).filter(|it| *it < 60)?)
}

fn opening(value: &Value, _: &Budget) -> Read<u16> {
    let minutes = minutes(value).filter(|it| *it < MINUTES_PER_DAY);
    minutes.ok_or(Invalid::wants("a time from \"00:00\" to \"23:59\", in quotes"))
}

fn closing(value: &Value, _: &Budget) -> Read<u16> {
    let minutes = minutes(value).filter(|it| *it <= MINUTES_PER_DAY);
    minutes.ok_or(Invalid::wants("a time from \"00:00\" to \"24:00\", in quotes"))
}

fn zone(value: &Value, _: &Budget) -> Read<TimeZone> {
    let zone = value.as_str().and_then(|name| TimeZone::get(name).ok());
    zone.filter(|zone| !zone.is_unknown())
        .ok_or(Invalid::wants("an IANA time zone, such as Europe/Berlin or UTC"))
}
