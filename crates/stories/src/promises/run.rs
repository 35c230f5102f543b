//! An XR in the simulator, with the oracle watching each reconcile.

use std::{cell::RefCell, rc::Rc};

use rollout_core::kube::names;
use rollout_simulate::{Cluster, Reconciled, Step};
use rollout_testkit::xr;
use rollout_wire::{Document, Request};
use serde_json::json;

use super::{
    oracle::{Asked, Broken, Oracle, Promise, Verdict},
    setup::{Setup, Version, index, xr_spec},
    sight::{message, reason, version},
};
use crate::harness::FUNCTION;

/// More than it takes to record a token, read it back, pass a gate and start the next members.
const MOST_RECONCILES_IN_A_ROW: usize = 6;

pub type Log = Rc<RefCell<Vec<String>>>;

#[derive(Clone)]
pub struct Run {
    pub cluster: Cluster,
    pub asked: Asked,
    pub oracle: Oracle,
    /// The version of a member that a scale-up adds.
    pub template: Version,
    /// The members' versions and the template's, when the XR last said `Released`.
    pub released: (Vec<Version>, Version),
    /// Kept only when a story is told.
    pub log: Option<Log>,
}

impl Run {
    /// A group that has come up at version 1.
    pub fn at_rest(setup: &Setup) -> Result<Self, Broken> {
        let mut cluster = Cluster::new((&xr("{}")).into());
        cluster.xr.set(&["metadata", "uid"], "xr-uid").unwrap();
        cluster.has_admission = true;
        let asked = Asked {
            setup: Setup { broken: None, ..setup.clone() },
            wanted: vec![1; setup.size],
            token: None,
            is_suspended: false,
        };
        let (oracle, released) = (Oracle::default(), (Vec::new(), 1));
        let mut run = Self { cluster, asked, oracle, template: 1, released, log: None };
        run.end()?;
        run.asked.setup.broken = setup.broken;
        Ok(run)
    }

    pub fn reconcile_fully(&mut self) -> Verdict {
        for _ in 0..MOST_RECONCILES_IN_A_ROW {
            let done = self.reconcile()?;
            if !done.interrupted && has_written_nothing(&done) {
                break;
            }
        }
        Ok(())
    }

    pub fn reconcile(&mut self) -> Result<Reconciled, Broken> {
        let Asked { setup, wanted, token, is_suspended } = &self.asked;
        let annotations = json!({
            names::APPROVE: token.as_ref().map_or("", |it| &it.text),
            names::SUSPEND: is_suspended.to_string(),
        });
        self.cluster.xr.set(&["spec"], &xr_spec(wanted)).unwrap();
        self.cluster.xr.set(&["metadata", "annotations"], &annotations).unwrap();
        self.oracle.before_reconcile(&self.asked, &self.cluster);

        let (input, now) = (Document::from(&setup.input()), self.cluster.now);
        let step: Step = Box::new(|request| {
            FUNCTION.respond(&Request { input: Some(input.clone()), ..request.clone() }, now)
        });
        let done = self.cluster.reconcile(&mut [step]).map_err(|it| Promise::End.broken(it))?;
        self.cluster.finish_deletions();
        self.note(|run| run.describe(&done));
        self.oracle.after_reconcile(&self.asked, &self.cluster, &done)?;
        if !done.is_aborted() && reason(&self.cluster.xr) == "Released" {
            self.released = (self.asked.wanted.clone(), self.template);
        }
        Ok(done)
    }

    pub fn note(&self, line: impl FnOnce(&Self) -> String) {
        if let Some(log) = &self.log {
            log.borrow_mut().push(line(self));
        }
    }

    fn describe(&self, done: &Reconciled) -> String {
        let lists = [
            ("created", &done.created),
            ("wrote", &done.updated),
            ("deleted", &done.deleted),
            ("was refused", &done.refused),
        ];
        let mut parts = Vec::new();
        for (verb, keys) in lists.into_iter().filter(|(_, keys)| !keys.is_empty()) {
            let named = keys.iter().map(|key| match (index(key), done.desired.get(key)) {
                (Some(_), Some(sent)) => format!("{key}@v{}", version(sent.body())),
                (Some(_), None) => key.to_string(),
                (None, _) => key.trim_start_matches(names::PREFIX).to_owned(),
            });
            parts.push(format!("{verb} {}", named.collect::<Vec<_>>().join(", ")));
        }
        let xr = &self.cluster.xr;
        let says = || format!("{}: {}", reason(xr), message(xr));
        parts.push(if done.is_aborted() { "aborted".to_owned() } else { says() });
        format!("  Reconcile: {}", parts.join("; "))
    }
}

pub fn has_written_nothing(done: &Reconciled) -> bool {
    done.created.is_empty() && done.updated.is_empty() && done.deleted.is_empty()
}
