//! The report for a terminal.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::{
    groups::{self, Group},
    lines::{Line, Mark, Report, Section},
};

const HEADING: Style = Style::new().bold();
const ALERT: Style = AnsiColor::Red.on_default().bold();

pub fn render(report: &Report) -> String {
    let alerts = report.alerts.iter().map(|alert| block(alert, ALERT));
    let blocks = alerts.chain([heading(&report.xr, report)]).chain(body(report, None));
    blocks.collect::<Vec<_>>().join("\n")
}

/// Each group starts with its name, so that no alert seems to be of the one before.
pub fn render_groups(groups: &[Group], fleet: &Section) -> String {
    let mut blocks = vec![format!("{HEADING}{}{HEADING:#}\n", groups::headline(groups))];
    blocks.extend((!fleet.lines.is_empty()).then(|| block(fleet, HEADING)));
    for group in groups {
        let report = &group.first.report;
        blocks.push(format!("== {}", heading(&group.title(), report)));
        blocks.extend(report.alerts.iter().map(|alert| block(alert, ALERT)));
        blocks.extend(body(report, Some(&group.others())));
    }
    blocks.join("\n")
}

fn heading(title: &str, report: &Report) -> String {
    format!("{HEADING}{title}{HEADING:#}: {}\n", report.headline)
}

fn body(report: &Report, others: Option<&Section>) -> Vec<String> {
    let sections = [&report.cautions].into_iter().chain(&report.details).chain([&report.notes]);
    sections.chain(others).filter(|it| !it.lines.is_empty()).map(|it| block(it, HEADING)).collect()
}

fn block(section: &Section, heading: Style) -> String {
    let mut out = format!("{heading}{}{heading:#}\n", section.title);
    for Line { mark, depth, text } in &section.lines {
        let indent = match (mark, depth) {
            (Mark::None, 1) => 4,
            _ => 2 + 4 * depth,
        };
        let (colour, sign) = match mark {
            Mark::None => {
                let _ = writeln!(out, "{:indent$}{text}", "");
                continue;
            }
            Mark::Added => (AnsiColor::Green, '+'),
            Mark::Changed => (AnsiColor::Yellow, '~'),
            Mark::Removed => (AnsiColor::Red, '-'),
            Mark::Caution => (AnsiColor::Red, '!'),
        };
        let style = colour.on_default();
        let _ = writeln!(out, "{:indent$}{style}{sign}{style:#} {text}", "");
    }
    out
}
