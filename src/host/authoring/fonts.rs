//! Turns text into glyphs: in the built-in fonts where they have the character, and in the system's otherwise.

use std::collections::HashMap;
use std::sync::Arc;

use krilla::text::{Font, GlyphId, KrillaGlyph};
use rustybuzz::{Direction, Face, UnicodeBuffer};

use crate::contract::{Error, Result};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Family {
    #[default]
    Plain,
    Bold,
    Italic,
    Mono,
}

/// Glyphs of one font and direction, left to right.
pub struct Run {
    pub font: Font,
    pub text: String,
    pub glyphs: Vec<KrillaGlyph>,
    /// At a size of 1.
    pub width: f32,
}

type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

pub struct Fonts {
    /// The families in their order, then what was found on the system.
    loaded: Vec<(Bytes, u32, Font)>,
    system: Option<fontdb::Database>,
    chosen: HashMap<(Family, char), usize>,
}

impl Fonts {
    pub fn new() -> Self {
        let mut fonts = Self { loaded: Vec::new(), system: None, chosen: HashMap::new() };
        for bytes in
            [dejavu::sans::regular(), dejavu::sans::bold(), dejavu::sans::oblique(), dejavu::sans_mono::regular()]
        {
            fonts.load(Arc::new(bytes), 0);
        }
        fonts
    }

    fn load(&mut self, bytes: Bytes, index: u32) -> Option<usize> {
        self.loaded.push((bytes.clone(), index, Font::new(bytes.into(), index)?));
        Some(self.loaded.len() - 1)
    }

    fn choose(&mut self, family: Family, character: char) -> Result<usize> {
        if let Some(known) = self.chosen.get(&(family, character)) {
            return Ok(*known);
        }
        let has = |bytes: &[u8], index| {
            Face::from_slice(bytes, index).is_some_and(|face| face.glyph_index(character).is_some())
        };
        let mut order = [family as usize].into_iter().chain(0..self.loaded.len());
        let found = order.find(|at| has((*self.loaded[*at].0).as_ref(), self.loaded[*at].1)).or_else(|| {
            let system = self.system.get_or_insert_with(|| {
                let mut system = fontdb::Database::new();
                system.load_system_fonts();
                system
            });
            let mut faces: Vec<_> = system.faces().collect();
            faces.sort_by_key(|face| {
                (face.weight.0.abs_diff(400), face.style != fontdb::Style::Normal, &face.post_script_name)
            });
            let take = |bytes: &[u8], index| has(bytes, index).then(|| (bytes.to_vec(), index));
            let (bytes, index) = faces.iter().find_map(|face| system.with_face_data(face.id, take)?)?;
            self.load(Arc::new(bytes), index)
        });
        let found = found.ok_or_else(|| {
            Error::new(format!("no font on this machine has {character:?} (U+{:04X})", u32::from(character)))
                .hint("install one for that script, such as a Noto font, or choose another format")
        })?;
        Ok(*self.chosen.entry((family, character)).or_insert(found))
    }

    /// `text` is all of one direction. The runs come in the order in which they are drawn.
    pub fn shape(&mut self, text: &str, family: Family, right_to_left: bool) -> Result<Vec<Run>> {
        use unicode_segmentation::UnicodeSegmentation;
        let mut parts: Vec<(usize, String)> = Vec::new();
        for cluster in text.graphemes(true) {
            let font = self.choose(family, cluster.chars().next().unwrap_or(' '))?;
            match parts.last_mut().filter(|(last, _)| *last == font) {
                Some((_, part)) => *part += cluster,
                None => parts.push((font, cluster.into())),
            }
        }
        if right_to_left {
            parts.reverse();
        }
        Ok(parts.into_iter().filter_map(|(font, text)| self.run(font, text, right_to_left)).collect())
    }

    fn run(&self, font: usize, text: String, right_to_left: bool) -> Option<Run> {
        let (bytes, index, font) = &self.loaded[font];
        let mut buffer = UnicodeBuffer::new();
        buffer.push_str(&text);
        buffer.guess_segment_properties();
        buffer.set_direction(if right_to_left { Direction::RightToLeft } else { Direction::LeftToRight });
        let shaped = rustybuzz::shape(&Face::from_slice((**bytes).as_ref(), *index)?, &[], buffer);
        let mut starts: Vec<_> =
            shaped.glyph_infos().iter().map(|glyph| glyph.cluster as usize).chain([text.len()]).collect();
        starts.sort_unstable();
        let em = |units: i32| units as f32 / font.units_per_em();
        let place = |(glyph, at): (&rustybuzz::GlyphInfo, &rustybuzz::GlyphPosition)| {
            let start = glyph.cluster as usize;
            let source = start..starts[starts.partition_point(|other| *other <= start)];
            KrillaGlyph::new(
                GlyphId::new(glyph.glyph_id),
                em(at.x_advance),
                em(at.x_offset),
                em(at.y_offset),
                0.0,
                source,
                None,
            )
        };
        let glyphs = shaped.glyph_infos().iter().zip(shaped.glyph_positions()).map(place).collect();
        let width = shaped.glyph_positions().iter().map(|at| em(at.x_advance)).sum();
        Some(Run { font: font.clone(), text, glyphs, width })
    }
}
