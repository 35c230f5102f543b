//! A token that a person may give, as the ledger lists it. It is a stored format (docs/formats.md).

use rollout_wire::Text;
use serde::{Deserialize, Serialize};

use crate::common::natural::natural_order;

const MOST_KEYS: usize = 10;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Offer {
    pub token: String,
    pub purpose: Purpose,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<Text>,
    /// The first few of the resources or checks that it is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<Text>,
    /// How many there are in all.
    pub count: usize,
}

/// What giving the token does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Purpose {
    LoseData,
    AcceptFailures,
    AcceptChecks,
    ApproveStage,
    SkipWindows,
    RetryChecks,
    RetryRevision,
    /// Nothing waits for this one. It is for an emergency.
    SkipGates,
}

impl Offer {
    pub fn new<'k>(
        token: &str,
        purpose: Purpose,
        keys: impl IntoIterator<Item = &'k Text>,
    ) -> Self {
        let mut keys: Vec<Text> = keys.into_iter().cloned().collect();
        let count = keys.len();
        keys.sort_by(|a, b| natural_order(a, b));
        keys.truncate(MOST_KEYS);
        Self { token: token.to_owned(), purpose, group: None, keys, count }
    }

    pub fn is_awaited(&self) -> bool {
        self.purpose != Purpose::SkipGates
    }
}

/// The first token that anything waits for.
pub fn first_token<'o>(offers: impl IntoIterator<Item = &'o Offer>) -> Option<String> {
    offers.into_iter().find(|offer| offer.is_awaited()).map(|offer| offer.token.clone())
}
