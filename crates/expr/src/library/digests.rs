//! Hashes, and the encodings that make text of them.

use std::hash::Hasher;

use fnv::FnvHasher;
use md5::Md5;
use rollout_base::limits::Budget;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::{
    functions::{Call, Definition, define},
    scalars::delegate,
    value::{Evaluated, ITEM_COST, Val},
};

/// Steps for a hash, besides those for its operand's bytes.
const HASH_COST: usize = 30;

pub const FUNCTIONS: &[Definition] = &[
    define("hash.sha256", 1..=1, "hash.sha256(string or bytes)", digest::<Sha256>),
    define("hash.sha1", 1..=1, "hash.sha1(string or bytes)", digest::<Sha1>),
    define("hash.md5", 1..=1, "hash.md5(string or bytes)", digest::<Md5>),
    define("hash.fnv64a", 1..=1, "hash.fnv64a(string or bytes)", fnv),
    define("hex.encode", 1..=1, "hex.encode(string or bytes)", |call| {
        Ok(Val::Text(hex(operand(call)?, call.budget)?.into()))
    }),
    define("base64.encode", 1..=1, "base64.encode(bytes(string))", delegate),
    define("base64.decode", 1..=1, "base64.decode(string)", delegate),
];

fn operand<'a>(call: &Call<'a>) -> Evaluated<&'a [u8]> {
    match call.operands {
        [Val::Text(text)] => Ok(text.as_bytes()),
        [Val::Bytes(bytes)] => Ok(bytes),
        _ => Err(call.wrong_types()),
    }
}

fn hashed(call: &Call, hash: fn(&[u8]) -> Vec<u8>) -> Evaluated {
    let bytes = operand(call)?;
    call.budget.spend(HASH_COST + bytes.len() / 4)?;
    Ok(Val::Bytes(hash(bytes).into()))
}

fn digest<D: Digest>(call: &Call) -> Evaluated {
    hashed(call, |bytes| D::digest(bytes).to_vec())
}

fn fnv(call: &Call) -> Evaluated {
    hashed(call, |bytes| {
        let mut hasher = FnvHasher::default();
        hasher.write(bytes);
        hasher.finish().to_be_bytes().to_vec()
    })
}

pub fn hex(bytes: &[u8], budget: &Budget) -> Evaluated<String> {
    budget.spend(ITEM_COST + bytes.len() / 2)?;
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    Ok(nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect())
}
