//! The disturbances stop, and a person who follows the XR's messages gets the rollout to its end.

use super::{
    events::{ALL, Event},
    oracle::{Promise, Verdict},
    run::{Run, has_written_nothing},
    setup::{DEADLINE, FIRST_BAD, SOAK, Version, key},
    sight::{Grant, message, reason, version},
};

/// No other edit gives this version.
const FIX: Version = FIRST_BAD - 1;
/// Far more reconciles than the longest rollout needs.
const PATIENCE: usize = 200;
const DAY: i64 = 86_400;

impl Run {
    pub fn end(&mut self) -> Verdict {
        self.calm()?;
        let mut waits = [SOAK, DEADLINE].into_iter();
        for _ in 0..PATIENCE {
            self.play(&Event::Work(ALL))?;
            if !has_written_nothing(&self.reconcile()?) {
                waits = [SOAK, DEADLINE].into_iter();
            } else if reason(&self.cluster.xr) == "Released" {
                return self.rest();
            } else if self.give_token(|grant| grant != Grant::Emergency) {
                self.note(|_| "GiveToken".to_owned());
            } else if let Some(seconds) = waits.next() {
                self.play(&Event::Wait(seconds + 1))?;
            } else {
                break;
            }
        }
        let xr = &self.cluster.xr;
        Err(Promise::End.broken(format!("it stays at {}: {}", reason(xr), message(xr))))
    }

    /// A broken member stays broken. Only a bad version is edited away.
    fn calm(&mut self) -> Verdict {
        self.note(|_| "The disturbances stop.".to_owned());
        self.cluster.catch_up();
        self.cluster.refusing.clear();
        self.cluster.interruption = None;
        self.asked.is_suspended = false;
        for at in 0..self.asked.wanted.len() {
            super::controllers::pause(&mut self.cluster, at, false);
        }
        if self.asked.wanted.iter().any(|version| *version >= FIRST_BAD) {
            self.play(&Event::Edit(ALL, FIX))?;
        }
        Ok(())
    }

    fn rest(&mut self) -> Verdict {
        for (at, wanted) in self.asked.wanted.iter().enumerate() {
            if self.cluster.get(&key(at)).map(version) != Some(*wanted) {
                return Err(Promise::Released.broken(format!("{} is not at v{wanted}", key(at))));
            }
        }
        self.play(&Event::Wait(DAY))?;
        if has_written_nothing(&self.reconcile()?) {
            Ok(())
        } else {
            Err(Promise::Writes.broken("time alone caused a write at rest".to_owned()))
        }
    }
}
