//! What a scalar means to Kubernetes, which reads YAML 1.1.

use base64::{Engine, engine::general_purpose::STANDARD};
use granit_parser::{ScalarStyle, Tag};
use serde_json::Value as Json;

pub fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Json, &'static str> {
    let has = |name| {
        tag.is_some_and(|tag| {
            tag.suffix_in_namespace("tag:yaml.org,2002:").is_some_and(|it| it == name)
        })
    };
    if has("binary") {
        let bytes = STANDARD.decode(text.split_whitespace().collect::<String>());
        let decoded = bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok());
        decoded.map(Json::from).ok_or("a !!binary value must be text in base64")
    } else if ["bool", "float", "int", "null"].into_iter().any(has) {
        Some(plain(text)?).filter(|it| !it.is_string()).ok_or("this value does not fit its tag")
    } else if tag.is_none() && matches!(style, ScalarStyle::Plain { .. }) {
        plain(text)
    } else {
        Ok(text.into())
    }
}

fn plain(text: &str) -> Result<Json, &'static str> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            false.into()
        }
        _ if matches!(
            text.trim_start_matches(['+', '-']),
            ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN"
        ) =>
        {
            return Err("JSON has no infinity or NaN; put it in quotes");
        }
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| float(&digits)).unwrap_or_else(|| text.into())
        }
        _ => text.into(),
    })
}

fn integer(text: &str) -> Option<Json> {
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if sign == "-" { 0_i64.checked_sub_unsigned(size).map(Json::from) } else { Some(size.into()) }
}

/// As the protocol's doubles are read, so that 3.0 is the whole number 3.
fn float(text: &str) -> Option<Json> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite())?;
    rollout_wire::Value::Number(number).to_json().ok()
}
