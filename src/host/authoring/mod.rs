//! Writes documents and charts.

pub mod chart;
mod fonts;
pub mod pdf;

/// Text that stays text in a page.
pub fn html_text(text: &str) -> std::borrow::Cow<'_, str> {
    quick_xml::escape::partial_escape(text)
}
