//! Shows a PNG in the terminals that can.

use std::collections::BTreeMap;
use std::fmt::Write;

use base64::Engine;

/// What to print, or `None` where pictures are not known to work. Inside tmux and screen they are not.
pub fn encode(png: &[u8]) -> Option<String> {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let (term, program, base64) = (
        variable("TERM"),
        variable("TERM_PROGRAM") + &variable("LC_TERMINAL"),
        base64::engine::general_purpose::STANDARD.encode(png),
    );
    if term.contains("kitty") || term.contains("ghostty") {
        let chunks: Vec<_> = base64.as_bytes().chunks(4096).map(String::from_utf8_lossy).collect();
        let send = |(at, chunk)| {
            format!(
                "\x1b_G{}m={};{chunk}\x1b\\",
                if at == 0 { "a=T,f=100,q=2," } else { "" },
                u8::from(at + 1 < chunks.len())
            )
        };
        Some(chunks.iter().enumerate().map(send).collect())
    } else if (program.contains("iTerm") || program.contains("WezTerm"))
        && !term.starts_with("tmux")
        && !term.starts_with("screen")
    {
        Some(format!("\x1b]1337;File=inline=1;size={}:{base64}\x07", png.len()))
    } else {
        ["foot", "mlterm", "contour", "sixel"].iter().any(|name| term.contains(name)).then(|| sixel(png))?
    }
}

/// In the 216 colours of a 6×6×6 cube, which is plenty for a chart.
fn sixel(png: &[u8]) -> Option<String> {
    let mut decoder = png::Decoder::new(std::io::Cursor::new(png));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().ok()?;
    let mut pixels = vec![0; reader.output_buffer_size().filter(|size| *size < 64 << 20)?];
    let frame = reader.next_frame(&mut pixels).ok()?;
    let (width, samples) = (frame.width as usize, Some(frame.color_type.samples()).filter(|samples| *samples >= 3)?);
    let mut text = format!("\x1bPq\"1;1;{width};{}", frame.height);
    (0..216).for_each(|n| _ = write!(text, "#{n};2;{};{};{}", n / 36 * 20, n / 6 % 6 * 20, n % 6 * 20));
    for band in pixels.chunks(6 * frame.line_size) {
        let mut colours = BTreeMap::new();
        for (at, pixel) in band.chunks(samples).enumerate() {
            let colour = pixel[..3].iter().fold(0, |colour, level| colour * 6 + (usize::from(*level) + 25) / 51);
            colours.entry(colour).or_insert_with(|| vec![0u8; width])[at % width] |= 1 << (at / width);
        }
        for (colour, columns) in colours {
            let _ = write!(text, "#{colour}");
            columns
                .chunk_by(|a, b| a == b)
                .for_each(|run| _ = write!(text, "!{}{}", run.len(), char::from(63 + run[0])));
            text.push('$');
        }
        text.push('-');
    }
    Some(text + "\x1b\\")
}
