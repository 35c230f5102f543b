//! Tells a shell glob from a regex. `db-*` is valid as both, but as a regex it doesn't match `db-1`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::fault::quote;

/// What a star may rightly follow, with that star; or else, in a group, stars that repeat one plain
/// character or nothing.
const TOKEN: &str = r"(?xs)
    (?: \\Q .*? (?:\\E|$)
      | \\[pPx]\{ [^}]* \} | \\[pP]. | \\x.. | \\[0-7]{1,3} | \\.
      | \[ \^? \]? (?: \[:\^?[a-z]+:\] | \\. | [^\]] )* \]
      | [.)}]
    ) \*?
    | (\*+)";

/// If the selector is a glob, a message that says so and gives the regex.
pub fn glob_mistake(source: &str) -> Option<String> {
    static TOKENS: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(TOKEN).ok());
    // Most stars follow a dot, and then nothing need be compiled.
    let is_plain = source.match_indices('*').all(|(at, _)| source[..at].ends_with('.'));
    if is_plain || source.len() > crate::limits::PATTERN_BYTES {
        return None;
    }
    let fix = |token: &Captures| if token.get(1).is_some() { ".*" } else { &token[0] }.to_owned();
    let regex = TOKENS.as_ref()?.replace_all(source, fix);
    (regex != source).then(|| {
        format!(
            "{} looks like a shell glob, but in a regex * repeats the character before it; write {}",
            quote(source),
            quote(&regex)
        )
    })
}

#[cfg(test)]
mod tests {
    use super::{glob_mistake, quote};

    #[test]
    fn a_glob_gets_its_regex() {
        for (glob, regex) in [
            ("db-*", "db-.*"),
            ("db*", "db.*"),
            ("*", ".*"),
            ("*-db-**", ".*-db-.*"),
            ("(*-a|b/*)", "(.*-a|b/.*)"),
            ("[ab]-*-.*", "[ab]-.*-.*"),
            ("é*", "é.*"),
        ] {
            let fix = format!("write {}", quote(regex));
            assert!(glob_mistake(glob).is_some_and(|it| it.ends_with(&fix)), "{glob}");
        }
    }

    #[test]
    fn a_regex_is_none() {
        let regexes = r"db db-.* [a-z]* (-x)* db-\d* a\* a\.* \pL* \p{Greek}* \x41* \101* [a*] []a*]
                        [^]a*]* [[:alpha:]a*]* [\]a*] \Qa*\E \Qa* .*?";
        for regex in regexes.split_whitespace() {
            assert_eq!(glob_mistake(regex), None, "{regex}");
        }
    }
}
