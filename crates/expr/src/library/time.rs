//! Timestamps and durations. The cel crate computes with them, but for where it departs from CEL.

use std::sync::Arc;

use chrono::TimeDelta;
use rollout_base::duration;

use crate::{
    Numbers,
    functions::{Call, Definition, define},
    scalars::delegate,
    value::{Evaluated, Val},
};

pub const FUNCTIONS: &[Definition] = &[
    define("timestamp", 1..=1, "timestamp(string) or timestamp(int)", delegate),
    define("duration", 1..=1, "duration(string), as in duration('1h30m')", parse_duration),
    define("getFullYear", 1..=2, "timestamp.getFullYear([zone])", part),
    define("getMonth", 1..=2, "timestamp.getMonth([zone])", part),
    define("getDate", 1..=2, "timestamp.getDate([zone])", part),
    define("getDayOfMonth", 1..=2, "timestamp.getDayOfMonth([zone])", part),
    define("getDayOfWeek", 1..=2, "timestamp.getDayOfWeek([zone])", part),
    define("getDayOfYear", 1..=2, "timestamp.getDayOfYear([zone])", part),
    define("getHours", 1..=2, "timestamp.getHours([zone]) or duration.getHours()", part),
    define("getMinutes", 1..=2, "timestamp.getMinutes([zone]) or duration.getMinutes()", part),
    define("getSeconds", 1..=2, "timestamp.getSeconds([zone]) or duration.getSeconds()", part),
    define(
        "getMilliseconds",
        1..=2,
        "timestamp.getMilliseconds([zone]) or duration.getMilliseconds()",
        milliseconds,
    ),
];

fn parse_duration(call: &Call) -> Evaluated {
    let [Val::Text(_)] = call.operands else { return delegate(call) };
    let why = "the text is not a duration of under 292 years, such as 1h30m; the units are h, m, \
               s, ms, us and ns";
    let parsed = duration::parse(call.only_text()?).ok_or(call.failed(why))?;
    let span = TimeDelta::seconds(parsed.seconds) + TimeDelta::nanoseconds(parsed.nanos.into());
    Ok(Val::Time(Arc::new(cel::Value::Duration(span))))
}

/// Without a zone, CEL reads a timestamp in UTC, and not at the offset that it was written with.
fn part(call: &Call) -> Evaluated {
    if let [Val::Time(time)] = call.operands
        && let cel::Value::Timestamp(at) = &**time
    {
        let in_utc = cel::Value::Timestamp(at.to_utc().into());
        return delegate(&call.with(&[Val::Time(Arc::new(in_utc))]));
    }
    delegate(call)
}

/// Of a duration, CEL gives the part below a second. cel-go gives the total, and conditions for
/// function-sequencer rely on what it does.
fn milliseconds(call: &Call) -> Evaluated {
    match part(call)? {
        Val::Int(total) if call.numbers == Numbers::WholeAreInts => Ok(Val::Int(total % 1_000)),
        total => Ok(total),
    }
}
