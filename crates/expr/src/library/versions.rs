//! Kubernetes' semver library.

use semver::Version;

use super::strings::without_leading_zeros;
use crate::{
    functions::{Call, Definition, define},
    parsed::Parsed,
    value::{Evaluated, Val},
};

pub const FUNCTIONS: &[Definition] = &[
    define("semver", 1..=2, "semver(string[, normalize])", |call| {
        let why = "the text is not a version such as 1.2.3; semver(text, true) also reads v1.2";
        Parsed::Version(parse(call)?.ok_or(call.failed(why))?).into_val(call)
    }),
    define("isSemver", 1..=2, "isSemver(string[, normalize])", |call| {
        Ok(Val::Bool(parse(call)?.is_some()))
    }),
    define("major", 1..=1, "semver(string).major()", |call| part(call, |version| version.major)),
    define("minor", 1..=1, "semver(string).minor()", |call| part(call, |version| version.minor)),
    define("patch", 1..=1, "semver(string).patch()", |call| part(call, |version| version.patch)),
];

fn parse(call: &Call) -> Evaluated<Option<Version>> {
    let (text, normalize) = match call.operands {
        [Val::Text(text)] => (text, false),
        [Val::Text(text), Val::Bool(normalize)] => (text, *normalize),
        _ => return Err(call.wrong_types()),
    };
    call.pay_to_parse(text)?;
    Ok(if normalize { Version::parse(&normalized(text)) } else { Version::parse(text) }.ok())
}

/// Drops a `v` and leading zeros, and adds a missing minor or patch number.
fn normalized(text: &str) -> String {
    let written = text.strip_prefix('v').unwrap_or(text).splitn(3, '.');
    let mut parts: Vec<&str> = written.map(without_leading_zeros).collect();
    parts.resize(3, "0");
    // Kubernetes reads 1.2.-rc as 1.2.0-rc.
    let zero = if matches!(parts[2].as_bytes(), [b'-' | b'+', _, ..]) { "0" } else { "" };
    format!("{}.{}.{zero}{}", parts[0], parts[1], parts[2])
}

fn part(call: &Call, pick: fn(&Version) -> u64) -> Evaluated {
    let Parsed::Version(version) = Parsed::receiver(call)? else { return Err(call.wrong_types()) };
    i64::try_from(pick(version)).map(Val::Int).map_err(|_| call.failed("an integer overflows"))
}
