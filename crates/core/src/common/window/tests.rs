use jiff::{Timestamp, tz::TimeZone};

use super::{DAYS, Window};

/// From words such as `Sat,Sun 02:00 06:00 Europe/Berlin`.
fn window(words: &str) -> Window {
    let [days, from, to, zone] = words.split(' ').collect::<Vec<_>>()[..] else {
        panic!("{words}")
    };
    let minutes =
        |time: &str| time[..2].parse::<u16>().unwrap() * 60 + time[3..].parse::<u16>().unwrap();
    Window {
        days: DAYS.map(|day| days.contains(&day[..3])),
        from: minutes(from),
        to: minutes(to),
        zone: TimeZone::get(zone).unwrap(),
    }
}

/// From a time of 2026 in UTC, such as `03-29T01:00`.
fn seconds(time: &str) -> i64 {
    format!("2026-{time}:00Z").parse::<Timestamp>().unwrap().as_second()
}

/// The spans in which it is open in three days, each checked against the opening that it foretold.
fn spans(words: &str, first_day: &str) -> String {
    let (window, start) = (window(words), seconds(&format!("{first_day}T00:00")));
    let (mut edges, mut foretold) = (Vec::new(), Vec::new());
    for now in (start..start + 3 * 86_400).step_by(60) {
        if window.is_open(now) != window.is_open(now - 1) {
            edges.push(Timestamp::from_second(now).unwrap().to_string()[5..16].to_owned());
        }
        if window.is_open(now) {
            assert!(foretold.drain(..).all(|it| it == Some(now)), "{words} at {now}");
        } else {
            foretold.push(window.next_opening(now));
        }
    }
    edges.chunks(2).map(|span| span.join("..")).collect::<Vec<_>>().join(" ")
}

#[test]
fn it_goes_by_the_wall_clock_also_when_that_changes() {
    for (words, first_day, expected) in [
        ("Sat 02:00 06:00 Europe/Berlin", "01-02", "01-03T01:00..01-03T05:00"),
        ("Sat 02:00 06:00 Europe/Berlin", "07-03", "07-04T00:00..07-04T04:00"),
        ("Fri 22:00 02:00 UTC", "01-01", "01-02T22:00..01-03T02:00"),
        ("Fri 22:00 00:00 UTC", "01-01", "01-02T22:00..01-03T00:00"),
        ("Fri,Sat 00:00 24:00 Asia/Kathmandu", "01-01", "01-01T18:15..01-03T18:15"),
        // Berlin skips 02:00 to 03:00 on 29 March, and repeats that hour on 25 October.
        ("Sun 02:00 06:00 Europe/Berlin", "03-28", "03-29T01:00..03-29T04:00"),
        ("Sun 02:30 06:00 Europe/Berlin", "03-28", "03-29T01:00..03-29T04:00"),
        ("Sat 23:00 02:30 Europe/Berlin", "03-28", "03-28T22:00..03-29T01:00"),
        ("Sun 02:00 03:00 Europe/Berlin", "03-28", ""),
        ("Sun 02:00 06:00 Europe/Berlin", "10-24", "10-25T00:00..10-25T05:00"),
        (
            "Sun 01:00 02:30 Europe/Berlin",
            "10-24",
            "10-24T23:00..10-25T00:30 10-25T01:00..10-25T01:30",
        ),
        (
            "Sun 02:15 02:45 Europe/Berlin",
            "10-24",
            "10-25T00:15..10-25T00:45 10-25T01:15..10-25T01:45",
        ),
        // Santiago skips midnight itself, and Lord Howe Island half an hour.
        ("Sun 00:00 02:00 America/Santiago", "09-05", "09-06T04:00..09-06T05:00"),
        ("Sun 02:00 03:00 Australia/Lord_Howe", "10-02", "10-03T15:30..10-03T16:00"),
    ] {
        assert_eq!(spans(words, first_day), expected, "{words}");
    }
}

#[test]
fn a_window_that_the_clocks_skip_opens_a_week_later() {
    let opening = window("Sun 02:00 03:00 Europe/Berlin").next_opening(seconds("03-22T02:00"));
    assert_eq!(opening, Some(seconds("04-05T00:00")));
}

#[test]
fn some_never_open() {
    for words in ["- 02:00 06:00 UTC", "Sun 02:00 02:00 Europe/Berlin"] {
        assert_eq!(window(words).next_opening(seconds("03-22T02:00")), None, "{words}");
    }
    let always = window("Mon,Tue,Wed,Thu,Fri,Sat,Sun 00:00 24:00 UTC");
    assert_eq!((always.is_open(i64::MAX), always.next_opening(i64::MAX)), (false, None));
}
