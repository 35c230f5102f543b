//! Kubernetes' resource quantities, such as `500m` and `1.5Gi`
//! (<https://pkg.go.dev/k8s.io/apimachinery/pkg/api/resource#Quantity>).
//!
//! Kubernetes keeps nine decimal places and any number of digits. We keep the same places in an
//! `i128`.

use std::fmt;

const NANOS_IN_ONE: i128 = 1_000_000_000;
const MAX_NANOS: u128 = 10_u128.pow(29 + 9);
/// For 10⁻⁹, 10⁻⁶ and so on.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// For 1024⁰, 1024¹ and so on.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    nanos: i128,
    notation: Notation,
}

/// How a quantity was written, and so how it prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Notation {
    Decimal,
    Binary,
    Exponent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuantityError {
    Syntax,
    TooLarge,
}

impl Quantity {
    pub fn parse(text: &str) -> Result<Self, QuantityError> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let mut digits: Vec<u8> = whole.bytes().chain(fraction.bytes()).map(|d| d - b'0').collect();
        if digits.is_empty() {
            return Err(QuantityError::Syntax);
        }

        let position =
            |suffixes: &[&str]| (0_i64..).zip(suffixes).find(|it| *it.1 == suffix).map(|it| it.0);
        let (notation, nano_power) = if let Some(at) = position(&DECIMAL_SUFFIXES) {
            (Notation::Decimal, 3 * at)
        } else if let Some(times) = position(&BINARY_SUFFIXES) {
            (0..times).for_each(|_| multiply_by_1024(&mut digits));
            (Notation::Binary, 9)
        } else {
            let power = suffix.strip_prefix(['e', 'E']).and_then(|power| power.parse::<i32>().ok());
            (Notation::Exponent, i64::from(power.ok_or(QuantityError::Syntax)?) + 9)
        };
        let places = i64::try_from(fraction.len()).map_err(|_| QuantityError::TooLarge)?;
        let mut magnitude = rounded_up(&digits, nano_power - places);
        if notation == Notation::Binary {
            // Kubernetes caps these instead of refusing them.
            let cap = i128::from(i64::MAX) * NANOS_IN_ONE;
            magnitude = Some(magnitude.map_or(cap, |nanos| nanos.min(cap)));
        }
        let nanos = magnitude.map(|nanos| if text.starts_with('-') { -nanos } else { nanos });
        nanos.and_then(|nanos| Self::new(nanos, notation)).ok_or(QuantityError::TooLarge)
    }

    fn new(nanos: i128, notation: Notation) -> Option<Self> {
        (nanos.unsigned_abs() <= MAX_NANOS).then_some(Self { nanos, notation })
    }

    pub fn nanos(self) -> i128 {
        self.nanos
    }

    /// The result keeps this one's notation, unless this is zero.
    pub fn combine(self, other: Self, operation: fn(i128, i128) -> Option<i128>) -> Option<Self> {
        let notation = if self.nanos == 0 { other.notation } else { self.notation };
        Self::new(operation(self.nanos, other.nanos)?, notation)
    }

    fn whole(self) -> Option<i128> {
        (self.nanos % NANOS_IN_ONE == 0).then_some(self.nanos / NANOS_IN_ONE)
    }

    pub fn to_integer(self) -> Option<i64> {
        self.whole()?.try_into().ok()
    }

    pub fn to_double(self) -> f64 {
        // Dividing would round twice.
        format!("{}e-9", self.nanos).parse().unwrap_or(f64::NAN)
    }
}

impl From<i64> for Quantity {
    fn from(number: i64) -> Self {
        Self { nanos: i128::from(number) * NANOS_IN_ONE, notation: Notation::Decimal }
    }
}

/// The canonical form: no fraction, and the largest suffix that allows that.
impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.nanos == 0 {
            return out.write_str("0");
        }
        if let (Notation::Binary, Some(whole)) = (self.notation, self.whole())
            && whole.abs() >= 1024
        {
            let (number, times) = factor_out(whole, 1024, BINARY_SUFFIXES.len() - 1);
            return write!(out, "{number}{}", BINARY_SUFFIXES[times]);
        }
        if self.notation != Notation::Exponent {
            let (number, times) = factor_out(self.nanos, 1000, DECIMAL_SUFFIXES.len() - 1);
            return write!(out, "{number}{}", DECIMAL_SUFFIXES[times]);
        }
        let (number, times) = factor_out(self.nanos, 1000, usize::MAX);
        match 3 * times.cast_signed() - 9 {
            0 => write!(out, "{number}"),
            power => write!(out, "{number}e{power}"),
        }
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn multiply_by_1024(digits: &mut Vec<u8>) {
    // Room for the carry.
    digits.splice(..0, [0; 4]);
    let mut carry = 0_u32;
    for digit in digits.iter_mut().rev() {
        let product = u32::from(*digit) * 1024 + carry;
        (*digit, carry) = ((product % 10) as u8, product / 10);
    }
}

/// `digits` times 10 to the `power`, rounded up. `None` if that overflows.
fn rounded_up(digits: &[u8], power: i64) -> Option<i128> {
    let dropped = usize::try_from(-power).unwrap_or(0).min(digits.len());
    let (kept, dropped) = digits.split_at(digits.len() - dropped);
    let append = |number: i128, digit: &u8| number.checked_mul(10)?.checked_add((*digit).into());
    let number = kept.iter().try_fold(0, append)?;
    if number != 0 && power > 0 {
        return number.checked_mul(10_i128.checked_pow(power.try_into().ok()?)?);
    }
    number.checked_add(dropped.iter().any(|digit| *digit != 0).into())
}

/// Divides a number that is not zero by `base` while that is exact, and says how often it did.
fn factor_out(mut number: i128, base: i128, at_most: usize) -> (i128, usize) {
    let mut times = 0;
    while times < at_most && number % base == 0 {
        number /= base;
        times += 1;
    }
    (number, times)
}
