//! Draws scores: as a line of blocks for a terminal, and as a chart in SVG or PNG.

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::contract::{Context, Result};

const SIZE: (u32, u32) = (900, 540);

/// One block for each value, from the lowest to the highest. A value that is not a number leaves a gap.
pub fn sparkline(values: &[f64]) -> String {
    let (low, high) = bounds(values.iter().copied());
    let block = |value: &f64| match value.is_nan() {
        true => ' ',
        false => ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(7.0 * (value - low) / (high - low)).round() as usize],
    };
    values.iter().map(block).collect()
}

fn bounds(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    (values.clone().fold(f64::INFINITY, f64::min), values.fold(f64::NEG_INFINITY, f64::max))
}

pub struct Chart<'a> {
    pub title: &'a str,
    pub label: &'a str,
    pub dots: Vec<(u32, f64)>,
    /// Drawn as steps.
    pub line: Vec<(u32, f64)>,
}

impl Chart<'_> {
    pub fn svg(&self) -> Result<Vec<u8>> {
        let mut text = String::new();
        self.draw(SVGBackend::with_string(&mut text, SIZE).into_drawing_area())?;
        Ok(text.into())
    }

    pub fn png(&self) -> Result<Vec<u8>> {
        let (mut pixels, mut file) = (vec![0; (3 * SIZE.0 * SIZE.1) as usize], Vec::new());
        self.draw(BitMapBackend::with_buffer(&mut pixels, SIZE).into_drawing_area())?;
        let mut encoder = png::Encoder::new(&mut file, SIZE.0, SIZE.1);
        encoder.set_color(png::ColorType::Rgb);
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(&pixels))
            .context("cannot encode the chart")?;
        Ok(file)
    }

    fn draw<B: DrawingBackend>(&self, area: DrawingArea<B, Shift>) -> Result<()> {
        const FONT: &str = "sans-serif";
        let _ = plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
        let (low, high) = bounds(self.dots.iter().chain(&self.line).map(|point| point.1));
        let margin = if high > low { (high - low) / 15.0 } else { high.abs().max(1.0) / 10.0 };
        let last = self.dots.iter().map(|point| point.0).max().unwrap_or(0).max(1);
        let ends = self.line.iter().skip(1).map(|point| point.0).chain([last]);
        let steps = self.line.iter().zip(ends).flat_map(|(&(start, value), end)| [(start, value), (end, value)]);
        let draw = || {
            area.fill(&WHITE)?;
            let mut chart = ChartBuilder::on(&area)
                .caption(self.title, (FONT, 24))
                .margin(20)
                .x_label_area_size(50)
                .y_label_area_size(90)
                .build_cartesian_2d(0..last, low - margin..high + margin)?;
            chart
                .configure_mesh()
                .light_line_style(TRANSPARENT)
                .label_style((FONT, 15))
                .x_desc("candidate")
                .y_desc(self.label)
                .draw()?;
            chart
                .draw_series(self.dots.iter().map(|point| Circle::new(*point, 3, RGBColor(140, 140, 140).filled())))?;
            chart.draw_series(LineSeries::new(steps, RGBColor(9, 105, 218).stroke_width(3)))?;
            area.present()
        };
        draw().context("cannot draw the chart")
    }
}
