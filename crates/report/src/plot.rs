//! Curves and images on labelled axes, as SVG. The names of curves stay out of it: the page sets them as text.

use std::ops::Range;

use base64::Engine;
use job::{Error, Result};
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::prelude::*;

/// The size of a plot's frame, and the least margins at its left and below it, above it and at its right.
const FRAME: [u32; 2] = [400, 290];
const MARGINS: [u32; 2] = [68, 52];
const EDGES: [u32; 2] = [12, 26];

/// The most ticks on each axis.
const TICKS: [usize; 2] = [6, 7];

/// A logarithmic axis shows no more decades than this below its greatest value.
const DECADES: f64 = 9.0;

/// A curve is thinned to about this many points.
const MOST_POINTS: usize = 2000;

/// Okabe and Ito's colours, which the colour-blind can tell apart.
const COLOURS: [[u8; 3]; 8] = [
    [0, 114, 178],
    [213, 94, 0],
    [0, 158, 115],
    [204, 121, 167],
    [230, 159, 0],
    [86, 180, 233],
    [0, 0, 0],
    [140, 140, 140],
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scale {
    Linear,
    Log,
}

pub(crate) struct Curve {
    /// It has no entry in the legend if this is empty.
    pub name: String,
    pub colour: [u8; 3],
    pub is_dashed: bool,
    pub points: Vec<(f64, f64)>,
}

/// A square image behind the curves.
pub(crate) struct Image {
    png: Vec<u8>,
    corner: [f64; 2],
    side: f64,
    pub key: ColourKey,
}

/// What the colours of an image mean.
#[derive(Clone)]
pub(crate) struct ColourKey {
    pub colours: colorous::Gradient,
    pub label: String,
    /// The values at its two ends.
    pub ends: [f64; 2],
}

/// A plot, with what the page says about it.
pub(crate) struct Figure {
    pub title: String,
    pub caption: String,
    pub curves: Vec<Curve>,
    pub image: Option<Image>,
    /// Whether a unit is equally long on both axes.
    pub is_square: bool,
    labels: [String; 2],
    scales: [Scale; 2],
}

/// An axis, whose range is that of the logarithm if its scale is.
struct Axis(Range<f64>, Scale);

/// Up to `most` round numbers in a range.
fn round_numbers(Range { start, end }: Range<f64>, most: usize) -> Vec<f64> {
    let least = (end - start) / most as f64;
    let steps = [1.0, 2.0, 5.0, 10.0].map(|step| step * 10_f64.powf(least.log10().floor()));
    let step = steps.into_iter().find(|&step| step >= least).unwrap_or(least);
    ((start / step).ceil() as i64..=(end / step).floor() as i64).map(|n| n as f64 * step).take(most + 1).collect()
}

impl Axis {
    fn ticks(&self, most: usize) -> Vec<f64> {
        let Range { start, end } = self.0;
        match self.1 {
            Scale::Log if end - start > 0.7 => {
                let steps: &[f64] = if end - start > 2.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
                let decades = (start.floor() as i32..=end as i32).step_by(1 + (end - start) as usize / 7);
                let ticks = decades.flat_map(|n| steps.iter().map(move |step| f64::from(n) + step.log10()));
                ticks.filter(|x| self.0.contains(x)).collect()
            }
            Scale::Log => {
                round_numbers(10_f64.powf(start)..10_f64.powf(end), most).into_iter().map(f64::log10).collect()
            }
            Scale::Linear => round_numbers(start..end, most),
        }
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        let share = (value - self.0.start) / (self.0.end - self.0.start);
        limit.0 + (share * f64::from(limit.1 - limit.0)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.max_num_points() > 0 { self.ticks(hint.max_num_points()) } else { vec![] }
    }

    fn range(&self) -> Range<f64> {
        self.0.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, &value: &f64) -> String {
        short(if self.1 == Scale::Log { 10_f64.powf(value) } else { value }, 7)
    }
}

/// A number with up to this many digits.
pub(crate) fn short(number: f64, digits: usize) -> String {
    let rounded: f64 = format!("{number:.0$e}", digits - 1).parse().unwrap_or(number);
    if rounded == 0.0 || (1e-3..1e5).contains(&rounded.abs()) { format!("{rounded}") } else { format!("{rounded:e}") }
}

impl Image {
    /// An image of `levels` from 0 to 1, row by row from the top.
    pub fn new(levels: &[f64], corner: [f64; 2], side: f64, key: ColourKey) -> Result<Self> {
        let (mut png, pixels) = (vec![], levels.len().isqrt() as u32);
        let mut encoder = png::Encoder::new(&mut png, pixels, pixels);
        encoder.set_color(png::ColorType::Rgb);
        let colours: Vec<u8> =
            levels.iter().flat_map(|&level| key.colours.eval_continuous(level).into_array()).collect();
        encoder.write_header().and_then(|mut writer| writer.write_image_data(&colours)).map_err(Error::failure)?;
        Ok(Self { png, corner, side, key })
    }
}

impl Figure {
    pub fn new(title: &str, [x, y]: [(&str, Scale); 2]) -> Self {
        let (labels, scales) = ([x.0.into(), y.0.into()], [x.1, y.1]);
        Self {
            title: title.into(),
            caption: String::new(),
            curves: vec![],
            image: None,
            is_square: false,
            labels,
            scales,
        }
    }

    pub fn captioned(self, caption: impl Into<String>) -> Self {
        Self { caption: caption.into(), ..self }
    }

    /// Adds a curve in colour number `colour`.
    pub fn add(&mut self, name: impl Into<String>, colour: usize, is_dashed: bool, points: Vec<(f64, f64)>) {
        self.curves.push(Curve { name: name.into(), colour: COLOURS[colour % COLOURS.len()], is_dashed, points });
    }

    /// Adds curves in one colour after the other.
    pub fn with(mut self, curves: impl IntoIterator<Item = (String, Vec<(f64, f64)>)>) -> Self {
        curves.into_iter().enumerate().for_each(|(colour, (name, points))| self.add(name, colour, false, points));
        self
    }

    /// A curve's points on the axes' scales, without those that they cannot show.
    fn shown(&self, curve: &Curve) -> Vec<[f64; 2]> {
        let scaled = |&(x, y): &(f64, f64)| {
            [0, 1].map(|i| if self.scales[i] == Scale::Log { [x, y][i].log10() } else { [x, y][i] })
        };
        let points: Vec<_> =
            curve.points.iter().map(scaled).filter(|point| point.iter().all(|x| x.is_finite())).collect();
        crate::run::spread(&points, MOST_POINTS)
    }

    pub fn is_empty(&self) -> bool {
        self.image.is_none() && self.curves.iter().all(|curve| self.shown(curve).is_empty())
    }

    fn ranges(&self) -> [Range<f64>; 2] {
        if let Some(Image { corner, side, .. }) = self.image {
            return corner.map(|start| start..start + side);
        }
        let points: Vec<[f64; 2]> = self.curves.iter().flat_map(|curve| self.shown(curve)).collect();
        let ends = [0, 1].map(|i| {
            let [least, most] =
                [f64::min, f64::max].map(|pick| points.iter().map(|point| point[i]).fold(f64::NAN, pick));
            [if self.scales[i] == Scale::Log { least.max(most - DECADES) } else { least }, most]
        });
        let widths = ends.map(|[least, most]| {
            if most - least > 1e-12 * most.abs() {
                (most - least).max(1e-5 * most.abs())
            } else {
                0.2 * most.abs().max(1.0)
            }
        });
        [0, 1].map(|i| {
            let (middle, width) =
                (0.5 * (ends[i][0] + ends[i][1]), if self.is_square { widths[0].max(widths[1]) } else { widths[i] });
            middle - 0.53 * width..middle + 0.53 * width
        })
    }

    pub fn svg(&self) -> Result<String> {
        let frame = if self.is_square || self.image.is_some() { [FRAME[0]; 2] } else { FRAME };
        let [x, y] = self.ranges();
        let [x, y] = [Axis(x, self.scales[0]), Axis(y, self.scales[1])];
        let longest = y.ticks(TICKS[1]).iter().map(|tick| y.format_ext(tick).len() as u32).max().unwrap_or(0);
        let left = EDGES[0] + MARGINS[0].max(30 + 9 * longest);
        let (width, height) = (left + frame[0] + EDGES[1], EDGES[0] + frame[1] + MARGINS[1]);
        let mut svg = String::new();
        let draw = || -> std::result::Result<(), Box<dyn std::error::Error>> {
            let root = SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area();
            let mut chart = (ChartBuilder::on(&root).margin_left(EDGES[0]).margin_top(EDGES[0]).margin_right(EDGES[1]))
                .y_label_area_size(left - EDGES[0])
                .x_label_area_size(MARGINS[1])
                .build_cartesian_2d(x, y)?;
            let rule = BLACK.mix(if self.image.is_some() { 0.0 } else { 0.08 });
            (chart.configure_mesh().x_labels(TICKS[0]).y_labels(TICKS[1]).max_light_lines(0).bold_line_style(rule))
                .label_style(("sans-serif", 17))
                .axis_desc_style(("sans-serif", 18))
                .x_desc(&self.labels[0])
                .y_desc(&self.labels[1])
                .draw()?;
            for curve @ Curve { colour: [red, green, blue], .. } in &self.curves {
                let style = RGBColor(*red, *green, *blue).stroke_width(if self.image.is_some() { 1 } else { 2 });
                let points: Vec<(f64, f64)> = self.shown(curve).into_iter().map(Into::into).collect();
                match points[..] {
                    [point] => _ = chart.draw_series([Circle::new(point, 3, style.filled())])?,
                    _ if curve.is_dashed => _ = chart.draw_series(DashedLineSeries::new(points, 6, 4, style))?,
                    _ => _ = chart.draw_series(LineSeries::new(points, style))?,
                }
            }
            Ok(root.present()?)
        };
        draw().map_err(Error::failure)?;
        // The library draws no images, so one goes in under the rest.
        let image = self.image.as_ref().map_or(String::new(), |image| {
            let (top, side, data) = (EDGES[0], frame[0], base64::prelude::BASE64_STANDARD.encode(&image.png));
            format!(
                r#"<image x="{left}" y="{top}" width="{side}" height="{side}" href="data:image/png;base64,{data}"/>"#
            )
        });
        Ok(svg.replacen('>', &format!(">{image}"), 1))
    }
}
