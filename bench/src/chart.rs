//! Draws the ratios that have a floor, as bars on a logarithmic scale.

use std::fmt::Write;

use crate::Result;
use crate::report::{Report, Target};

const WIDTH: usize = 860;
const TOP: usize = 66;
const ROW: usize = 26;
/// Where the scale starts, and how long it is.
const LEFT: f64 = 330.0;
const SPAN: f64 = 440.0;

pub fn draw(report: &Report) -> Result<String> {
    let bars: Vec<_> = (report.figures.iter())
        .filter_map(|figure| match figure.floor? {
            Target::Times(floor) => Some((&figure.name, figure.ratio()?, floor)),
            Target::AtMost(_) => None,
        })
        .collect();
    let least = bars
        .iter()
        .map(|bar| bar.1)
        .fold(1.0, f64::min)
        .log10()
        .floor();
    let most = bars
        .iter()
        .map(|bar| bar.1)
        .fold(100.0, f64::max)
        .log10()
        .ceil();
    let x = |ratio: f64| (LEFT + SPAN * (ratio.log10() - least) / (most - least)).round();
    let bottom = TOP + ROW * bars.len();
    let height = bottom + 34;

    let mut svg = String::new();
    writeln!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}" role="img">"#
    )?;
    writeln!(
        svg,
        "<style>\n{}</style>",
        include_str!("../files/chart.css")
    )?;
    writeln!(
        svg,
        r#"<rect class="page" width="{WIDTH}" height="{height}" rx="6"/>"#
    )?;
    writeln!(
        svg,
        r#"<text x="16" y="26" style="font-weight:600">Times better than the peer</text>"#
    )?;
    let legend = "The scale is logarithmic. A tick marks the floor, and an orange bar misses it.";
    writeln!(svg, r#"<text class="note" x="16" y="45">{legend}</text>"#)?;
    for power in least as i32..=most as i32 {
        let ratio = 10_f64.powi(power);
        let (x, y) = (x(ratio), bottom + 18);
        writeln!(svg, r#"<path class="grid" d="M{x} {TOP}V{bottom}"/>"#)?;
        writeln!(
            svg,
            r#"<text class="note" x="{x}" y="{y}" text-anchor="middle">{ratio}×</text>"#
        )?;
    }
    for (row, (name, ratio, floor)) in bars.into_iter().enumerate() {
        let class = if ratio >= floor { "met" } else { "missed" };
        let (start, end, tick) = (x(1.0), x(ratio), x(floor));
        let (label, value) = (LEFT - 12.0, end.max(tick) + 8.0);
        writeln!(svg, r#"<g transform="translate(0 {})">"#, TOP + ROW * row)?;
        writeln!(
            svg,
            r#"<text x="{label}" y="17" text-anchor="end">{name}</text>"#
        )?;
        writeln!(
            svg,
            r#"<path class="{class}" d="M{start} 5H{end}v16H{start}z"/>"#
        )?;
        writeln!(svg, r#"<path class="floor" d="M{tick} 3v20"/>"#)?;
        writeln!(svg, r#"<text x="{value}" y="17">{ratio:.1}×</text></g>"#)?;
    }
    Ok(svg + "</svg>\n")
}
