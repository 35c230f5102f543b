//! The limits that keep one request from holding a core or exhausting memory.
//!
//! docs/limits.md lists them for users.

use std::{
    cell::Cell,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

const KIB: usize = 1024;
pub const MIB: usize = 1024 * KIB;

/// Levels of maps and lists, where a value is read or merged.
pub const NESTING: usize = 256;
pub const INPUT_BYTES: usize = 4 * MIB;
pub const COMPOSED_RESOURCES: usize = 5_000;
pub const COMPOSED_BYTES: usize = 64 * MIB;
pub const USAGES: usize = 10_000;
pub const VARIABLES: usize = 256;
pub const LOOKUPS: usize = 64;
/// Of a resource's key, and of an entry's name.
pub const KEY_BYTES: usize = 253;
/// Of a condition's message.
pub const MESSAGE_BYTES: usize = 4_000;
pub const FLEET_MEMBERS: usize = 10_000;
/// The most XRs that one run enrols, notes or releases, and that are in flight at once.
pub const FLEET_BATCH: usize = 200;
/// The most look-ups of XRs' resources in one run: for those in flight, and as many for the others.
pub const FLEET_LOOKUPS: usize = 400;
/// The kinds that a Fleet looks at in the XRs that one XR composes.
pub const FLEET_NESTED_KINDS: usize = 50;
/// A `ConfigMap` holds 1 MiB.
pub const LEDGER_BYTES: usize = 1_000_000;
pub const STAGES: usize = 20;
pub const CHECKS: usize = 20;
pub const WINDOWS: usize = 20;
pub const PATTERN_BYTES: usize = 4 * KIB;
pub const EXPRESSION_BYTES: usize = 16 * KIB;
/// Levels of an expression's tree. A sum of n terms has n.
pub const EXPRESSION_DEPTH: usize = 128;
/// The text that `json.unmarshal` reads. A Secret holds no more.
pub const PARSED_BYTES: usize = MIB;
pub const PARSED_DEPTH: usize = 100;
/// Digits after the point in `format`.
pub const FORMAT_PRECISION: usize = 100;
pub const PIN_BYTES: usize = 128 * KIB;
/// Crossplane's client accepts 4 MiB.
pub const RESPONSE_WARNING_BYTES: usize = 3 * MIB;
/// Steps in a call. A step is about what it takes to evaluate one node of an expression.
pub const WORK: usize = 20_000_000;

/// Checks how many resources a step would compose.
pub fn check_composed(resources: usize) -> Result<(), String> {
    if resources <= COMPOSED_RESOURCES {
        return Ok(());
    }
    Err(format!("the step would compose more than the limit of {COMPOSED_RESOURCES} resources"))
}

/// A call has used up one of its allowances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exhausted {
    #[error(
        "the call has reached its work limit of {WORK} steps; simplify its expressions or \
         patterns, or split the Composition"
    )]
    Work,
    #[error(
        "the call has composed more than the limit of {} MiB; use fewer or smaller resources",
        COMPOSED_BYTES / MIB
    )]
    Output,
}

/// How much of the limits a call may use. One that needs more is run again with a greater effort,
/// so the effort never shows in a response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Enough for a usual call, and little enough to spend on a thread that others wait for.
    Light,
    /// Enough for most of the rest, in so little memory that several can run at once.
    Medium,
    Full,
}

/// Tells a budget, from another thread, that nobody wants its call's response any more.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Steps between two looks at the cancellation.
pub const CHECK_INTERVAL: usize = 50_000;

/// What a call has spent so far. It counts steps, not time, so that the response depends on the
/// request alone.
pub struct Budget {
    steps: Cell<usize>,
    output: Cell<usize>,
    /// Up to here, spending needs no other check.
    next_check: Cell<usize>,
    max_steps: usize,
    max_output: usize,
    effort: Effort,
    cancellation: Option<Cancellation>,
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(Effort::Full)
    }
}

impl Budget {
    pub fn new(effort: Effort) -> Self {
        let (max_steps, max_output) = match effort {
            Effort::Light => (150_000, MIB),
            Effort::Medium => (WORK / 20, 8 * MIB),
            Effort::Full => (WORK, COMPOSED_BYTES),
        };
        Self {
            steps: Cell::new(0),
            output: Cell::new(0),
            next_check: Cell::new(0),
            max_steps,
            max_output,
            effort,
            cancellation: None,
        }
    }

    /// The same budget, but it runs out soon after it is cancelled.
    pub fn until(self, cancellation: Cancellation) -> Self {
        Self { cancellation: Some(cancellation), ..self }
    }

    pub fn effort(&self) -> Effort {
        self.effort
    }

    #[inline]
    pub fn spend(&self, steps: usize) -> Result<(), Exhausted> {
        add(&self.steps, steps, self.next_check.get()).map_or_else(|| self.check(), Ok)
    }

    #[cold]
    fn check(&self) -> Result<(), Exhausted> {
        if self.is_cancelled() {
            self.steps.set(usize::MAX);
        }
        if self.steps.get() > self.max_steps {
            return Err(Exhausted::Work);
        }
        self.next_check.set(self.max_steps.min(self.steps.get() + CHECK_INTERVAL));
        Ok(())
    }

    fn is_cancelled(&self) -> bool {
        self.cancellation.as_ref().is_some_and(|flag| flag.0.load(Ordering::Relaxed))
    }

    /// Whether the call may have ended otherwise than under the limits alone.
    pub fn has_cut_short(&self) -> bool {
        self.is_cancelled() || self.effort != Effort::Full && self.is_exhausted()
    }

    /// Pays for building text. The rate also bounds the memory that text can take.
    #[inline]
    pub fn spend_on_bytes(&self, bytes: usize) -> Result<(), Exhausted> {
        self.spend(bytes / 8)
    }

    /// Pays for comparing or scanning text.
    #[inline]
    pub fn spend_on_scan(&self, bytes: usize) -> Result<(), Exhausted> {
        self.spend(bytes / 64)
    }

    /// Counts bytes that the call adds to the response.
    pub fn emit(&self, bytes: usize) -> Result<(), Exhausted> {
        add(&self.output, bytes, self.max_output).ok_or(Exhausted::Output)
    }

    /// Whether the call has added or opened so much that its maps must not stay open.
    pub fn is_large(&self) -> bool {
        self.output.get() > 4 * MIB || self.steps.get() > WORK / 20
    }

    pub fn spent(&self) -> usize {
        self.steps.get()
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps.get() > self.max_steps || self.output.get() > self.max_output
    }
}

#[inline]
fn add(total: &Cell<usize>, amount: usize, limit: usize) -> Option<()> {
    total.set(total.get().saturating_add(amount));
    (total.get() <= limit).then_some(())
}

/// Stack that the deepest allowed input needs, with room for a debug build's frames.
pub const STACK_BYTES: usize = 12 * MIB;

/// Runs `work` with [`STACK_BYTES`] of stack, whatever thread the caller is on.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES, STACK_BYTES + MIB, work)
}
