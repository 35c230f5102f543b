//! The forms in which a secret may turn up in another resource.

use std::fmt::Write;

use base64::{Engine, engine::general_purpose::STANDARD};
use rollout_wire::hex;
use serde_json::Value as Json;

/// A shorter text is in too many words to be looked for inside them.
pub const DISTINCTIVE_BYTES: usize = 8;

const HTML: [(char, &str); 5] =
    [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];

/// As it is, and in the encodings that templates offer.
pub fn all(secret: &[u8]) -> Vec<Vec<u8>> {
    let encoded = STANDARD.encode(secret);
    let mut texts = vec![STANDARD.encode(&encoded), encoded, hex(secret, 2 * secret.len())];
    texts.extend((0..3).map(|offset| within_base64(secret, offset)));
    // A Go template prints a credential's bytes as numbers, and JSON may have them so too.
    let numbers: Vec<String> = secret.iter().map(u8::to_string).collect();
    texts.extend([" ", ","].map(|separator| numbers.join(separator)));
    texts.retain(|text| text.len() >= DISTINCTIVE_BYTES);
    let in_query = percent_encoded(secret);
    texts.extend([in_query.replace('+', "%20"), in_query]);
    if let Ok(text) = str::from_utf8(secret) {
        let quoted = Json::from(text).to_string();
        let in_json = &quoted[1..quoted.len() - 1];
        let by_go = replaced(in_json, &[('&', r"\u0026"), ('<', r"\u003c"), ('>', r"\u003e")]);
        texts.extend([in_json.to_owned(), by_go, replaced(text, &HTML), text.replace('\'', "''")]);
    }
    texts.into_iter().map(String::into_bytes).chain([secret.to_vec()]).collect()
}

fn replaced(text: &str, escapes: &[(char, &str)]) -> String {
    escapes.iter().fold(text.to_owned(), |text, (plain, escaped)| text.replace(*plain, escaped))
}

/// The characters that depend on the secret alone, where it is encoded after `offset` other bytes.
fn within_base64(secret: &[u8], offset: usize) -> String {
    let encoded = STANDARD.encode([&[0; 2][..offset], secret].concat());
    let (first, last) = ((offset * 8).div_ceil(6), (offset + secret.len()) * 8 / 6);
    encoded.get(first..last).unwrap_or_default().to_owned()
}

fn percent_encoded(secret: &[u8]) -> String {
    let mut text = String::new();
    for &byte in secret {
        let _ = match byte {
            b' ' => write!(text, "+"),
            b'-' | b'.' | b'_' | b'~' => write!(text, "{}", char::from(byte)),
            _ if byte.is_ascii_alphanumeric() => write!(text, "{}", char::from(byte)),
            _ => write!(text, "%{byte:02X}"),
        };
    }
    text
}

/// Not a word or a part of a host's name, which many a value shares with a secret.
pub fn may_be_random(run: &[u8]) -> bool {
    !run.contains(&b'.') && run.iter().any(|it| it.is_ascii_digit() || it.is_ascii_uppercase())
}

/// What a template may pick out of a secret that is a URL, a JSON object or a file of settings.
pub fn parts(secret: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_separator = |byte: &u8| byte.is_ascii_whitespace() || b"\"',;:=@".contains(byte);
    let settings = secret.split(is_separator);
    let settings = settings.filter(|part| !part.is_empty());
    let names_a_secret = |name: &[u8]| {
        let name = name.to_ascii_lowercase();
        ["password", "passwd", "secret", "token"].iter().any(|it| name.ends_with(it.as_bytes()))
    };
    let pairs = settings.clone().zip(settings.clone().skip(1));
    let named = pairs.filter(move |(name, _)| names_a_secret(name)).map(|(_, value)| value);
    let settings = settings.clone().chain(settings.flat_map(|it| it.split(|byte| *byte == b'/')));
    // A word without a digit is more likely a setting's name.
    let with_digits = settings.filter(|part| part.iter().any(u8::is_ascii_digit));
    let user_info =
        str::from_utf8(secret).ok().and_then(|it| it.split_once("://")?.1.split_once('@'));
    let password = user_info.and_then(|(user, _)| user.split_once(':')).map(|it| it.1.as_bytes());
    with_digits.chain(named).chain(password).filter(|part| part.len() >= DISTINCTIVE_BYTES)
}
