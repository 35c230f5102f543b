//! A span of the day, on some days of the week.
//!
//! It goes by the clock on the wall in its zone. So an hour that the clocks skip never opens, and
//! one that they repeat opens twice.

use jiff::{
    Timestamp, ToSpan,
    civil::{Time, Weekday},
    tz::TimeZone,
};

pub const DAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
pub const MINUTES_PER_DAY: u16 = 24 * 60;

/// The clocks may skip one week's opening, but not two.
const DAYS_SEARCHED: i64 = 15;

/// Whether it opens on each of [`DAYS`].
pub type Days = [bool; 7];

#[derive(Clone, Debug)]
pub struct Window {
    pub days: Days,
    /// In minutes after midnight.
    pub from: u16,
    /// The same. If it is before `from`, it is on the next day.
    pub to: u16,
    pub zone: TimeZone,
}

impl Window {
    /// `now` is in Unix seconds.
    pub fn is_open(&self, now: i64) -> bool {
        let Ok(now) = Timestamp::from_second(now) else { return false };
        let wall = self.zone.to_datetime(now);
        let minute =
            u16::from(wall.hour().unsigned_abs()) * 60 + u16::from(wall.minute().unsigned_abs());
        let opens_on =
            |day: Weekday| self.days[usize::from(day.to_monday_zero_offset().unsigned_abs())];
        let has_opened_today = opens_on(wall.weekday()) && self.from <= minute;
        if self.from <= self.to {
            has_opened_today && minute < self.to
        } else {
            has_opened_today || opens_on(wall.weekday().previous()) && minute < self.to
        }
    }

    /// When a window that is shut opens next. `None` if it never does.
    pub fn next_opening(&self, now: i64) -> Option<i64> {
        let start = Timestamp::from_second(now).ok()?;
        let from = Time::midnight().checked_add(i64::from(self.from).minutes()).ok()?;
        let dates = self.zone.to_datetime(start).date().series(1.day());
        let by_clock = dates.zip(0..DAYS_SEARCHED).flat_map(|(date, _)| {
            let moment = self.zone.to_ambiguous_timestamp(date.to_datetime(from));
            [moment.earlier(), moment.later()]
        });
        // A change of the clocks can jump into the window.
        let by_change = self.zone.following(start).take(2).map(|change| change.timestamp());
        let moments = by_clock.flatten().chain(by_change).map(Timestamp::as_second);
        moments.filter(|moment| *moment > now && self.is_open(*moment)).min()
    }

    /// Such as `Sat, Sun 02:00-06:00 Europe/Berlin`.
    pub fn describe(&self) -> String {
        let days = DAYS.iter().zip(self.days).filter(|(_, opens)| *opens).map(|(day, _)| &day[..3]);
        let days = match days.collect::<Vec<_>>() {
            all if all.len() == DAYS.len() => "daily".to_owned(),
            none if none.is_empty() => "on no day".to_owned(),
            some => some.join(", "),
        };
        let [from, to] = [self.from, self.to].map(|it| format!("{:02}:{:02}", it / 60, it % 60));
        format!("{days} {from}-{to} {}", self.zone.iana_name().unwrap_or("UTC"))
    }
}

#[cfg(test)]
mod tests;
