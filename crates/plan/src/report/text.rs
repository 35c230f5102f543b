//! The report for a terminal.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::lines::{Line, Mark, Report, Section};

const HEADING: Style = Style::new().bold();
const ALERT: Style = AnsiColor::Red.on_default().bold();

pub fn render(report: &Report) -> String {
    let mut blocks: Vec<String> = report.alerts.iter().map(|alert| block(alert, ALERT)).collect();
    blocks.push(format!("{HEADING}{}{HEADING:#}: {}\n", report.xr, report.headline));
    let sections = [&report.cautions].into_iter().chain(&report.details).chain([&report.notes]);
    blocks.extend(sections.filter(|it| !it.lines.is_empty()).map(|it| block(it, HEADING)));
    blocks.join("\n")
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
