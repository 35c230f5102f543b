//! `plan` and `validate`, as a library. It prints nothing.
//!
//! Each XR passes through four stages, which [`Planner::plan`] runs in turn:
//!
//! 1. `load` turns files into a cluster and a pipeline.
//! 2. `play` reconciles that cluster until nothing changes, and writes down what happens.
//! 3. `compare` adds what only the two sides of a change can tell together.
//! 4. `report` masks the secrets, and lays the plan out.
//!
//! A stage uses only those before it, and the other modules use no stage.

mod compare;
mod conform;
mod crds;
mod demands;
mod diff;
mod failure;
mod files;
mod functions;
mod knock_on;
mod live;
mod load;
mod plan;
mod play;
mod report;
mod secrets;
pub mod validate;
mod words;

use std::collections::BTreeMap;

use rayon::prelude::{IntoParallelIterator, ParallelIterator};
use rollout_base::limits;

pub use self::{
    demands::{Concern, Demands},
    failure::Failure,
    files::yaml::to_text as to_yaml,
    functions::parse_address,
    live::{Live, LiveXrs, TypeMeta},
    load::Options,
    report::{Format, Plans},
    words::{counted, printable, printable_json},
};
use self::{
    functions::Functions,
    knock_on::Footprint,
    load::{Sides, Subjects},
    plan::{FleetTurn, Plan, XrAction},
    play::Player,
    report::{Shown, mask::Mask},
    secrets::Secrets,
};

/// What has happened, for a progress bar. It is told from several threads.
#[derive(Clone, Copy)]
pub enum Progress {
    Found { xrs: usize },
    Reached { wave: usize },
    Planned,
}

/// One run of `plan`.
pub struct Planner<'a> {
    pub options: &'a Options,
    pub demands: &'a Demands,
    pub format: Format,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

impl Planner<'_> {
    /// A pipeline that fails still gives a plan, as far as it got. [`Plans::failure`] says why.
    pub fn plan(&self) -> Result<Plans, Failure> {
        let options = self.options;
        let subjects = Subjects::read(options)?;
        (self.progress)(Progress::Found { xrs: subjects.len() });
        let functions = Functions::new(options.container_engine.clone(), options.function_timeout);
        let fleet_order = subjects.fleet_order();
        let turns = FleetTurn::of_each(fleet_order.as_deref().unwrap_or_default());
        let plan = |at, doubt| {
            limits::with_stack(|| self.plan_xr(&subjects, at, doubt, &functions, &turns))
        };
        let plan_all = || {
            let first = (0..subjects.len()).into_par_iter().map(|at| plan(at, None));
            let first = first.inspect(|_| (self.progress)(Progress::Planned));
            let (mut shown, footprints): (Vec<_>, Vec<_>) =
                first.collect::<Result<_, Failure>>()?;
            // Only now is it known which XRs touch each other, and too little of a plan is kept to amend it.
            let doubts = knock_on::between(&footprints).into_par_iter();
            let again = doubts.map(|(at, doubt)| Ok((at, plan(at, Some(doubt))?.0)));
            for (at, amended) in again.collect::<Result<Vec<_>, Failure>>()? {
                shown[at] = amended;
            }
            Ok::<_, Failure>(shown)
        };
        let shown = plan_all();
        functions.stop()?;
        Plans::new(shown?, subjects, fleet_order, self.format)
    }

    /// Only what is shown is kept, since a thousand whole plans would fill the memory.
    fn plan_xr(
        &self,
        subjects: &Subjects,
        at: usize,
        doubt: Option<String>,
        functions: &Functions,
        turns: &BTreeMap<&str, FleetTurn>,
    ) -> Result<(Shown, Footprint), Failure> {
        let mut secrets = Secrets::default();
        let player = Player::new(functions, &subjects.crds, &mut secrets, self.progress);
        let outcome = subjects.sides(at).and_then(|sides| play_and_compare(sides, player));
        let outcome = outcome.and_then(|plan| conform::check_objects(plan, &subjects.crds));
        let mask = if self.options.show_secrets { Mask::none() } else { Mask::of(secrets)? };
        let mut plan = match outcome {
            Ok(plan) => plan,
            Err(Failure::Failed(why)) if subjects.is_list => Plan::failed(subjects.name(at), why),
            // A function's error may quote a secret.
            Err(Failure::Failed(why)) => return Err(Failure::Failed(mask.text(&why))),
            Err(other) => return Err(other),
        };
        plan.add_unknowns(doubt);
        let footprint = Footprint::of(&plan);
        plan.fleet = turns.get(&*plan.xr).copied();
        plan.xr = subjects.distinguish(at, &plan.xr);
        mask.values(&mut plan);
        let objections = self.demands.objections(&plan, &mask)?;
        let position = subjects.is_list.then_some(at);
        Ok((Shown::new(&plan, &mask, objections, self.format, position)?, footprint))
    }
}

fn play_and_compare(sides: Sides, mut player: Player) -> Result<Plan, Failure> {
    match sides {
        Sides::Only(mut only) => {
            let old_xr = only.cluster.xr.clone();
            let mut plan = player.play(&mut only)?;
            compare::with_live_xr(&mut plan, &old_xr, &only)?;
            plan.add_unknowns(knock_on::within(&plan, &only));
            Ok(plan)
        }
        Sides::Added(mut new) => {
            Ok(Plan { xr_action: Some(XrAction::Create), ..player.play(&mut new)? })
        }
        Sides::Deleted(old) => {
            let (before, mut plan) = player.play_deletion(*old)?;
            compare::add_unknowns(before, &mut plan);
            Ok(plan)
        }
        Sides::Both(old, mut new) => {
            let before = player.play_baseline(*old, &mut new)?;
            let old_xr = new.cluster.xr.clone();
            let mut plan = player.play(&mut new)?;
            compare::with_baseline(&mut plan, before, &old_xr, &new)?;
            plan.add_unknowns(knock_on::within(&plan, &new));
            Ok(plan)
        }
    }
}
