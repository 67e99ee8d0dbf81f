//! Turns what a server sends into text and images.

use base64::Engine;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

use crate::contract::{Image, Output};

/// What vision models take.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub fn of_result(result: CallToolResult) -> Output {
    let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
    let mut output = of_blocks(result.content);
    // Servers are meant to repeat structured content as text.
    if let Some(structured) = result.structured_content.filter(|_| !has_text) {
        add_line(&mut output, &structured.to_string());
    }
    Output { status: result.is_error.unwrap_or(false).into(), ..output }
}

pub fn of_blocks(blocks: impl IntoIterator<Item = ContentBlock>) -> Output {
    let mut output = Output::default();
    for block in blocks {
        match block {
            ContentBlock::Text(text) => add_line(&mut output, &text.text),
            ContentBlock::Image(image) => add_bytes(&mut output, &image.mime_type, image.data),
            ContentBlock::Audio(audio) => add_bytes(&mut output, &audio.mime_type, audio.data),
            ContentBlock::Resource(embedded) => add_resource(&mut output, embedded.resource),
            ContentBlock::ResourceLink(link) => add_line(&mut output, &format!("[{}: {}]", link.name, link.uri)),
            _ => add_line(&mut output, "[content of an unknown kind]"),
        }
    }
    output
}

pub fn of_resources(resources: Vec<ResourceContents>) -> Output {
    let mut output = Output::default();
    resources.into_iter().for_each(|resource| add_resource(&mut output, resource));
    output
}

fn add_resource(output: &mut Output, resource: ResourceContents) {
    match resource {
        ResourceContents::TextResourceContents { text, .. } => add_line(output, &text),
        ResourceContents::BlobResourceContents { mime_type, blob, .. } => {
            add_bytes(output, mime_type.as_deref().unwrap_or("binary data"), blob)
        }
        _ => add_line(output, "[a resource of an unknown kind]"),
    }
}

fn add_bytes(output: &mut Output, media_type: &str, base64: String) {
    // A model server refuses a whole conversation over one image that it cannot decode.
    let Ok(bytes) = base64::engine::general_purpose::STANDARD.decode(&base64) else {
        return add_line(output, &format!("[{media_type}, which is not valid base64]"));
    };
    if media_type.starts_with("text/") {
        return add_line(output, &String::from_utf8_lossy(&bytes));
    }
    add_line(output, &format!("[{media_type}, {} bytes]", bytes.len()));
    if IMAGE_TYPES.contains(&media_type) {
        output.images.push(Image { media_type: media_type.into(), base64 });
    }
}

fn add_line(output: &mut Output, line: &str) {
    if !output.text.is_empty() {
        output.text.push('\n');
    }
    output.text += line;
}
