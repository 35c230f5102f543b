//! Go's durations (<https://pkg.go.dev/time#ParseDuration>), such as `1h30m` or `-1.5s`.

use prost_types::Duration;

const SECOND: u128 = 1_000_000_000;

pub fn parse(text: &str) -> Option<Duration> {
    let (sign, mut rest) = match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    let is_numeric = |c: char| c == '.' || c.is_ascii_digit();
    let mut total: u128 = 0;
    if rest != "0" {
        loop {
            let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
            let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
            total = total.checked_add(scaled(number, nanoseconds(unit)?)?)?;
            rest = after;
            if rest.is_empty() {
                break;
            }
        }
    }
    let total = i64::try_from(sign * i128::try_from(total).ok()?).ok()?;
    let second = i64::try_from(SECOND).ok()?;
    Some(Duration { seconds: total / second, nanos: i32::try_from(total % second).ok()? })
}

fn nanoseconds(unit: &str) -> Option<u128> {
    Some(match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => 60 * SECOND,
        "h" => 3_600 * SECOND,
        _ => return None,
    })
}

fn scaled(number: &str, unit: u128) -> Option<u128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.is_empty() && fraction.is_empty() || fraction.contains('.') {
        return None;
    }
    let digits = |text: &str| if text.is_empty() { Some(0) } else { text.parse::<u128>().ok() };
    // Later digits are worth less than a nanosecond.
    let fraction = &fraction[..fraction.len().min(20)];
    let scale = 10_u128.pow(u32::try_from(fraction.len()).ok()?);
    digits(whole)?.checked_mul(unit)?.checked_add(digits(fraction)? * unit / scale)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn durations_read_as_in_go() {
        for (text, seconds, nanos) in [
            ("0", 0, 0),
            ("+5m", 300, 0),
            ("1h30m", 5400, 0),
            ("-1.5s", -1, -500_000_000),
            (".5h", 1800, 0),
            ("1.s2ms3µs4ns", 1, 2_003_004),
            ("0.3333333333333333333333333h", 1199, 999_999_999),
            ("-9223372036854775808ns", -9_223_372_036, -854_775_808),
        ] {
            assert_eq!(parse(text).map(|d| (d.seconds, d.nanos)), Some((seconds, nanos)), "{text}");
        }
        for bad in
            ["", "5", "5x", "1d", "s", ".s", "-", "1 s", "1..2s", "1m5", "9223372036854775808ns"]
        {
            assert_eq!(parse(bad), None, "{bad}");
        }
    }
}
