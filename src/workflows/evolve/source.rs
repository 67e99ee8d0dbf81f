//! The marked files of a project: finding their blocks, and putting them together again with other code.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::contract::{Error, Result};
use crate::host::data::is_data_file;
use crate::host::files::TextFile;
use crate::host::project::is_foreign;
use crate::host::runners::SCORE_WORD;

const MARKERS: [[&str; 2]; 2] =
    [["CO_DATASCIENTIST_BLOCK_START", "CO_DATASCIENTIST_BLOCK_END"], ["EVOLVE-BLOCK-START", "EVOLVE-BLOCK-END"]];
const LARGEST_SOURCE: u64 = 1 << 20;
/// These may mention the markers, or be too many to read.
const NOT_CODE: &str = "md rst log ipynb json png jpg jpeg tif tiff wav mp3 mp4 npy npz pt pkl bin gz zip orig bak";

#[derive(Clone, Serialize, Deserialize)]
pub struct File {
    /// Within the project.
    pub path: PathBuf,
    /// The text around its blocks, markers included: one piece more than it has blocks.
    pub fixed: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Block {
    pub file: usize,
    pub indent: String,
    /// As it is in the file.
    pub original: String,
}

/// The files that have a block or print the score.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Source {
    pub files: Vec<File>,
    pub blocks: Vec<Block>,
}

/// `Some(true)` for a line that opens a block. A marker in a string or a sentence is none.
pub fn marker(line: &str) -> Option<bool> {
    let stands = |word: &str| {
        line.split_once(word).is_some_and(|(lead, _)| {
            lead.trim().eq_ignore_ascii_case("rem")
                || !lead.contains(|c: char| c.is_alphanumeric() || "\"`".contains(c))
        })
    };
    MARKERS.iter().find_map(|[start, end]| stands(start).then_some(true).or(stands(end).then_some(false)))
}

pub fn indent_of(text: &str) -> &str {
    let indents = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]);
    indents.min_by_key(|indent| indent.len()).unwrap_or_default()
}

/// Without its common indent and the empty lines around it.
pub fn dedent(text: &str) -> String {
    let indent = indent_of(text);
    let lines: Vec<_> = text.lines().map(|line| line.strip_prefix(indent).unwrap_or(line).trim_end()).collect();
    lines.join("\n").trim_matches('\n').to_owned()
}

/// The text around the blocks, and the blocks. The error is a line's number and what is wrong with it.
pub fn split(text: &str) -> Result<[Vec<String>; 2], (usize, &'static str)> {
    let (mut fixed, mut bodies, mut opened) = (vec![String::new()], Vec::<String>::new(), None);
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        match (marker(line), opened) {
            (Some(true), Some(_)) => return Err((number, "a block starts inside another")),
            (Some(false), None) => return Err((number, "a block ends that never started")),
            (Some(false), Some(_)) => fixed.push(String::new()),
            (Some(true), None) => bodies.push(String::new()),
            (None, _) => {}
        }
        let pieces = if opened.is_some() && marker(line).is_none() { &mut bodies } else { &mut fixed };
        *pieces.last_mut().expect("one was just added") += line;
        opened = marker(line).map_or(opened, |starts| starts.then_some(number));
    }
    opened.map_or(Ok([fixed, bodies]), |number| Err((number, "this block never ends")))
}

