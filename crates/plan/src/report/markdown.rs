//! The report for a comment on a pull request.
//!
//! All that a user wrote goes into code, where no link, mention or HTML takes effect.

use std::fmt::Write;

use rollout_base::fault::clip;

use super::{
    groups::{self, Group},
    lines::{Line, Mark, Report, Section},
};

/// GitHub takes comments of up to 65,536 characters. Each part of ours has its share.
const COMMENT_BYTES: usize = 63_000;
const DETAIL_BYTES: usize = 40_000;
const SECTION_BYTES: usize = 5_000;
const LINE_BYTES: usize = 1_000;
/// Longer details start folded.
const OPEN_LINES: usize = 40;

pub fn render(report: &Report) -> String {
    let alerts = report.alerts.iter().map(titled);
    let blocks = alerts.chain([heading(&report.xr, report)]).chain(body(report, DETAIL_BYTES));
    blocks.collect::<Vec<_>>().join("\n")
}

/// The groups share the room for details, and those that still don't fit are counted.
pub fn render_groups(groups: &[Group], fleet: &Section) -> String {
    let mut comment = format!("## {}\n", groups::headline(groups));
    comment.extend((!fleet.lines.is_empty()).then(|| format!("\n{}", titled(fleet))));
    let share = (DETAIL_BYTES / groups.len().max(1)).max(2 * LINE_BYTES);
    for (at, group) in groups.iter().enumerate() {
        let (report, others) = (&group.first.report, group.others());
        let mut blocks = vec![heading(&group.title(), report)];
        blocks.extend(report.alerts.iter().map(titled).chain(body(report, share)));
        blocks.extend((!others.lines.is_empty()).then(|| titled(&others)));
        let part = blocks.join("\n");
        if comment.len() + part.len() > COMMENT_BYTES {
            let left = groups.len() - at;
            return comment + &format!("\n**{left} more plans; --output text has them all**\n");
        }
        let _ = write!(comment, "\n{part}");
    }
    comment
}

fn titled(section: &Section) -> String {
    let block = fenced(section.lines.iter().map(line).collect(), SECTION_BYTES);
    format!("**{}**\n\n{block}", section.title)
}

fn heading(title: &str, report: &Report) -> String {
    let (title, ticks) = (clip(title, LINE_BYTES), backticks(title, 1));
    format!("### {ticks} {title} {ticks}: {}\n", report.headline)
}

fn body(report: &Report, detail_bytes: usize) -> Vec<String> {
    let mut blocks = Vec::new();
    blocks.extend((!report.cautions.lines.is_empty()).then(|| titled(&report.cautions)));
    let mut details = Vec::new();
    for section in &report.details {
        details.push(format!("@@ {} @@", section.title));
        details.extend(section.lines.iter().map(line));
    }
    if !details.is_empty() {
        let open = if details.len() > OPEN_LINES { "" } else { " open" };
        let block = fenced(details, detail_bytes);
        blocks.push(format!("<details{open}><summary>In order</summary>\n\n{block}\n</details>\n"));
    }
    blocks.extend((!report.notes.lines.is_empty()).then(|| titled(&report.notes)));
    blocks
}

/// A diff is coloured by the first character of each line.
fn line(Line { mark, depth, text }: &Line) -> String {
    let sign = match mark {
        Mark::None => ' ',
        Mark::Added => '+',
        Mark::Removed => '-',
        Mark::Changed | Mark::Caution => '!',
    };
    let indent = if (*mark, *depth) == (Mark::None, 2) { 6 } else { 4 * depth };
    format!("{sign} {:indent$}{}", "", clip(text, LINE_BYTES))
}

fn fenced(lines: Vec<String>, limit: usize) -> String {
    let (mut body, total) = (String::new(), lines.len());
    for (shown, line) in lines.into_iter().enumerate() {
        if body.len() + line.len() > limit {
            let _ =
                writeln!(body, "@@ {} more lines; --output text has them all @@", total - shown);
            break;
        }
        let _ = writeln!(body, "{line}");
    }
    let fence = backticks(&body, 3);
    format!("{fence}diff\n{body}{fence}\n")
}

/// More than the text has in a row, so that it can't end its own code.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
