//! `plan` and `validate`, as a library. It prints nothing.
//!
//! A plan passes through four stages, which [`plan()`] runs in turn:
//!
//! 1. `load` turns files into a cluster and a pipeline.
//! 2. `play` reconciles that cluster until nothing changes, and writes down what happens.
//! 3. `compare` adds what only the two sides of a change can tell together.
//! 4. `report` masks the secrets, and lays the plan out.
//!
//! A stage uses only those before it, and the other modules use no stage.

mod compare;
mod crds;
mod diff;
mod failure;
mod files;
mod functions;
mod load;
mod plan;
mod play;
mod report;
mod secrets;
pub mod validate;
mod words;

use self::{
    crds::Crds, functions::Functions, load::Scenario, plan::Plan, play::Player, report::mask::Mask,
    secrets::Secrets,
};
pub use self::{
    failure::Failure,
    files::yaml::to_text as to_yaml,
    functions::parse_address,
    load::Options,
    plan::Summary,
    report::{Format, MaskedPlan},
    words::{counted, printable},
};

/// A pipeline that fails still gives a plan, as far as it got. [`MaskedPlan::fatal`] says why.
pub fn plan(options: &Options) -> Result<MaskedPlan, Failure> {
    let (old, new) = load::scenarios(options)?;
    let crds = Crds::read(&options.crds, options.required_schemas.as_deref(), &new.xrds)?;

    let functions = Functions::new(options.container_engine.clone(), options.function_timeout);
    let mut secrets = Secrets::default();
    let played = play_and_compare(old, new, Player::new(&functions, &crds, &mut secrets));
    functions.stop()?;

    let mask = if options.show_secrets { Mask::none() } else { Mask::of(secrets)? };
    MaskedPlan::new(played, mask)
}

fn play_and_compare(
    old: Option<Scenario>,
    mut new: Scenario,
    mut player: Player,
) -> Result<Plan, Failure> {
    let Some(old) = old else { return player.play(&mut new) };
    let before = player.play_baseline(old, &mut new)?;
    let old_xr = new.cluster.xr.clone();
    let mut plan = player.play(&mut new)?;
    compare::with_baseline(&mut plan, before, [&old_xr, &new.cluster.xr])?;
    Ok(plan)
}
