//! Text for people.

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Whether it could steer a terminal or reorder a line.
fn is_unprintable(character: char) -> bool {
    character.is_control() && character != '\n'
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escaped(text: &str, escape: fn(char) -> String) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            shown.push_str(&escape(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The text with an escape for each such character. Line feeds stay.
pub fn printable(text: &str) -> String {
    escaped(text, |it| it.escape_default().to_string())
}

/// The same for JSON, which can have them only in its strings.
pub fn printable_json(json: &str) -> String {
    escaped(json, |it| format!("\\u{:04x}", u32::from(it)))
}