impl Source {
    pub fn scan(project: &Path) -> Result<Self> {
        let mut walk = ignore::WalkBuilder::new(project);
        walk.standard_filters(false).hidden(true).max_filesize(Some(LARGEST_SOURCE)).sort_by_file_name(Ord::cmp);
        let is_code = |path: &Path| {
            !is_data_file(path) && !NOT_CODE.split(' ').any(|ending| path.extension() == Some(ending.as_ref()))
        };
        let mut source = Self::default();
        for entry in
            walk.filter_entry(move |entry| is_code(entry.path()) && !is_foreign(entry.path())).build().flatten()
        {
            let path = entry.path().strip_prefix(project).unwrap_or(entry.path());
            let Some(Ok(file)) =
                entry.file_type().is_some_and(|kind| kind.is_file()).then(|| TextFile::read(entry.path()))
            else {
                continue;
            };
            let [fixed, bodies] = split(&file.text).map_err(|(line, problem)| {
                Error::new(format!("the markers are unbalanced: {}:{line}: {problem}", path.display()))
                    .hint("give each start marker one end marker after it")
            })?;
            let prints_score =
                fixed[0].contains(&format!("{SCORE_WORD}:")) && path.extension().is_none_or(|ending| ending != "txt");
            if !bodies.is_empty() || prints_score {
                let file = source.files.len();
                let block = |(original, before): (String, &String)| {
                    let lead =
                        if original.trim().is_empty() { before.lines().last().unwrap_or_default() } else { &original };
                    Block { file, indent: indent_of(lead).into(), original }
                };
                source.blocks.extend(bodies.into_iter().zip(&fixed).map(block));
                source.files.push(File { path: path.into(), fixed });
            }
        }
        if source.blocks.is_empty() {
            let [start, end] = MARKERS[0];
            return Err(Error::new(format!("no file in {} has a marked block", project.display()))
                .hint(format!("put the code to improve between two comments, {start} and {end}")));
        }
        Ok(source)
    }

    /// Each block's code, as the model sees and writes it.
    pub fn bodies(&self) -> Vec<String> {
        self.blocks.iter().map(|block| dedent(&block.original)).collect()
    }

    /// A file with `bodies` in its blocks. With a `tag`, what is outside them prints that in place of "KPI".
    pub fn text(&self, file: usize, bodies: &[String], tag: Option<&str>) -> String {
        let mut blocks = self.blocks.iter().zip(bodies).filter(|(block, _)| block.file == file);
        let mut text = String::new();
        for piece in &self.files[file].fixed {
            text += &piece.replace(&format!("{SCORE_WORD}:"), &format!("{}:", tag.unwrap_or(SCORE_WORD)));
            match blocks.next() {
                Some((block, body)) if *body == dedent(&block.original) => text += &block.original,
                Some((block, body)) => text.extend(
                    body.lines()
                        .map(|line| if line.is_empty() { "\n".into() } else { format!("{}{line}\n", block.indent) }),
                ),
                None => {}
            }
        }
        text
    }

    /// The files that have blocks or take the tag, with the line ends and encoding that they have in `project`.
    pub fn render(&self, project: &Path, bodies: &[String], tag: Option<&str>) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let files = self.files.iter().enumerate().filter(|(_, file)| tag.is_some() || file.fixed.len() > 1);
        let render = |(number, file): (usize, &File)| {
            let like = TextFile::read(&project.join(&file.path)).unwrap_or_else(|_| TextFile::empty());
            Ok((file.path.clone(), like.encode(&self.text(number, bodies, tag))?))
        };
        files.map(render).collect()
    }

    /// As a code fence names it.
    pub fn language(&self, block: usize) -> String {
        let ending = self.files[self.blocks[block].file].path.extension().unwrap_or_default().to_string_lossy();
        if ending == "py" { "python".into() } else { ending.into() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_file_is_refused_or_comes_together_again_unchanged(
            text in "( {0,2}(# EVOLVE-BLOCK-START\n(\t?é = 1\n|\n){0,3}// EVOLVE-BLOCK-END|x = \"EVOLVE-BLOCK-END\"|# EVOLVE-BLOCK-END|y|)\n){0,5}z?",
        ) {
            if let Ok([fixed, bodies]) = split(&text) {
                let blocks = bodies.into_iter().map(|original| Block { file: 0, indent: indent_of(&original).into(), original });
                let source = Source { files: vec![File { path: "f".into(), fixed }], blocks: blocks.collect() };
                prop_assert_eq!(source.text(0, &source.bodies(), None), text);
            }
        }
    }
}
