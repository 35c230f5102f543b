//! Rewrites Go's regex syntax (<https://pkg.go.dev/regexp/syntax>) as the regex crate's.
//!
//! The two look alike but differ in silence: in Go `\d`, `\w`, `\s` and `\b` are ASCII, a stray
//! `{` is a literal, and `[`, `&&` and `--` mean nothing inside a class. So every literal is
//! written out with an escape, and nothing is passed on unread.

use std::fmt::Write;

use super::PatternError;
use crate::limits::Budget;

const MAX_REPEAT: usize = 1000;
const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

type Step<T = ()> = Result<T, PatternError>;

/// The translation, and the number of each named group in it.
pub fn from_go(source: &str, budget: &Budget) -> Step<(String, Vec<(String, usize)>)> {
    budget.spend(100 + 10 * source.len())?;
    let mut translator = Translator {
        rest: source,
        out: String::new(),
        open_groups: 0,
        captures: 0,
        named_groups: Vec::new(),
        folds_case: false,
        budget,
    };
    translator.run()?;
    Ok((translator.out, translator.named_groups))
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    open_groups: usize,
    captures: usize,
    named_groups: Vec<(String, usize)>,
    folds_case: bool,
    budget: &'a Budget,
}

fn invalid<T>(message: &str) -> Step<T> {
    Err(PatternError::Syntax(message.to_owned()))
}

impl<'a> Translator<'a> {
    fn run(&mut self) -> Step {
        let mut after_repeat = false;
        while !self.rest.is_empty() {
            let repeat = self.repeat()?;
            if repeat && after_repeat {
                return invalid("a repeat follows a repeat; put the first in parentheses");
            }
            after_repeat = repeat;
            if !repeat {
                self.atom()?;
            }
        }
        if self.open_groups > 0 { invalid("a \"(\" is not closed") } else { Ok(()) }
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next()?;
        self.rest = chars.as_str();
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (inside, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(inside)
    }

    fn literal(&mut self, literal: char) {
        if literal.is_ascii_alphanumeric() {
            self.out.push(literal);
        } else {
            let _ = write!(self.out, "\\x{{{:x}}}", u32::from(literal));
        }
    }

    fn repeat(&mut self) -> Step<bool> {
        let length = match self.rest.as_bytes().first() {
            Some(b'*' | b'+' | b'?') => 1,
            Some(b'{') => match counted_repeat(self.rest) {
                Some((_, count)) if count > MAX_REPEAT => {
                    return invalid("a repeat count is over the limit of 1000");
                }
                Some((length, _)) => length,
                None => return Ok(false),
            },
            _ => return Ok(false),
        };
        // After "(", the crate would read "?" as the start of flags.
        if self.out.is_empty() || self.out.ends_with(['(', '|', ':']) {
            return invalid("a repeat has nothing before it; \"anything\" is written .*");
        }
        let (operator, rest) = self.rest.split_at(length);
        self.out.push_str(operator);
        self.rest = rest;
        if self.eat("?") {
            self.out.push('?');
        }
        Ok(true)
    }

    fn atom(&mut self) -> Step {
        if let Some(class) = self.named_class()? {
            self.out.push_str(&class);
            return Ok(());
        }
        for (go, rust) in
            [(r"\A", r"\A"), (r"\z", r"\z"), (r"\b", r"(?-u:\b)"), (r"\B", r"(?-u:\B)")]
        {
            if self.eat(go) {
                self.out.push_str(rust);
                return Ok(());
            }
        }
        if self.eat(r"\Q") {
            let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            quoted.chars().for_each(|literal| self.literal(literal));
            return Ok(());
        }
        match self.next() {
            Some('(') => self.group()?,
            Some(')') if self.open_groups == 0 => return invalid("a \")\" has no \"(\""),
            Some(')') => {
                self.open_groups -= 1;
                self.out.push(')');
            }
            Some('[') => self.class()?,
            Some(operator @ ('^' | '$' | '.' | '|')) => self.out.push(operator),
            Some('\\') => self.escape().map(|literal| self.literal(literal))?,
            Some(literal) => self.literal(literal),
            None => {}
        }
        Ok(())
    }

    fn group(&mut self) -> Step {
        if self.rest.starts_with("?<=") || self.rest.starts_with("?<!") {
            return invalid("Go's syntax has no look-behind");
        }
        if self.eat("?P<") || self.eat("?<") {
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let name = self.until(">").filter(|name| !name.is_empty() && name.chars().all(is_word));
            let Some(name) = name else {
                return invalid("a group's name must be letters, digits and _, as in (?P<env>.*)");
            };
            self.named_groups.push((name.to_owned(), self.captures + 1));
        } else if self.eat("?") {
            return self.flags();
        }
        self.captures += 1;
        self.open_groups += 1;
        self.out.push('(');
        Ok(())
    }

    fn flags(&mut self) -> Step {
        let (mut on, mut off, mut negated) = (String::new(), String::new(), false);
        let end = loop {
            match self.next() {
                Some(flag @ ('i' | 'm' | 's' | 'U')) => {
                    on.retain(|other| other != flag);
                    off.retain(|other| other != flag);
                    if negated { off.push(flag) } else { on.push(flag) }
                }
                Some('-') if !negated => negated = true,
                Some(end @ (':' | ')')) if !negated || !off.is_empty() => break end,
                _ => {
                    return invalid(
                        "Go's syntax has no look-ahead, and only the flags i, m, s and U",
                    );
                }
            }
        };
        self.folds_case |= on.contains('i');
        self.open_groups += usize::from(end == ':');
        if end == ':' || negated || !on.is_empty() {
            let _ = write!(self.out, "(?{on}{}{off}{end}", if negated { "-" } else { "" });
        }
        Ok(())
    }

    fn class(&mut self) -> Step {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        let mut first = true;
        while first || !self.eat("]") {
            first = false;
            if let Some(class) = self.posix_class()? {
                self.out.push_str(&class);
            } else if let Some(class) = self.named_class()? {
                self.out.push_str(&class);
                self.pay_for_folding(char::MAX as usize)?;
            } else {
                self.range()?;
            }
        }
        self.out.push(']');
        Ok(())
    }

    fn range(&mut self) -> Step {
        let low = self.class_char()?;
        self.literal(low);
        if !self.rest.starts_with("-]") && self.eat("-") {
            let high = self.class_char()?;
            self.out.push('-');
            self.literal(high);
            self.pay_for_folding((high as usize).saturating_sub(low as usize))?;
        }
        Ok(())
    }

    /// Ignoring case makes the crate visit every character of a class.
    fn pay_for_folding(&self, characters: usize) -> Step {
        Ok(self.budget.spend(if self.folds_case { characters / 2 } else { 0 })?)
    }

    fn class_char(&mut self) -> Step<char> {
        match self.next() {
            Some('\\') => self.escape(),
            Some(literal) => Ok(literal),
            None => invalid("a \"[\" is not closed"),
        }
    }

    fn posix_class(&mut self) -> Step<Option<String>> {
        let Some((name, rest)) = self.rest.strip_prefix("[:").and_then(|r| r.split_once(":]"))
        else {
            return Ok(None);
        };
        if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
            return invalid("a [:class:] has an unknown name");
        }
        self.rest = rest;
        self.pay_for_folding(if name.starts_with('^') { char::MAX as usize } else { 0 })?;
        Ok(Some(format!("[:{name}:]")))
    }

