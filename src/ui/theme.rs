//! The named sets of styles that everything on the terminal is drawn with.

use nu_ansi_term::{Color, Style};

use crate::config::ThemeName;

/// A style for each role that text can have. No theme sets a background.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Theme {
    pub accent: Style,
    pub dim: Style,
    pub strong: Style,
    pub good: Style,
    pub warn: Style,
    pub bad: Style,
    /// A shell command that is proposed or running.
    pub command: Style,
    pub heading: Style,
    pub emphasis: Style,
    pub strike: Style,
    pub link: Style,
    /// Code spans, and code blocks in an unknown language.
    pub code: Style,
    pub keyword: Style,
    pub string: Style,
    pub constant: Style,
    pub function: Style,
    pub comment: Style,
}

impl Theme {
    pub fn named(name: ThemeName) -> Self {
        let fixed = |palette: [u8; 6]| Self::colored(palette.map(|index| Color::Fixed(index).normal()));
        match name {
            ThemeName::Default => Self::default(),
            ThemeName::Light => fixed([25, 28, 130, 160, 90, 24]),
            ThemeName::Dark => fixed([75, 114, 221, 203, 176, 80]),
            ThemeName::Solarized => fixed([33, 64, 136, 160, 125, 37]),
            ThemeName::Mono => Self::colored([Style::new(); 6]),
            ThemeName::Plain => Self::plain(),
        }
    }

    /// Emits no escape codes at all, for `NO_COLOR` and dumb terminals.
    pub fn plain() -> Self {
        let none = Style::new();
        Self {
            dim: none,
            strong: none,
            bad: none,
            command: none,
            heading: none,
            emphasis: none,
            strike: none,
            link: none,
            comment: none,
            ..Self::colored([none; 6])
        }
    }

    fn colored([blue, green, yellow, red, magenta, cyan]: [Style; 6]) -> Self {
        let none = Style::new();
        Self {
            accent: blue,
            dim: none.dimmed(),
            strong: none.bold(),
            good: green,
            warn: yellow,
            bad: red.bold(),
            command: cyan.bold(),
            heading: blue.bold(),
            emphasis: none.italic(),
            strike: none.strikethrough(),
            link: blue.underline(),
            code: cyan,
            keyword: magenta,
            string: green,
            constant: red,
            function: blue,
            comment: none.dimmed(),
        }
    }
}

impl Default for Theme {
    /// The terminal's own palette without black and white, and cyan for the blue that is often too dark to read.
    fn default() -> Self {
        use Color::{Cyan, Green, Magenta, Red, Yellow};
        Self::colored([Cyan, Green, Yellow, Red, Magenta, Cyan].map(Color::normal))
    }
}
