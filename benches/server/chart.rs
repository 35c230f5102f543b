//! CPU per call as bars on a logarithmic scale.

use std::fmt::Write;

use crate::{Row, measure::milliseconds};

const LEFT: f64 = 150.0;
const DECADE: f64 = 105.0;
const BAR: f64 = 13.0;
/// Where the scale starts, in milliseconds.
const LEAST: f64 = 0.01;

pub(super) fn svg(rows: &[Row]) -> String {
    let (mut body, mut y) = (String::new(), 36.0);
    for case in rows.chunk_by(|a, b| a.case == b.case) {
        writeln!(
            body,
            r#"<text x="{}" y="{}" text-anchor="end">{}</text>"#,
            LEFT - 8.0,
            y + 10.0,
            case[0].case
        )
        .unwrap();
        for (row, colour) in
            case.iter().zip(["#9aa5b1", "#1f77b4"].into_iter().chain(std::iter::repeat("#e08a2e")))
        {
            let Some(cpu) = row.figures.cpu else { continue };
            let width = (DECADE * (cpu.as_secs_f64() * 1e3 / LEAST).log10()).max(1.0);
            writeln!(
                body,
                r#"<rect x="{LEFT}" y="{y}" width="{width:.0}" height="{}" fill="{colour}"/>"#,
                BAR - 2.0
            )
            .unwrap();
            writeln!(
                body,
                r#"<text x="{:.0}" y="{}">{}, {}</text>"#,
                LEFT + width + 5.0,
                y + 10.0,
                milliseconds(cpu),
                row.server
            )
            .unwrap();
            y += BAR;
        }
        y += 10.0;
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"840\" height=\"{y}\" font-family=\"sans-serif\" font-size=\"11\">\n\
         <rect width=\"840\" height=\"{y}\" fill=\"white\"/>\n\
         <text x=\"{LEFT}\" y=\"20\" font-size=\"13\">Server CPU per call, by scenario and resources (logarithmic, from {LEAST} ms)</text>\n\
         {body}</svg>\n"
    )
}