    /// `\d`, `\pL` and their like, in a form that is valid inside a class too.
    fn named_class(&mut self) -> Step<Option<String>> {
        let [b'\\', letter, ..] = *self.rest.as_bytes() else { return Ok(None) };
        let members = match letter.to_ascii_lowercase() {
            b'd' => "0-9",
            b's' => r"\t\n\f\r\x20",
            b'w' => "0-9A-Za-z_",
            b'p' => "",
            _ => return Ok(None),
        };
        self.rest = &self.rest[2..];
        let negated = letter.is_ascii_uppercase();
        if members.is_empty() {
            return self.unicode_class(negated).map(Some);
        }
        Ok(Some(format!("[{}{members}]", if negated { "^" } else { "" })))
    }

    fn unicode_class(&mut self, negated: bool) -> Step<String> {
        let name = if self.eat("{") {
            self.until("}").map(str::to_owned)
        } else {
            self.next().map(String::from)
        };
        let name = name.unwrap_or_default();
        let (name, negated) = name.strip_prefix('^').map_or((&*name, negated), |n| (n, !negated));
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphabetic() || "_- ".contains(c)) {
            return invalid(r"a \p class has an unknown name");
        }
        self.budget.spend(1_000)?;
        self.pay_for_folding(char::MAX as usize)?;
        Ok(format!("\\{}{{{name}}}", if negated { 'P' } else { 'p' }))
    }

    /// The character that an escape stands for. Its backslash is already read.
    fn escape(&mut self) -> Step<char> {
        let starts_octal = |text: &str| text.starts_with(|c: char| c.is_digit(8));
        let code = match self.next() {
            Some(first @ '0'..='7') if first == '0' || starts_octal(self.rest) => {
                let mut code = first.to_digit(8);
                for _ in 0..2 {
                    if starts_octal(self.rest) {
                        code = code
                            .zip(self.next().and_then(|c| c.to_digit(8)))
                            .map(|(a, b)| a * 8 + b);
                    }
                }
                code
            }
            Some('x') => self.hex_escape(),
            Some('a') => Some(0x07),
            Some('f') => Some(0x0c),
            Some('n') => Some(0x0a),
            Some('r') => Some(0x0d),
            Some('t') => Some(0x09),
            Some('v') => Some(0x0b),
            Some(other) if other.is_ascii() && !other.is_ascii_alphanumeric() => Some(other.into()),
            _ => None,
        };
        code.and_then(char::from_u32).map_or_else(
            || invalid(r"it has an escape that Go's syntax lacks; a backslash is \\"),
            Ok,
        )
    }

    fn hex_escape(&mut self) -> Option<u32> {
        let digits = if self.eat("{") {
            self.until("}")?
        } else {
            let (digits, rest) = self.rest.split_at_checked(2)?;
            self.rest = rest;
            digits
        };
        u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
    }
}

/// The length and the largest count of the `{n}`, `{n,}` or `{n,m}` that starts the text.
fn counted_repeat(text: &str) -> Option<(usize, usize)> {
    let count = |digits: &str| {
        let plain = digits == "0" || !digits.is_empty() && !digits.starts_with('0');
        (plain && digits.bytes().all(|b| b.is_ascii_digit()))
            .then(|| digits.parse().unwrap_or(usize::MAX))
    };
    let (inside, _) = text.strip_prefix('{')?.split_once('}')?;
    let largest = match inside.split_once(',') {
        None => count(inside)?,
        Some((least, "")) => count(least)?,
        Some((least, most)) => count(least)?.max(count(most)?),
    };
    Some((inside.len() + 2, largest))
}
